"""sinh, cosh and tanh."""

from msimd_build.compiler.stdlib.coefficients import COSH, SINH
from msimd_build.compiler.stdlib.exponentials import (
    BIASED,
    EXP_IS_NORMAL,
    power_of_two,
    reduced,
    scaled_to_extremes,
    small_expm1,
)
from msimd_build.compiler.stdlib.floats import ROUNDER, Float, add_exact_product, at_most, scaled, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.lang import helper


@helper
def _half_sum(size: Float, sign: Float) -> Float:
    """(e**size + sign e**-size) / 2, by the addition formula for n ln 2 + r, which needs no division."""
    counter, r = reduced(size, pick(size, ROUNDER))
    square = r * r
    even = square * polynomial(square, pick(r, COSH))
    odd = r + r * square * polynomial(square, pick(r, SINH))
    half = pick(size, (0.5, 0.5))
    rising, falling = scaled(half, counter), scaled(sign * half, 2 * pick(size, ROUNDER) - counter)
    result = (rising + falling) + ((rising + falling) * even + (rising - falling) * odd)
    if unlikely(size > pick(size, EXP_IS_NORMAL)):
        result = scaled_to_extremes(1 + (even + odd), counter - 1, size)
    return result


@helper
def sinh(x: Float) -> Float:
    return times_sign(_half_sum(abs(x), -1), x)


@helper
def cosh(x: Float) -> Float:
    return _half_sum(abs(x), 1)


@helper
def tanh(x: Float) -> Float:
    counter, r = reduced(2 * at_most(abs(x), pick(x, (10.0, 20.0))), pick(x, BIASED))
    power = power_of_two(counter)
    grown = add_exact_product(power - 1, power, small_expm1(r))
    return times_sign(grown / (grown + 2), x)


sinh_f32_fast = sinh_f64_fast = sinh
cosh_f32_fast = cosh_f64_fast = cosh
tanh_f32_fast = tanh_f64_fast = tanh
