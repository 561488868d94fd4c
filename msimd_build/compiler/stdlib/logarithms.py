"""log, log2, log10 and log1p: with x = 2**e (1 + f), log(x) is e ln 2 + f, less a small shortfall."""

import math

from msimd_build.compiler.stdlib.coefficients import (
    LN2_HIGH,
    LN2_LOW,
    LOG10_2_HIGH,
    LOG10_2_LOW,
    LOG_F32,
    LOG_F32_FAST,
    LOG_F64,
)
from msimd_build.compiler.stdlib.floats import FRACTION_BITS, Float, add_exact_product, bits_of, two_sum, with_bits
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.lang import f32, f64, helper, i32, i64

__all__ = ["log", "log1p", "log2", "log10"]

_ROOT_HALF_BITS = (0x3F3504F3, 0x3FE6A09E667F3BCD)


@helper
def _split_normal(x: Float) -> tuple[Float, Float, bool]:
    """e, f, and whether x is surely positive and normal, as it must be for them to be right."""
    shift, root_half, bias = pick(x, FRACTION_BITS), pick(x, _ROOT_HALF_BITS), pick(x, (128, 1024))
    offset = bits_of(x) + ((bias << shift) - root_half)
    # Before AVX-512, x86 cannot convert an i64, so e is put in the lowest bits of a float instead.
    whole = pick(x, (2.0**23, 2.0**52))
    e = with_bits(x, offset >> shift | bits_of(whole)) - (whole + bias)
    f = with_bits(x, (offset & ((1 << shift) - 1)) + root_half) - 1
    # The bias carries infinities and NaNs into the sign bit, so one comparison does.
    signed = pick(x, (i32, i64))
    return e, f, signed(offset) >= signed(3 << shift)


@helper
def split(x: Float) -> tuple[Float, Float]:
    """e and f, with 1 + f between √½ and √2. If log(x) is infinite or NaN, e is that, and f is finite."""
    e, f, is_ordinary = _split_normal(x)
    if unlikely(not is_ordinary):
        e, f, _ = _split_normal(x * 2.0**64 if x < 1 else x)
        e = e - 64 if x < 1 else e if x < math.inf else x
        e = e if x > 0 else -math.inf if x == 0 else math.nan
    return e, f


@helper
def _shortfall_f32(f: f32) -> f32:
    return f * f * polynomial(f, LOG_F32)


@helper
def _shortfall_f64(f: f64) -> f64:
    # A polynomial in f would need 20 terms. log(1 + f) is 2 atanh(s), and 2 s is f - s f.
    s = f / (2 + f)
    return s * (f - s * s * polynomial(s * s, LOG_F64))


@helper
def _shortfall(f: Float) -> Float:
    """f - log(1 + f)"""
    return pick(f, (_shortfall_f32, _shortfall_f64))(f)


@helper
def _natural_f32(e: f32, f: f32) -> f32:
    return e * math.log(2) + (f - _shortfall_f32(f))  # ln 2 happens to be very near to an f32


@helper
def _natural_f64(e: f64, f: f64) -> f64:
    return add_exact_product(f - add_exact_product(_shortfall_f64(f), e, -LN2_LOW[1]), e, LN2_HIGH[1])


@helper
def log(x: Float) -> Float:
    e, f = split(x)
    return pick(x, (_natural_f32, _natural_f64))(e, f)


@helper
def log1p(x: Float) -> Float:
    e, f = split(1 + x)
    # The rounding of 1 + x is harmless, except where the result is small, and there f is x.
    return math.copysign(pick(x, (_natural_f32, _natural_f64))(e, x if e == 0 else f), x)


@helper
def log_of_one_plus(x: Float, doublings: Float) -> Float:
    """log((1 + x) 2**doublings), for x >= 0. It is slower than `log1p`, and makes up for the rounding of the sum."""
    total, lost = two_sum(pick(x, (1.0, 1.0)), x)
    e, f = split(total)
    correction = lost / total if total < math.inf else 0
    e += doublings
    small = _shortfall(f) - (e * pick(x, LN2_LOW) + correction)
    return e * pick(x, LN2_HIGH) + (f - small) if e < math.inf else e


# In other bases, f's factor is parted into a power of two, which costs no rounding, and a small remainder.


@helper
def log2(x: Float) -> Float:
    e, f = split(x)
    return e + (f + (f * 0.4426950408889634 - _shortfall(f) * (1 / math.log(2))))


@helper
def log10(x: Float) -> Float:
    e, f = split(x)
    small = e * pick(x, LOG10_2_LOW) - (f * 0.06570551809674817 + _shortfall(f) * math.log10(math.e))
    return add_exact_product(add_exact_product(small, f, 0.5), e, pick(x, LOG10_2_HIGH))


@helper
def log_f32_fast(x: f32) -> f32:
    e, f = split(x)
    return e * math.log(2) + (f - f * f * polynomial(f, LOG_F32_FAST))


log_f64_fast = log
log1p_f32_fast = log1p_f64_fast = log1p
log2_f32_fast = log2_f64_fast = log2
log10_f32_fast = log10_f64_fast = log10
