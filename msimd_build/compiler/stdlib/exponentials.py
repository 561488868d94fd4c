"""exp, exp2 and expm1: with x = n ln 2 + r, e**x is 2**n times a polynomial in r."""

import math

from msimd_build.compiler.stdlib.coefficients import EXP, EXP2, EXP2_DOUBLED, EXP_DOUBLED, EXPM1, LN2_HIGH, LN2_LOW
from msimd_build.compiler.stdlib.floats import (
    FRACTION_BITS,
    ROUNDER,
    Float,
    add_exact_product,
    bits_of,
    with_bits,
)
from msimd_build.compiler.stdlib.intrinsics import has_fma, pick, polynomial, unlikely
from msimd_build.lang import fma, helper

__all__ = ["exp", "exp2", "expm1"]

# Adding one of these makes a counter whose lowest bits are the exponent field of 2**n, or of half that.
BIASED = (ROUNDER[0] + 127, ROUNDER[1] + 1023)
BIASED_FOR_HALF = (BIASED[0] - 1, BIASED[1] - 1)

# Up to these sizes of x, e**x and 2**x are normal numbers.
EXP_IS_NORMAL = (86.0, 707.0)
EXP2_IS_NORMAL = (125.0, 1021.0)


@helper
def power_of_two(counter: Float) -> Float:
    return with_bits(counter, bits_of(counter) << pick(counter, FRACTION_BITS))


@helper
def reduced(x: Float, rounder: Float) -> tuple[Float, Float]:
    """The counter of n, and r."""
    counter = x * (1 / math.log(2)) + rounder
    n = counter - rounder
    return counter, add_exact_product(add_exact_product(x, n, -pick(x, LN2_HIGH)), n, -pick(x, LN2_LOW))


@helper
def extreme_exponential(counter: Float, growth: Float, x: Float) -> Float:
    """2**n (1 + growth), where that may be subnormal, zero or infinite. x has the sign of n, and may be NaN."""
    down = x < 0
    nearer = power_of_two(counter + 64 if down else counter - 64) * (1 + growth)
    result = nearer * (pick(x, (2.0**-64, 2.0**-64)) if down else 2.0**64)
    return result if abs(counter - pick(x, BIASED)) < pick(x, (160.0, 1080.0)) else 0 if down else x * math.inf


@helper
def exponential(counter: Float, growth: Float, x: Float, limit: Float) -> Float:
    """2**n (1 + growth), which is a normal number if |x| is within the limit."""
    power = power_of_two(counter)
    result = fma(power, growth, power) if has_fma() else power * (1 + growth)
    if unlikely(not abs(x) <= limit):
        result = extreme_exponential(counter, growth, x)
    return result


@helper
def small_expm1(r: Float) -> Float:
    return r + r * r * polynomial(r, pick(r, EXPM1))


@helper
def exp(x: Float) -> Float:
    counter, r = reduced(x, pick(x, BIASED))
    return exponential(counter, r + r * r * polynomial(r, pick(r, EXP)), x, pick(x, EXP_IS_NORMAL))


@helper
def exp2(x: Float) -> Float:
    counter = x + pick(x, BIASED)
    r = x - (counter - pick(x, BIASED))
    return exponential(counter, r * polynomial(r, pick(r, EXP2)), x, pick(x, EXP2_IS_NORMAL))


@helper
def expm1(x: Float) -> Float:
    counter, r = reduced(min(max(x, -40), pick(x, (89.0, 710.0))), pick(x, BIASED_FOR_HALF))
    half = power_of_two(counter)  # 2**n itself may overflow when the result does not
    result = 2 * add_exact_product(half - 0.5, half, small_expm1(r))
    return x if abs(x) < 2.0**-60 else result


# The fast forms have no branch. They multiply by 2**(n - 1), whose exponent field runs from that of zero at the lower
# clamp to that of infinity at the upper one.


@helper
def _exp_fast(x: Float) -> Float:
    clamped = min(max(x, pick(x, (-87.3, -708.4))), pick(x, (89.4, 710.4)))
    counter, r = reduced(clamped, pick(x, BIASED_FOR_HALF))
    return polynomial(r, pick(r, EXP_DOUBLED)) * power_of_two(counter)


@helper
def _exp2_fast(x: Float) -> Float:
    clamped = min(max(x, pick(x, (-126.0, -1022.0))), pick(x, (129.0, 1025.0)))
    counter = clamped + pick(x, BIASED_FOR_HALF)
    r = clamped - (counter - pick(x, BIASED_FOR_HALF))
    return polynomial(r, pick(r, EXP2_DOUBLED)) * power_of_two(counter)


exp_f32_fast = exp_f64_fast = _exp_fast
exp2_f32_fast = exp2_f64_fast = _exp2_fast
expm1_f32_fast = expm1_f64_fast = expm1
