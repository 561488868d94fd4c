"""The functions of `math` that take or give integers."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.floats import times_power_of_two
from msimd_build.compiler.stdlib.intrinsics import refuse
from msimd_build.lang import bitcast, f32, f64, i64

__all__ = ["frexp", "gcd", "ldexp"]


def gcd(*integers: Any) -> Any:
    if not all(tuple(isinstance(each, int) for each in integers)):
        refuse("gcd() takes integers")
    return int(np.gcd(i64(integers[0]), i64(gcd(*integers[1:])))) if integers else 0


def _like(x: Any, result: Any) -> Any:
    return f32(result) if x.dtype == f32 else float(result)


def frexp(x: Any, /) -> Any:
    boost = 64 if abs(x) < 1 else 0
    normal = f64(x) * (2.0**64 if abs(x) < 1 else 1.0)
    exponent = (bitcast(normal, i64) >> 52 & 0x7FF) - 1022
    if x == 0 or not math.isfinite(x):
        return _like(x, x), 0
    return _like(x, times_power_of_two(normal, -exponent)), int(exponent - boost)


def ldexp(x: Any, i: int, /) -> Any:
    """From a fraction between ½ and 1, so that a subnormal result is rounded once."""
    fraction, exponent = frexp(f64(x))
    return _like(x, times_power_of_two(fraction, min(max(exponent + min(max(i, -3000), 3000), -1100), 1100)))


def round_to_digits(x: Any, digits: int) -> Any:
    """`round(x, digits)`, as Numba and NumPy compute it."""
    if isinstance(x, int):
        unit = 10 ** min(max(-digits, 0), 18)
        rest = x % unit
        return x - rest + (unit if 2 * rest + (x // unit & 1) > unit else 0)
    scale = 10.0 ** min(abs(digits), 308)
    whole = np.rint(f64(x) * scale if digits >= 0 else f64(x) / scale)
    return _like(x, f64(x) if abs(whole) >= 2.0**53 else whole / scale if digits >= 0 else whole * scale)
