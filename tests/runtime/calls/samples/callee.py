"""Kernels that show what reached them. "Quotes", a backslash \\, a trigraph ??/, */, %s and é stay text."""

import math
from typing import TypeVar

from msimd_build.lang import (
    Array,
    Array2D,
    Array3D,
    ArrayND,
    empty,
    empty_like,
    f32,
    f64,
    foreach,
    i8,
    i16,
    i32,
    i64,
    kernel,
    u8,
    u16,
    u32,
    u64,
    zeros,
)

__all__ = ["COUNT", "affine", "größe"]

Real = TypeVar("Real", f32, f64)
Element = TypeVar("Element", bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64)

COUNT = 3
LOWEST = -(2**63)
MASK = 2**64 - 1
TENTH = 0.1
ENDLESS = -math.inf
ENABLED = True


@kernel
def affine(x: f64, /, scale: f64 = 2.0, *, shift: i32 = -1, negate: bool = False) -> f64:
    """Scales and shifts.

    A second paragraph, in "quotes": é.
    """
    y = x * scale + shift
    return -y if negate else y


@kernel
def größe(länge: i64, *, λ: f64 = 0.5) -> f64:
    """Non-ASCII throughout."""
    return länge * λ


@kernel
def unbounded(low: f32 = -math.inf, high: f64 = math.inf) -> tuple[f32, f64]:
    return low, high


@kernel
def missing(value: f64 = math.nan) -> f64:
    return value


@kernel
def nothing() -> None:
    pass


@kernel
def scalars(
    flag: bool = False,
    int8: i8 = 0,
    int16: i16 = 0,
    int32: i32 = 0,
    int64: i64 = 0,
    uint8: u8 = 0,
    uint16: u16 = 0,
    uint32: u32 = 0,
    uint64: u64 = 0,
    float32: f32 = 0,
    float64: f64 = 0,
) -> tuple[bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64]:
    return flag, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64


@kernel
def boxed(value: Element) -> Array[Element]:
    out = empty(1, Element)
    out[0] = value
    return out


@kernel
def copied(x: ArrayND[Element]) -> ArrayND[Element]:
    out = empty_like(x)
    for i in range(x.size):
        out[i] = x[i]
    return out


@kernel
def add(x: Array[Real], y: Array[Real], out: Array[Real], gain: Real = 1) -> None:
    for i in foreach(len(out)):
        out[i] = gain * (x[i] + y[i])


@kernel
def reverse(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(out)):
        out[i] = x[len(out) - 1 - i]


@kernel
def accumulate_2d(x: Array2D[i32], out: Array2D[i32]) -> None:
    """Skips the first column, so that a copied output must keep what the kernel does not store."""
    for r in range(out.shape[0]):
        for c in foreach(1, out.shape[1]):
            out[r, c] += x[r, c]


@kernel
def accumulate_3d(x: Array3D[i32], out: Array3D[i32]) -> None:
    for p in range(out.shape[0]):
        for r in range(out.shape[1]):
            for c in foreach(1, out.shape[2]):
                out[p, r, c] += x[p, r, c]


@kernel
def fill_both(a: ArrayND[u16], b: ArrayND[u16]) -> None:
    for i in foreach(a.size):
        a[i] = 1
    for i in foreach(b.size):
        b[i] = 2


@kernel
def fill_both_2d(a: Array2D[u16], b: Array2D[u16]) -> None:
    for r in range(a.shape[0]):
        for c in foreach(a.shape[1]):
            a[r, c] = 1
            b[r, c] = 2


@kernel
def corner(x: Array2D[u8]) -> u8:
    return x[-1, -1]


@kernel
def last(x: Array[u8]) -> tuple[i64, u8]:
    return len(x), x[-1]


@kernel
def grid(rows: i64, columns: i64) -> tuple[Array2D[f32], i64, Array2D[f32], Array[u8]]:
    out = zeros((rows, columns), f32)
    return out, out.size, out, zeros(2, u8)


@kernel
def store_then_fail(out: Array[i32], index: i64) -> None:
    out[0] = 7
    if index == 100:
        raise ValueError("100% wrong: %d é")
    out[index] = 1


@kernel
def churn(state: u64, steps: i64) -> u64:
    for _ in range(steps):
        state = (state ^ (state >> 7)) * 6364136223846793005 + 1
    return state
