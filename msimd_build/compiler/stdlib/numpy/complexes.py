"""The elementwise functions of complex numbers, under the names that they have in `ufuncs`. All operands have one type.

Infinities, NaN and signed zeros follow Annex G of the C standard, as NumPy's do.
"""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import is_constant, rounded

# Beyond this, exp(-x) adds nothing to exp(x).
_FAR = 22

# Smaller whole powers are multiplied out, as in Python and NumPy.
_FEW_FACTORS = 100


def add(a: Any, b: Any) -> Any:
    return a.dtype(a.real + b.real, a.imag + b.imag)


def subtract(a: Any, b: Any) -> Any:
    return a.dtype(a.real - b.real, a.imag - b.imag)


def multiply(a: Any, b: Any) -> Any:
    return a.dtype(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _by_smith(a: Any, b: Any) -> Any:
    """A numerator and a real denominator, by Smith's method, in which no square can overflow."""
    is_wide = abs(b.real) >= abs(b.imag)
    larger, smaller = (b.real, b.imag) if is_wide else (b.imag, b.real)
    ratio = smaller / larger
    if larger == 0 and smaller == 0:
        return a, abs(larger)
    if is_wide:
        return a.dtype(a.real + a.imag * ratio, a.imag - a.real * ratio), larger + smaller * ratio
    return a.dtype(a.real * ratio + a.imag, a.imag * ratio - a.real), larger + smaller * ratio


def divide(a: Any, b: Any) -> Any:
    top, bottom = _by_smith(a, b)
    return a.dtype(top.real * (1 / bottom), top.imag * (1 / bottom))


def python_divide(a: Any, b: Any) -> Any:
    """It rounds once where NumPy rounds twice."""
    top, bottom = _by_smith(a, b)
    return a.dtype(top.real / bottom, top.imag / bottom)


def reciprocal(z: Any) -> Any:
    return python_divide(z.dtype(1), z)


def square(z: Any) -> Any:
    return multiply(z, z)


def _whole_power(z: Any, count: Any) -> Any:
    """For a positive count. Nothing is multiplied by 1, which would spoil an infinity."""
    if is_constant(count):
        return (
            z
            if count == 1
            else multiply(z, _whole_power(z, count - 1))
            if count % 2
            else _whole_power(square(z), count // 2)
        )
    while count % 2 == 0:
        z, count = square(z), count // 2
    result = z
    while count > 1:
        z, count = square(z), count // 2
        result = multiply(result, z) if count % 2 else result
    return result


def power(a: Any, b: Any) -> Any:
    if b == 0:
        return a.dtype(1)
    if b.imag == 0 and b.real == rounded("trunc", b.real) and -_FEW_FACTORS < b.real < _FEW_FACTORS:
        if b.real > 0:
            return _whole_power(a, int(b.real))
        result = divide(a.dtype(1), _whole_power(a, -int(b.real)))
    else:
        result = exp(multiply(b, log(a)))
    return result if a != 0 else a.dtype(0) if b.real > 0 else a.dtype(math.nan, math.nan)


def negative(z: Any) -> Any:
    return z.dtype(-z.real, -z.imag)


def positive(z: Any) -> Any:
    return z


def conjugate(z: Any) -> Any:
    return z.dtype(z.real, -z.imag)


def absolute(z: Any) -> Any:
    return math.hypot(z.real, z.imag)


def rint(z: Any) -> Any:
    return z.dtype(rounded("roundeven", z.real), rounded("roundeven", z.imag))


def equal(a: Any, b: Any) -> Any:
    return (a.real == b.real) & (a.imag == b.imag)


def not_equal(a: Any, b: Any) -> Any:
    return not equal(a, b)


def isnan(z: Any) -> Any:
    return z != z


def isinf(z: Any) -> Any:
    return math.isinf(z.real) | math.isinf(z.imag)


def isfinite(z: Any) -> Any:
    return math.isfinite(z.real) & math.isfinite(z.imag)


def _moderated(z: Any) -> Any:
    """It times 4**k, such that its size neither overflows nor is subnormal; then 2**k, and k."""
    real, limits = z.real.dtype, np.finfo(z.dtype)
    size = max(abs(z.real), abs(z.imag))
    is_huge, is_tiny = size > limits.max / 4, size < 4 * limits.tiny
    root = real(0.5) if is_huge else real(2.0**28) if is_tiny else real(1)
    return z.dtype(z.real * (root * root), z.imag * (root * root)), root, real(-1) if is_huge else real(28 * is_tiny)


def sqrt(z: Any) -> Any:
    scaled, root, _ = _moderated(z)
    larger = math.sqrt((abs(scaled.real) + absolute(scaled)) / 2) / root
    smaller = larger if larger == 0 else abs(z.imag) / (2 * larger)
    if math.isinf(z.imag):
        return z.dtype(math.inf, z.imag)
    if z.real < 0:
        return z.dtype(smaller, math.copysign(larger, z.imag))
    return z.dtype(larger, math.copysign(smaller, z.imag))


def log(z: Any) -> Any:
    scaled, _, quarterings = _moderated(z)
    size, larger, smaller = absolute(scaled), max(abs(z.real), abs(z.imag)), min(abs(z.real), abs(z.imag))
    if quarterings == 0 and 0.75 < size < 1.5:
        return z.dtype(math.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, math.atan2(z.imag, z.real))
    return z.dtype(math.log(size) - quarterings * math.log(4), math.atan2(z.imag, z.real))


def log2(z: Any) -> Any:
    return z.dtype(log(z).real / math.log(2), log(z).imag / math.log(2))


def log10(z: Any) -> Any:
    return z.dtype(log(z).real / math.log(10), log(z).imag / math.log(10))


def _turned(angle: Any, x: Any, weight: Any) -> Any:
    """The cosine and the sine, times `weight * exp(x)`. That may overflow where they do not."""
    is_large = x > math.log(np.finfo(x.dtype).max) - 1
    first = math.exp(x / 2 if is_large else x)
    second = weight * first if is_large else x.dtype(weight)
    if not math.isfinite(angle) and math.isinf(x):
        return first, first if x < 0 else x.dtype(math.nan)
    return math.cos(angle) * first * second, angle if angle == 0 else math.sin(angle) * first * second


def exp(z: Any) -> Any:
    return z.dtype(*_turned(z.imag, z.real, 1))


def _hyperbolic(z: Any, is_sine: bool) -> Any:
    x, y = z.real, z.imag
    if abs(x) > _FAR:
        real, imag = _turned(y, abs(x), 0.5)
        return z.dtype(real * np.sign(x), imag) if is_sine else z.dtype(real, imag * np.sign(x))
    odd, even = math.sinh(x), math.cosh(x)
    if is_sine:
        return z.dtype(x if x == 0 and not math.isfinite(y) else odd * math.cos(y), y if y == 0 else even * math.sin(y))
    is_lost = (x == 0 and not math.isfinite(y)) or (y == 0 and x != x)
    return z.dtype(even * math.cos(y), x.dtype(0) if is_lost else odd * math.sin(y))


def sinh(z: Any) -> Any:
    return _hyperbolic(z, True)


def cosh(z: Any) -> Any:
    return _hyperbolic(z, False)


def tanh(z: Any) -> Any:
    """By Kahan's formula, in which nothing cancels."""
    x, y = z.real, z.imag
    if abs(x) > _FAR:
        rest = 4 * math.sin(y) * math.cos(y) * math.exp(-2 * abs(x))
        if math.isinf(x) or math.isfinite(y):
            return z.dtype(np.sign(x), rest if math.isfinite(y) else x.dtype(0))
        return z.dtype(rest, rest)
    tangent, sine = math.tan(y), math.sinh(x)
    secant_squared = 1 + tangent * tangent
    bottom = 1 + secant_squared * sine * sine
    return z.dtype(x if x == 0 else secant_squared * math.cosh(x) * sine / bottom, y if y == 0 else tangent / bottom)


def _times_i(z: Any) -> Any:
    return z.dtype(-z.imag, z.real)


def _over_i(z: Any) -> Any:
    return z.dtype(z.imag, -z.real)


def sin(z: Any) -> Any:
    return _over_i(sinh(_times_i(z)))


def cos(z: Any) -> Any:
    return cosh(_times_i(z))


def tan(z: Any) -> Any:
    return _over_i(tanh(_times_i(z)))
