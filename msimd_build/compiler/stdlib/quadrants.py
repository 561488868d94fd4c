"""Writes an angle as n π/2 + r, however large it is and however near to a multiple of π/2."""

import math

from msimd_build.compiler.stdlib.coefficients import HALF_PI_PIECES, QUARTER_PI_BITS, TWO_OVER_PI_BITS
from msimd_build.compiler.stdlib.floats import ROUNDER, Bits, Float, add_exact_product, bits_of, times_sign
from msimd_build.compiler.stdlib.intrinsics import lane_by_lane, pick, unlikely
from msimd_build.lang import bitcast, clz, f32, f64, helper, i64, u32, u64

# Up to here, n times each of the first three pieces of π/2 is exact.
MODERATE = (3200.0, 6.5e6)


@helper
def less_quadrants(x: Float, n: Float) -> tuple[Float, Float]:
    """x - n π/2 for a moderate x, as r less a tiny excess. Every piece is positive, which keeps the sign of -0."""
    pieces = pick(x, HALF_PI_PIECES)
    r = add_exact_product(x, n, -pieces[0])
    r = add_exact_product(r, n, -pieces[1])
    return add_exact_product(r, n, -pieces[2]), n * pieces[3]


@helper
def _moderate(x: Float) -> tuple[Bits, Float, Float]:
    counter = x * (2 / math.pi) + pick(x, ROUNDER)
    r, excess = less_quadrants(x, counter - pick(x, ROUNDER))
    return bits_of(counter), r, excess


@helper
def _reduced_f64(x: f64) -> tuple[u64, f64, f64]:
    n, r, excess = _moderate(x)
    if unlikely(abs(x) > MODERATE[1]):
        n, r = _huge(x)
        excess = 0
    return n, r, excess


@helper
def _reduced_f32(x: f32) -> tuple[u32, f32, f32]:
    n, r, excess = _moderate(x)
    if unlikely(abs(x) > MODERATE[0]):
        wide_n, wide_r, wide_excess = _reduced_f64(f64(x))
        n, r, excess = u32(wide_n), f32(wide_r - wide_excess), 0
    return n, r, excess


@helper
def reduced(x: Float) -> tuple[Bits, Float, Float]:
    """n, of which only the last two bits count, r, and a tiny excess that is still to be taken from r."""
    return pick(x, (_reduced_f32, _reduced_f64))(x)


@helper
def _high_product(a: u64, b: u64) -> u64:
    a_high, a_low, b_high, b_low = a >> 32, a & 0xFFFFFFFF, b >> 32, b & 0xFFFFFFFF
    first = a_high * b_low + (a_low * b_low >> 32)
    second = a_low * b_high + (first & 0xFFFFFFFF)
    return a_high * b_high + (first >> 32) + (second >> 32)


@helper
def _shifted(high: u64, low: u64, count: u64) -> u64:
    """The top word of two, after a shift to the left by less than 64."""
    return high << count | low >> 1 >> (63 - count)


@helper
def _window(position: u64) -> u64:
    word = i64(position >> 6)
    return _shifted(TWO_OVER_PI_BITS[word], TWO_OVER_PI_BITS[word + 1], position & 63)


@lane_by_lane
def _huge(x: f64) -> tuple[u64, f64]:
    """Payne and Hanek's reduction: multiplies by just those 192 bits of 2/π that bear on x 2/π modulo 4."""
    bits = bitcast(abs(x), u64)
    digits = bits & (2**52 - 1) | 2**52
    position = (bits >> 52) - (1075 + 2 - 64)  # the table starts 64 bits before the point
    middle = _window(position + 64)
    carried = _high_product(digits, _window(position + 128))
    low = digits * middle + carried
    high = digits * _window(position) + _high_product(digits, middle) + u64(low < carried)
    n = (high + 2**61) >> 62

    # Below the top two bits is r in quadrants, with a sign. Its leading 64 bits are converted to radians.
    sign = u64(i64(high << 2) >> 63)
    high, low = _shifted(high, low, 2) ^ sign, low << 2 ^ sign
    zeros = u64(clz(high | 1))
    radians = _high_product(_shifted(high, low, zeros), QUARTER_PI_BITS)
    r = f64(i64(radians >> 1)) * bitcast((1023 - 62 - zeros) << 52 | sign << 63, f64)
    return -n if x < 0 else n, times_sign(r, x) if math.isfinite(x) else math.nan
