"""asin, acos, atan and atan2, and the units of angles."""

import math

from msimd_build.compiler.stdlib.coefficients import ASIN, ATAN
from msimd_build.compiler.stdlib.floats import SIGN_POSITION, Float, bits_of, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.lang import helper

__all__ = ["acos", "asin", "atan", "atan2", "degrees", "radians"]


@helper
def _folded_asin(size: Float) -> Float:
    """asin(size) up to ½. Beyond that it is acos(size) / 2, which is asin(√((1 - size) / 2))."""
    square = min(size * size, 0.5 - 0.5 * size)
    s = math.sqrt(square) if size > 0.5 else size
    return s + s * square * polynomial(square, pick(s, ASIN))


@helper
def asin(x: Float) -> Float:
    angle = _folded_asin(abs(x))
    return times_sign(math.pi / 2 - 2 * angle if abs(x) > 0.5 else angle, x)


@helper
def acos(x: Float) -> Float:
    angle = times_sign(_folded_asin(abs(x)), x)
    return 2 * angle + (pick(x, (math.pi, math.pi)) if x < 0 else 0) if abs(x) > 0.5 else math.pi / 2 - angle


@helper
def _first_quadrant(ratio: Float, is_steep: bool) -> Float:
    """The angle whose tangent, or if it is steep whose cotangent, is a ratio from 0 to 1."""
    square = ratio * ratio
    angle = ratio + ratio * square * polynomial(square, pick(ratio, ATAN))
    return math.pi / 2 - angle if is_steep else angle


@helper
def atan(x: Float) -> Float:
    size = abs(x)
    return times_sign(_first_quadrant(min(size, 1) / max(size, 1), size > 1), x)


@helper
def atan2(y: Float, x: Float) -> Float:
    rise, run = abs(y), abs(x)
    ratio = min(rise, run) / max(run, rise)
    if unlikely(math.isnan(ratio)):
        ratio = ratio if rise != run else min(rise, 1)  # 0 / 0 counts as 0, and inf / inf as 1
    angle = _first_quadrant(ratio, rise > run)
    return times_sign(math.pi - angle if bits_of(x) >> pick(x, SIGN_POSITION) else angle, y)


asin_f32_fast = asin_f64_fast = asin
acos_f32_fast = acos_f64_fast = acos
atan_f32_fast = atan_f64_fast = atan
atan2_f32_fast = atan2_f64_fast = atan2


@helper
def degrees(x: Float) -> Float:
    return x * (180 / math.pi)


@helper
def radians(x: Float) -> Float:
    return x * (math.pi / 180)
