"""Ufuncs of every kind, and kernels that call them."""

import math
from typing import TypeVar

import numpy as np

from msimd_build.lang import Array, Array2D, f32, f64, foreach, i32, i64, kernel, parallel, u8, ufunc

Real = TypeVar("Real", f64, f32)
Number = TypeVar("Number", i32, f64)


@ufunc
def logit(p: Real) -> Real:
    """The logarithm of the odds."""
    return math.log(p / (1 - p))


@ufunc
def mix(a: Number, b: Number) -> Number:
    """Its operands cannot be swapped or regrouped unnoticed."""
    return a - 3 * b if a > b else b - a + 1


@ufunc
def minus(a: f64, b: f64) -> f64:
    """So light that it takes strided operands where they lie."""
    return a - b


@ufunc(identity=0)
def hypotenuse(a: f64, b: f64) -> f64:
    return math.sqrt(a * a + b * b) + 0 * math.exp(-abs(b))


@ufunc
def divided(a: i64, b: i64) -> tuple[i64, bool]:
    return a // b, a % b == 0


@ufunc
def triangle(n: u8) -> i64:
    return int(np.arange(n + 1).sum())


@ufunc("(n),(n)->()")
def distance(x: Array[Real], y: Array[Real]) -> Real:
    total = x.dtype(0)
    for i in foreach(len(x)):
        total += abs(x[i] - y[i])
    return total


@ufunc("(n),()->(n)")
def lagged(x: Array[f64], lag: int, out: Array[f64]) -> None:
    if lag < 0:
        raise ValueError("the lag is negative")
    for i in range(len(x)):
        out[i] = x[i - lag] if i >= lag else 0


@ufunc("(m, n), (n) -> (m), ()")
def product(a: Array2D[f64], x: Array[f64], out: Array[f64]) -> i32:
    for row in parallel(len(a)):
        out[row] = 0
        for column in range(len(x)):
            out[row] += a[row, column] * x[column]
    return len(x)


@ufunc("(3),(3)->(3)")
def cross(a: Array[f64], b: Array[f64], out: Array[f64]) -> None:
    for i in range(3):
        out[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]


@ufunc("(n),()->(m),()")
def add_bins(x: Array[i64], weight: Array[f64], bins: Array[f64], count: Array[i64]) -> None:
    """As Numba's are written: it adds to an output whose length no input gives, and has scalars in arrays."""
    for each in x:
        bins[each] += weight[0]
    count[0] = len(x)


@kernel
def elementwise_calls(
    x: Array2D[f32], k: Array[u8], out: Array2D[f64]
) -> tuple[Array2D[f32], f32, Array[i32], Array[bool], f64]:
    mix(x, k, out=out)
    return logit(x), logit(x[0, 0]), mix(k, 2), divided(k, 3)[1], mix(k[0], 0.5)


@kernel
def general_calls(a: Array2D[f64], k: Array[u8]) -> tuple[Array[f64], f64, Array2D[f64], Array[f64], i32]:
    image, count = product(a, k)
    lagged(a, 1, a)
    return distance(a, k), distance(a[0], a[1]), lagged(a[0], k[:2]), image, count
