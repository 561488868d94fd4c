"""Every construct of the language, as users write it. `assert_type` is for the type checker, so this is never built."""

import math
from typing import TypeVar, assert_type

import numpy as np

from msimd_build import lang
from msimd_build.lang import Array, Array2D, Array3D, ArrayND, f32, f64, foreach, helper, i8, i32, kernel, u8, u32

T = TypeVar("T", f32, f64)
N = TypeVar("N", i32, f32)
EPS = 1e-12
TABLE: Array[u32] = (1, 2, 3)
WEIGHTS = (0.25, 0.5, 0.25)


@helper
def squash(x: f32) -> f32:
    return 1 / (1 + math.exp(-x))


@kernel
def scores(rows: Array2D[f32], query: Array[f32], out: Array[f32], gain: f32 = 1.0) -> None:
    for r in lang.parallel(rows.shape[0]):
        dot = f32(0)
        norm = f32(0)
        for c in foreach(len(query)):
            dot += rows[r, c] * query[c]
            norm += rows[r, c] * rows[r, c]
        out[r] = squash(gain * dot / math.sqrt(norm + EPS))


@helper
def extremes(x: Array[N]) -> tuple[N, N]:
    low = high = x[0]
    for value in x[1:]:
        low, high = min(low, value), max(high, value)
    return low, high


@kernel(fastmath=True, boundscheck=False)
def total(x: Array[T], start: T = 0) -> T:
    acc = x.dtype(0)
    for i in foreach(0, x.size, 2):
        acc += lang.fma(x[i], x[i], start)
    return acc


@kernel
def spread(x: Array[N]) -> N:
    low, high = extremes(x)
    return high - low


@kernel
def row_totals(a: Array2D[T]) -> Array[T]:
    out = lang.empty(len(a), a.dtype)
    for r in range(len(a)):
        out[r] = total(a[r]) + total(a[r, 1:]) + spread(a[r])
    return out


@kernel
def twice(x: ArrayND[T]) -> tuple[ArrayND[T], Array[T]]:
    out = lang.empty_like(x)
    for i in foreach(x.size):
        out[i] = 2 * x[i]
    return out, lang.zeros(3, x.dtype)


@kernel
def planes(image: Array3D[u8]) -> tuple[Array2D[u32], int]:
    out = lang.zeros((image.shape[0], image.shape[1]), u32)
    bits = 0
    for plane in image:
        for row in plane[1:]:
            bits += lang.popcount(row[0]) + lang.clz(row[-1]) + lang.ctz(image[0, 0][0])
    out[0, 0] = TABLE[image[0, 0, 0] & 1] ^ lang.bitcast(f32(WEIGHTS[0]), u32)
    out[1][0] = image[0][0, 0] > 0
    return out, bits


@kernel
def whole_arrays(a: Array2D[f32], x: Array[f32], picks: Array[i32]) -> tuple[Array[f32], float]:
    y = np.zeros(len(x), x.dtype) + a.T @ np.sqrt(a[:, 0]) / x.dtype.type(2)
    x[1:] = x[:-1] + 1
    x += y * (x > 0) - a.sum(axis=0) + np.finfo(x.dtype).eps
    x[x < 0] = 0
    x[picks] = x[::-1][picks] ** 2
    a[..., 0] = np.linalg.norm(a[:, None, :] - x[None], axis=2)[:, 0]
    np.multiply(x, 2, out=x)
    return np.where(x == y, x, a.ravel()[0]), float(np.sum(x * y) + a.flat[0])


@kernel(width=8)
def lanes(x: Array[f32], out: Array[f32]) -> bool:
    tile = lang.local(256, f32)
    square = lang.local((16, 16), f32)
    square[0, 1] = x[0]
    for t in lang.workgroup(256):
        tile[t] = lang.shuffle(x[t], lang.lane_count() - 1 - lang.lane_id()) + lang.broadcast(x[t], 0)
        lang.barrier()
        if lang.lane_any(tile[t] > 0) and not lang.lane_all(tile[t] > 0):
            out[t] = lang.lane_scan(tile[t]) / lang.lane_sum(tile[t] > 0)
    return out[0] > 0


@kernel
def dot_i8(x: Array[u8], y: Array[i8]) -> i32:
    acc = i32(0)
    for i in foreach(len(x)):
        acc += x[i] * y[i]
    return acc


@dot_i8.when("avx512vnni")
@lang.extern("dot_vnni.c")
def dot_vnni(x: Array[u8], y: Array[i8]) -> i32:
    raise NotImplementedError


@lang.extern("crc.c", writes=["out"], symbol="crc")
def crc_blocks(data: Array[u8], out: Array[u32]) -> None: ...


def python_code_checked_against_this_source(data: bytes) -> None:
    assert_type(dot_i8(data, y=bytearray(data)), int)
    planes(memoryview(data))[0].mean()
    print(row_totals(data).mean())


@kernel
def mistakes(x: Array[i32], a: Array2D[f32]) -> None:
    """Strict mypy reports an `ignore` that silences nothing, so each of these must be caught."""
    x[0] = a[0, 0]  # type: ignore[assignment]
    x[0] = x[0.5]  # type: ignore[call-overload]
    x[0] = x.total()  # type: ignore[union-attr]
    x[0] = lang.popcount(a[0, 0])  # type: ignore[arg-type]
    x[0] = lang.zeros(2, f32)[0]  # type: ignore[assignment]
