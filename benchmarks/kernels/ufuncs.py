"""The functions of the `ufuncs` part. Numba is given the same bodies."""

import math
from typing import TypeVar

from msimd_build.lang import Array, f32, f64, i64, ufunc

T = TypeVar("T", f32, f64)


@ufunc
def logit(p: T) -> T:
    return math.log(p / (1 - p))


@ufunc
def gelu(x: T) -> T:
    return 0.5 * x * (1 + math.erf(x * 0.7071067811865476))


@ufunc
def normal_density(x: T, mean: T, deviation: T) -> T:
    z = (x - mean) / deviation
    return math.exp(-0.5 * z * z) / (deviation * 2.5066282746310002)


@ufunc
def haversine(latitude: T, longitude: T, other_latitude: T, other_longitude: T) -> T:
    across = math.cos(latitude) * math.cos(other_latitude) * math.sin(0.5 * (longitude - other_longitude)) ** 2
    return 2 * math.asin(math.sqrt(math.sin(0.5 * (latitude - other_latitude)) ** 2 + across))


@ufunc
def log_add(a: T, b: T) -> T:
    if a > b:
        return a + math.log1p(math.exp(b - a))
    return b + math.log1p(math.exp(a - b))


@ufunc
def add(a: T, b: T) -> T:
    return a + b


@ufunc
def huber(x: T, limit: T) -> T:
    if abs(x) <= limit:
        return 0.5 * x * x
    return limit * (abs(x) - 0.5 * limit)


@ufunc
def common_divisor(a: i64, b: i64) -> i64:
    while b:
        a, b = b, a % b
    return a


@ufunc("(n),(n)->()")
def distance(x: Array[T], y: Array[T], out: Array[T]) -> None:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - y[i]) ** 2
    out[0] = math.sqrt(total)


@ufunc("(n)->(n)")
def softmax(x: Array[T], out: Array[T]) -> None:
    top = x[0]
    for i in range(len(x)):
        top = max(top, x[i])
    total = 0.0
    for i in range(len(x)):
        out[i] = math.exp(x[i] - top)
        total += out[i]
    for i in range(len(x)):
        out[i] /= total
