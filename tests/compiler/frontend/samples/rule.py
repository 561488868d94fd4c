"""Kernels whose text is also run by CPython with NumPy."""

import math

from msimd_build.lang import Array, f32, f64, foreach, helper, i16, i32, i64, kernel, u8, u16, u32, u64


@kernel
def from_two_branches(single: Array[f32], double: Array[f64], first: bool):
    if first:  # noqa: SIM108
        y = single[0]
    else:
        y = double[0]
    return y


@kernel
def timestamps(seconds: Array[i64], fraction: Array[f32], out: Array[f64]):
    for i in foreach(len(seconds)):
        out[i] = seconds[i] + fraction[i]


@kernel
def equal(whole: Array[i32], single: Array[f32]):
    return whole[0] == single[0]


@kernel
def widens_in_a_loop(single: Array[f32], double: Array[f64], longs: Array[i64]):
    from_element, from_cast, whole, zero = single[0], f32(0), i32(0), 0
    for i in range(len(double)):
        from_element += double[i]
        from_cast += double[i]
        whole += longs[i]
        zero += double[i]
    return from_element, from_cast, whole, zero


@kernel
def widens_in_a_nest(double: Array[f64]):
    a = b = c = f32(1)
    for _ in range(len(double)):
        c = b
        for i in range(len(double)):
            b = a
            a = a * double[i]
    return a, b, c


@kernel
def reuses_a_name(single: Array[f32], whole: Array[i32]):
    x = single[0]
    x = 1e300
    n = whole[0]
    n = 1
    m = whole[0]
    m = len(single) << 40
    return x, n << 40, m


@kernel
def bits(a: Array[u8], b: Array[i32]):
    return ~a[0], ~a[0] >> 4, ~max(a[0], a[1]), ~(a[0] ^ a[1]), b[0] << 24 >> 24


@kernel
def extremes(x: Array[f64]):
    return max(x[0], x[1]), min(x[0], x[1]), max(x[0], 0.0), max(0.0, x[0]), min(x[0], x[1], x[2])


@kernel
def rounded(x: Array[f32], table: Array[f64]):
    return math.floor(x[0]), math.ceil(x[0]) * 1.0, round(x[0]), table[math.floor(x[1])], math.floor(x[1] * 10) / 10


@kernel
def root(x: Array[f64]):
    return x[0] ** 0.5


@kernel
def hashed(data: Array[u8]):
    h = u32(2166136261)
    for i in range(len(data)):
        h = (h ^ data[i]) * 16777619 + (data[i] - 32)
        h += i
        if h == 0:
            h = 1
    return h


@helper
def at(x, i):
    return x[i]


@kernel(wraparound=True)
def differences(x: Array[i64], out: Array[i64], lag: int):
    for i in foreach(len(x)):
        out[i] = x[i] - at(x, i - lag)


# CPython with NumPy overflows in the rest, or raises.


@kernel
def squares(a: Array[u16], b: Array[i32], c: Array[i16]):
    total, narrow = 0, i32(0)
    for i in foreach(len(a)):
        total += a[i] * a[i] + b[i] * b[i]
        narrow += c[i] * c[i]
    return total, narrow, a[0] << 16 | a[0]


@kernel
def keeps_single(x: Array[f32], gain: float):
    total = f32(0)
    for i in range(len(x)):
        total += x[i] * gain
    return total


@kernel
def floors(x: Array[f64], out: Array[f64]):
    for i in foreach(len(x)):
        out[i] = math.floor(x[i])


@kernel
def as_int(x: u64):
    return int(x)


@kernel
def previous(x: Array[i64], i: int):
    return x[i - 1]


@kernel(wraparound=True, boundscheck=False)
def unchecked(x: Array[i64], i: int):
    return x[i]


@kernel
def byte_extremes(x: Array[u8]) -> tuple[int, int, int, int]:
    least, most, least_in_lanes, most_in_lanes = u8(0), u8(0), u8(0), u8(0)
    for i in range(len(x)):
        least = min(-x[i], least)
        most = max(most, x[i] * x[i])
    for i in foreach(len(x)):
        least_in_lanes = min(-x[i], least_in_lanes)
        most_in_lanes = max(most_in_lanes, x[i] * x[i])
    return least, most, least_in_lanes, most_in_lanes
