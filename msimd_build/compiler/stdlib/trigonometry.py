"""sin, cos and tan."""

import math

from msimd_build.compiler.stdlib.coefficients import COS, COT, SIN, SIN_HALF_TURN
from msimd_build.compiler.stdlib.floats import ROUNDER, SIGN_POSITION, Bits, Float, bits_of, times_sign, with_bits
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.compiler.stdlib.quadrants import MODERATE, less_quadrants, reduced
from msimd_build.lang import helper

__all__ = ["cos", "sin", "tan"]


@helper
def _sine(n: Bits, r: Float, excess: Float) -> Float:
    """sin(n π/2 + r - excess)"""
    square = r * r
    sine = r - (r * square * polynomial(square, pick(r, SIN)) + excess)
    cosine = polynomial(square, pick(r, COS))
    return times_sign(cosine if n & 1 else sine, with_bits(r, n << (pick(r, SIGN_POSITION) - 1)))


@helper
def sin(x: Float) -> Float:
    n, r, excess = reduced(x)
    return _sine(n, r, excess)


@helper
def cos(x: Float) -> Float:
    n, r, excess = reduced(x)
    return _sine(n + 1, r, excess)


@helper
def tan(x: Float) -> Float:
    n, r, excess = reduced(x)
    r -= excess
    r_cot_r = polynomial(r * r, pick(r, COT))  # its series converges much faster than the tangent's
    top, bottom = (-r_cot_r, r) if n & 1 else (r, r_cot_r)
    return top / bottom


# The fast forms reduce by half turns, and so need one polynomial where the others need two.


@helper
def _sine_of_half_turns(x: Float, counter: Float, n: Float) -> Float:
    r, excess = less_quadrants(x, n)
    sine = r - (r * (r * r) * polynomial(r * r, pick(r, SIN_HALF_TURN)) + excess)
    return with_bits(x, bits_of(sine) ^ bits_of(counter) << pick(x, SIGN_POSITION))


@helper
def _sin_fast(x: Float) -> Float:
    to_even = 2 * pick(x, ROUNDER)
    counter = x * (2 / math.pi) + to_even
    result = _sine_of_half_turns(x, counter, counter - to_even)
    if unlikely(abs(x) > pick(x, MODERATE)):
        result = sin(x)
    return result


@helper
def _cos_fast(x: Float) -> Float:
    to_even = 2 * pick(x, ROUNDER)
    counter = (x * (2 / math.pi) + 1) + to_even
    result = _sine_of_half_turns(x, counter, (counter - to_even) - 1)
    if unlikely(abs(x) > pick(x, MODERATE)):
        result = cos(x)
    return result


sin_f32_fast = sin_f64_fast = _sin_fast
cos_f32_fast = cos_f64_fast = _cos_fast
tan_f32_fast = tan_f64_fast = tan
