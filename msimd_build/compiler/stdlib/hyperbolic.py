"""sinh, cosh, tanh and their inverses."""

import math

from msimd_build.compiler.stdlib.coefficients import COSH, SINH
from msimd_build.compiler.stdlib.exponentials import (
    BIASED,
    BIASED_FOR_HALF,
    EXP_IS_NORMAL,
    extreme_exponential,
    power_of_two,
    reduced,
    small_expm1,
)
from msimd_build.compiler.stdlib.floats import Float, add_exact_product, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.compiler.stdlib.logarithms import log_of_one_plus
from msimd_build.lang import helper

__all__ = ["acosh", "asinh", "atanh", "cosh", "sinh", "tanh"]

_HUGE = 2.0**28  # From here, x + √(x² ± 1) is 2 x.


@helper
def _half_sum(size: Float, sign: Float) -> Float:
    """(e**size + sign e**-size) / 2, by the addition formula for n ln 2 + r, which needs no division."""
    counter, r = reduced(size, pick(size, BIASED_FOR_HALF))
    square = r * r
    even = square * polynomial(square, pick(r, COSH))
    odd = r + r * square * polynomial(square, pick(r, SINH))
    rising, falling = power_of_two(counter), sign * power_of_two(2 * pick(size, BIASED_FOR_HALF) - counter)
    result = (rising + falling) + ((rising + falling) * even + (rising - falling) * odd)
    if unlikely(size > pick(size, EXP_IS_NORMAL)):
        result = extreme_exponential(counter, even + odd, size)
    return result


@helper
def sinh(x: Float) -> Float:
    return times_sign(_half_sum(abs(x), -1), x)


@helper
def cosh(x: Float) -> Float:
    return _half_sum(abs(x), 1)


@helper
def tanh(x: Float) -> Float:
    counter, r = reduced(2 * min(abs(x), pick(x, (10.0, 20.0))), pick(x, BIASED))
    power = power_of_two(counter)
    grown = add_exact_product(power - 1, power, small_expm1(r))
    return times_sign(grown / (grown + 2), x)


@helper
def asinh(x: Float) -> Float:
    size = abs(x)
    near = size + size * size / (1 + math.sqrt(1 + size * size))
    return times_sign(log_of_one_plus(size - 1 if size > _HUGE else near, size > _HUGE), x)


@helper
def acosh(x: Float) -> Float:
    excess = x - 1
    near = excess + math.sqrt(excess * excess + 2 * excess)
    return log_of_one_plus(excess if x > _HUGE else near, x > _HUGE) if x >= 1 else math.nan


@helper
def atanh(x: Float) -> Float:
    size = abs(x)
    twice = 2 * size
    ratio = (twice * size if size < 0.5 else twice) / (1 - size)
    result = 0.5 * log_of_one_plus(twice + ratio if size < 0.5 else ratio, 0)
    return times_sign(result, x) if size <= 1 else math.nan


# Under these names, the same code may fuse its multiply-adds.
sinh_f32_fast = sinh_f64_fast = sinh
cosh_f32_fast = cosh_f64_fast = cosh
tanh_f32_fast = tanh_f64_fast = tanh
