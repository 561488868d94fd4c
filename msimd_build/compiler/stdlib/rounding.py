"""Rounding to whole numbers, for targets that have no instruction for it."""

import math

from msimd_build.compiler.stdlib.floats import Float
from msimd_build.compiler.stdlib.intrinsics import pick
from msimd_build.lang import helper

__all__ = ["ceil", "floor", "roundeven", "trunc"]

_ALL_WHOLE_FROM = (2.0**23, 2.0**52)


@helper
def _nearest(size: Float) -> Float:
    whole = pick(size, _ALL_WHOLE_FROM)
    shift = whole if size < whole else 0
    return (size + shift) - shift


@helper
def _not_above(whole: Float, x: Float) -> Float:
    return whole - (pick(x, (1.0, 1.0)) if whole > x else 0)


@helper
def roundeven(x: Float) -> Float:
    return math.copysign(_nearest(abs(x)), x)


@helper
def floor(x: Float) -> Float:
    return _not_above(roundeven(x), x)


@helper
def ceil(x: Float) -> Float:
    return -floor(-x)


@helper
def trunc(x: Float) -> Float:
    return math.copysign(_not_above(_nearest(abs(x)), abs(x)), x)
