"""`//`, `%` and fmod on floats, to the bit as in Python. A divisor of zero gives what NumPy gives."""

import math

from msimd_build.compiler.stdlib.floats import Float, times_power_of_two
from msimd_build.compiler.stdlib.intrinsics import lane_by_lane, pick, unlikely
from msimd_build.lang import bitcast, f64, fma, helper, i64, u64

__all__ = ["floordiv", "fmod", "mod"]


@helper
def _as_integer(size: f64) -> tuple[u64, i64]:
    """m and e such that the size is m * 2**e."""
    bits = bitcast(size, i64)
    above_subnormal = max((bits >> 52) - 1, 0)
    return u64(bits - (above_subnormal << 52)), above_subnormal - 1074


@lane_by_lane
def _long_division(top: f64, bottom: f64) -> f64:
    if not (top < math.inf and bottom > 0):
        return math.nan
    if top < bottom:
        return top
    rest, position = _as_integer(top)
    divisor, last = _as_integer(bottom)
    while True:
        step = min(position - last, 11)  # the bits that a u64 has to spare
        rest = (rest << u64(step)) % max(divisor, 1)
        position -= step
        if position == last:
            return times_power_of_two(f64(i64(rest)), last)


@helper
def fmod(x: Float, y: Float) -> Float:
    """Exact, with the sign of x."""
    top, bottom = abs(x), abs(y)
    quotient: Float = math.trunc(top / bottom)
    rest: Float = fma(-quotient, bottom, top)
    rest = rest + bottom if rest < 0 else rest  # the division rounded up to a whole number
    if unlikely(not (quotient < pick(x, (2.0**24, 2.0**53)) and bottom < math.inf)):
        rest = _long_division(top, bottom)
    return math.copysign(rest, x)


@helper
def _has_wrong_sign(rest: Float, y: Float) -> bool:
    return rest != 0 and (rest < 0) != (y < 0)


@helper
def mod(x: Float, y: Float) -> Float:
    rest = fmod(x, y)
    return rest + y if _has_wrong_sign(rest, y) else math.copysign(rest, y)


@helper
def floordiv(x: Float, y: Float) -> Float:
    rest = fmod(x, y)
    nearly_whole = (x - rest) / y
    if _has_wrong_sign(rest, y):
        nearly_whole -= 1
    whole: Float = math.floor(nearly_whole)
    if nearly_whole - whole > 0.5:
        whole += 1
    return x / y if y == 0 else math.copysign(whole, x / y)
