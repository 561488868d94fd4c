"""The anatomy of a float, and arithmetic that loses nothing. A pair of constants is for f32 and f64, in that order."""

from typing import TypeVar

from msimd_build.compiler.stdlib.intrinsics import has_fma, pick
from msimd_build.lang import bitcast, f32, f64, fma, helper, i64, u32, u64

__all__ = ["nextafter"]

Float = TypeVar("Float", f32, f64)
Bits = TypeVar("Bits", u32, u64)

FRACTION_BITS = (23, 52)
SIGN_POSITION = (31, 63)

# `x + ROUNDER` rounds x to an integer n, and has n in its lowest bits. Such a sum is called a counter here.
ROUNDER = (1.5 * 2**23, 1.5 * 2**52)


@helper
def bits_of(x: Float) -> Bits:  # type: ignore[type-var]  # the result settles it
    return bitcast(x, pick(x, (u32, u64)))


@helper
def with_bits(like: Float, bits: Bits) -> Float:
    return bitcast(bits, pick(like, (f32, f64)))


@helper
def times_sign(y: Float, x: Float) -> Float:
    """-y if the sign bit of x is set, else y."""
    return with_bits(y, bits_of(y) ^ (bits_of(x) & bits_of(pick(x, (-0.0, -0.0)))))


@helper
def times_power_of_two(x: f64, n: i64) -> f64:
    """x * 2**n for |n| up to 2044, rounded once unless half of n is enough to make it subnormal."""
    half = n >> 1
    return x * bitcast((half + 1023) << 52, f64) * bitcast((n - half + 1023) << 52, f64)


@helper
def leading(x: Float, count: Bits) -> Float:
    """x, cut off after so many significant bits."""
    dropped = pick(x, FRACTION_BITS) + 1 - count
    return with_bits(x, bits_of(x) >> dropped << dropped)


@helper
def add_exact_product(c: Float, a: Float, b: Float) -> Float:
    """c + a * b, where the product needs no rounding, so that fusing it changes no bit."""
    return fma(a, b, c) if has_fma() else c + a * b


@helper
def two_sum(a: Float, b: Float) -> tuple[Float, Float]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@helper
def ordered_two_sum(large: Float, small: Float) -> tuple[Float, Float]:
    """`two_sum`, where the first term is zero or no smaller than the second."""
    total = large + small
    return total, small - (total - large)


@helper
def nextafter(x: Float, y: Float) -> Float:
    further = with_bits(x, bits_of(x) + 1 if x != 0 else bits_of(times_sign(abs(x), y)) + 1)
    result = further if x == 0 or (y > x) == (x > 0) else with_bits(x, bits_of(x) - 1)
    return result if x < y or x > y else y if x == y else x + y
