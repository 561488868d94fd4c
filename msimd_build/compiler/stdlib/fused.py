"""`a * b + c` with one rounding, for targets that have no instruction for it.

A sum that is rounded to odd remembers in its last bit that it was inexact, so a later and coarser rounding is correct
(Boldo and Melquiond's method).
"""

import math

from msimd_build.compiler.stdlib.floats import times_power_of_two, two_sum
from msimd_build.compiler.stdlib.intrinsics import lane_by_lane, unlikely
from msimd_build.lang import bitcast, f32, f64, helper, i64, u64

__all__ = ["fma"]  # noqa: F822 (it has a form for each type)


@helper
def _sum_rounded_to_odd(a: f64, b: f64) -> f64:
    total, lost = two_sum(a, b)
    bits = bitcast(total, u64)
    towards_zero = bits - ((bits ^ bitcast(lost, u64)) >> 63)
    return bitcast(towards_zero | 1, f64) if abs(lost) > 0 else total


@helper
def fma_f32(a: f32, b: f32, c: f32) -> f32:
    return f32(_sum_rounded_to_odd(f64(a) * f64(b), f64(c)))


@helper
def _halves(x: f64) -> tuple[f64, f64]:
    spread = x * (2**27 + 1)
    high = spread - (spread - x)
    return high, x - high


@helper
def _two_terms(a: f64, b: f64, c: f64) -> tuple[f64, f64]:
    """Two numbers whose sum rounds as a * b + c does, barring overflow and underflow."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    product = a * b
    lost_in_product = (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low
    total, lost_in_sum = two_sum(product, c)
    return total, _sum_rounded_to_odd(lost_in_sum, lost_in_product)


@helper
def fma_f64(a: f64, b: f64, c: f64) -> f64:
    high, low = _two_terms(a, b, c)
    result = high if low == 0 else high + low  # adding zero would lose the sign of -0
    underflows = abs(a * b) < 2.0**-960 and a != 0 and b != 0
    if unlikely(underflows or not math.isfinite(result)):
        result = _at_the_extremes(a, b, c)
    return result


@helper
def _normalised(x: f64) -> tuple[f64, i64]:
    """m and e such that x is m * 2**e, with |m| in [1, 2) unless x is zero."""
    boost = 64 if abs(x) < 1 else 0
    exponent = (bitcast(times_power_of_two(abs(x), boost), i64) >> 52) - 1023 - boost
    return times_power_of_two(x, -exponent), exponent


@lane_by_lane
def _at_the_extremes(a: f64, b: f64, c: f64) -> f64:
    if not (0 < abs(a) < math.inf and 0 < abs(b) < math.inf):
        return a * b + c
    a_fraction, a_exponent = _normalised(a)
    b_fraction, b_exponent = _normalised(b)
    c_fraction, c_exponent = _normalised(c)
    exponent = a_exponent + b_exponent
    if not math.isfinite(c) or (c != 0 and c_exponent > exponent + 60):
        return c
    # Far below the product, all that matters about c is its sign.
    addend = times_power_of_two(c_fraction, max(c_exponent - exponent, -200))
    high, low = _two_terms(a_fraction, b_fraction, addend)
    total, lost = two_sum(high, low)
    exponent = max(-1200, min(exponent, 1400))
    result = times_power_of_two(total, exponent)
    # A subnormal result has been rounded twice. If the second time was a false tie, this tips it the other way.
    excess = total - times_power_of_two(result, -exponent)
    if abs(result) < 1 and excess * lost > 0:
        result += times_power_of_two(excess * (1 + 2.0**-52), exponent)
    return result
