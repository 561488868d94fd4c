"""Each row of a result is one operation."""

import math
from typing import TypeVar

from msimd_build.lang import (
    Array,
    bitcast,
    clz,
    ctz,
    empty,
    f32,
    f64,
    fma,
    foreach,
    helper,
    i8,
    i16,
    i32,
    i64,
    kernel,
    popcount,
    u8,
    u32,
    u64,
)

Integer = TypeVar("Integer", i32, u32, i64)
Float = TypeVar("Float", f32, f64)


@kernel
def integers(a: Array[Integer], b: Array[Integer]):
    out = empty((len(a), 14), a.dtype)
    for i in foreach(len(a)):
        x, y = a[i], b[i]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x + y, x - y, x * y, -x
        out[i, 4], out[i, 5] = divmod(x, y or 1)
        out[i, 6], out[i, 7], out[i, 8], out[i, 9] = x << y, x >> y, ~x ^ (x | y) & y, abs(x)
        out[i, 10], out[i, 11], out[i, 12], out[i, 13] = min(x, y), max(x, y, 3), x**3, x % 7
    return out


@kernel
def small_integers(a: Array[u8], b: Array[u8], mean: Array[u8], product: Array[u8], bits: Array[u32]) -> None:
    for i in foreach(len(a)):
        mean[i] = (a[i] + b[i]) // 2
        product[i] = a[i] * b[i]
        bits[i] = popcount(i8(a[i])) << 16 | clz(a[i]) << 8 | ctz(a[i])


@kernel
def quotient(a: i64, b: i64):
    return a // b, a % b


@kernel
def integer_power(a: i64, b: i64):
    return a**b


@kernel
def divide_where(a: Array[i32], b: Array[i32], wanted: Array[bool]) -> None:
    for i in foreach(len(a)):
        if wanted[i]:
            a[i] //= b[i]


@kernel
def mixed_comparisons(a: u64, b: i64, c: u32, d: i32):
    return a < b, a == b, b <= a, c > d


@kernel
def floats(a: Array[Float], b: Array[Float]):
    out = empty((10, len(a)), a.dtype)
    for i in foreach(len(a)):
        x, y = a[i], b[i]
        out[0, i], out[1, i], out[2, i], out[3, i] = x + y, x * y, x / y, math.sqrt(x)
        out[4, i], out[5, i], out[6, i] = min(x, y), max(x, y), abs(x)
        out[7, i], out[8, i], out[9, i] = x * y + x, x**2, (x < y) + 2 * (x != y) + 4 * bool(x)
    return out


@kernel
def scalar_floats(x: f64, y: f64):
    return x // y, x % y, round(x), math.floor(x), fma(x, y, -1), x**0.5


@kernel
def to_integers(x: Array[Float], small: Array[i8], unsigned: Array[u32], wide: Array[i64]) -> None:
    for i in foreach(len(x)):
        small[i], unsigned[i], wide[i] = i8(x[i]), u32(x[i]), int(x[i])


@kernel
def bits_of(x: f32):
    return bitcast(x, u32), math.copysign(1, x), bitcast(u32(0x3F800000), f32)


@kernel
def assignments(byte: u8, real: f64):
    wide = 0
    wide = byte
    single = f32(0)
    single = real
    from_integer = 0.0
    from_integer = byte
    stated: u8 = 200
    stated += byte
    converted = i16(0)
    converted = 300 * byte
    return wide, single, from_integer, stated, converted


@helper
def residue(x):
    return x * x - 1


@kernel
def exact_residue(x: f64):
    return residue(x)


@kernel(fastmath=True)
def fast_residue(x: f64):
    return residue(x)


@kernel(fastmath=True)
def fast_dot(x: Array[f32], y: Array[f32]):
    total = f32(0)
    for i in foreach(len(x)):
        total += x[i] * y[i] / 3
    return total
