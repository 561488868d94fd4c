"""gamma and lgamma, which are computed in f64. Small arguments are brought near 2 by Γ(x + 1) = x Γ(x), large ones take
Stirling's series, and negative ones are reflected."""

import math

from msimd_build.compiler.stdlib.coefficients import (
    FACTORIALS,
    GAMMA_NEAR_TWO,
    LOG_GAMMA_NEAR_ONE,
    LOG_GAMMA_NEAR_TWO,
    LOG_ROOT_TAU,
    SINE_OF_HALF_TURNS,
    STIRLING,
)
from msimd_build.compiler.stdlib.exponentials import BIASED, EXP_IS_NORMAL, exponential, reduced, small_expm1
from msimd_build.compiler.stdlib.floats import ROUNDER, Float, bits_of, leading, ordered_two_sum, with_bits
from msimd_build.compiler.stdlib.intrinsics import polynomial, truncate, unlikely
from msimd_build.compiler.stdlib.logarithms import log, split
from msimd_build.compiler.stdlib.powers import long_log
from msimd_build.lang import f64, helper, i64, u64

__all__ = ["gamma", "lgamma"]

_LARGE = 10.0


@helper
def _less_nearest_integer(x: f64) -> f64:
    return x - ((x + ROUNDER[1]) - ROUNDER[1])


@helper
def _sine(x: f64) -> f64:
    """sin(π x) / π, for a negative x that is not whole."""
    counter = x - 2.0**52
    z = x - (counter + 2.0**52)
    sine = z + z * (z * z * polynomial(z * z, SINE_OF_HALF_TURNS))
    return with_bits(sine, bits_of(sine) ^ bits_of(counter) << 63)


@helper
def _stirling_tail(x: f64) -> f64:
    reciprocal = 1 / x
    return reciprocal * polynomial(reciprocal * reciprocal, STIRLING)


@helper
def _small_gamma(x: f64) -> f64:
    """From -½ up. The product of the factors is kept as 26 bits and the rest, so that it is rounded only once."""
    z = _less_nearest_integer(x)
    high, low, factor = 1.0, 0.0, x - 1
    while factor >= z + 2:
        factor_high = leading(factor, u64(26))
        exact, rest = high * factor_high, high * (factor - factor_high) + low * factor
        high = leading(exact + rest, u64(26))
        low = (exact - high) + rest
        factor -= 1
    divisor = 1 if x - z > 1 else x if x - z > 0 else math.copysign(x + x * x, x)
    return (high + (low + (high + low) * (z * polynomial(z, GAMMA_NEAR_TWO)))) / divisor


@helper
def _large_gamma(x: f64, halvings: f64) -> f64:
    """Γ(x) / 2**halvings. As in `pow`, the exponent needs more bits than an f64 has."""
    e, f = split(x)
    log_high, log_low = long_log(e, f)
    y = x - 0.5
    y_high = leading(y, u64(26))
    high, lost = ordered_two_sum(y_high * log_high, LOG_ROOT_TAU[0] - x)
    counter, r = reduced(high, BIASED[1])
    low = (y - y_high) * log_high + y * log_low + lost + LOG_ROOT_TAU[1] + _stirling_tail(x)
    growth = small_expm1(r)
    growth += (1 + growth) * small_expm1(low)
    return exponential(counter - halvings, growth, high + halvings, EXP_IS_NORMAL[1])


@helper
def _gamma(x: f64) -> f64:
    is_reflected = x < -0.5
    size = min(-x, 190.0) if is_reflected else min(x, 172.0)
    scale = 2.0**-192 if is_reflected else 1.0  # Γ(-x) overflows while Γ(x) is still a subnormal.
    result = _small_gamma(size) * scale if size < _LARGE else _large_gamma(size, 192.0 if is_reflected else 0.0)
    if unlikely(is_reflected):
        result = 1 / (size * _sine(x) * result) * scale if math.floor(x) != x else math.nan
    if unlikely(_LARGE <= x <= len(FACTORIALS) and math.floor(x) == x):
        result = FACTORIALS[min(max(truncate(x, i64) - 1, 0), len(FACTORIALS) - 1)]
    return result if x == x else x


@helper
def gamma(x: Float) -> Float:
    return _gamma(f64(x))


@helper
def _positive_lgamma(x: f64) -> f64:
    if not x < _LARGE:
        return (x - 0.5) * (log(x) - 1) + (_stirling_tail(x) + ((LOG_ROOT_TAU[0] - 0.5) + LOG_ROOT_TAU[1]))
    z = _less_nearest_integer(x)
    product, factor = 1.0, x - 1
    while factor >= z + 2:
        product *= factor
        factor -= 1
    near = polynomial(z, LOG_GAMMA_NEAR_TWO) if x - z > 1 else polynomial(z, LOG_GAMMA_NEAR_ONE)
    rest = log(product if x - z > 0 else x)
    return z * near + (rest if x - z > 0 else -rest)


@helper
def _lgamma(x: f64) -> f64:
    result = _positive_lgamma(abs(x))
    if unlikely(x < -(2.0**-60)):
        if math.floor(x) == x:
            result = math.inf
        elif x < -100:
            result = -log(abs(x * _sine(x))) - result
        else:  # The two terms would cancel.
            result = log(abs(_gamma(x)))
    return result


@helper
def lgamma(x: Float) -> Float:
    return _lgamma(f64(x))
