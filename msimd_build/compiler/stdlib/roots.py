"""cbrt and hypot."""

import math

from msimd_build.compiler.stdlib.coefficients import CBRT
from msimd_build.compiler.stdlib.floats import (
    FRACTION_BITS,
    ROUNDER,
    Float,
    add_exact_product,
    bits_of,
    leading,
    with_bits,
)
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.compiler.stdlib.logarithms import split
from msimd_build.lang import helper

__all__ = ["cbrt", "hypot"]

# The parabola that passes through 2**(k/3) at k = -1, 0 and 1.
_CBRT_OF_POWER = (1.0, (2 ** (1 / 3) - 2 ** (-1 / 3)) / 2, (2 ** (1 / 3) + 2 ** (-1 / 3)) / 2 - 1)


@helper
def _scaled(x: Float, counter: Float) -> Float:
    """x * 2**n, where both x and the result are normal."""
    return with_bits(x, bits_of(x) + (bits_of(counter) << pick(x, FRACTION_BITS)))


@helper
def cbrt(x: Float) -> Float:
    e, f = split(abs(x))
    counter = e * (1 / 3) + pick(x, ROUNDER)
    left_over = add_exact_product(e, counter - pick(x, ROUNDER), -3)
    target = _scaled(1 + f, left_over + pick(x, ROUNDER))
    # With half the bits, the guess has an exact square, and perfect cubes get their exact roots.
    guess = leading(polynomial(f, pick(f, CBRT)) * polynomial(left_over, _CBRT_OF_POWER), pick(x, (12, 26)))
    cube = guess * guess * guess
    root = guess - guess * (cube - target) / (2 * cube + target)  # Halley's step triples the good bits
    return math.copysign(_scaled(root, counter), x) if math.isfinite(e) else x


@helper
def hypot(x: Float, y: Float) -> Float:
    square = x * x + y * y
    result = math.sqrt(square)
    if unlikely(not pick(x, (2.0**-100, 2.0**-960)) < square < math.inf):
        up, down = pick(x, (2.0**100, 2.0**600)), pick(x, (2.0**-100, 2.0**-600))
        scale, back = (up, down) if square < 1 else (down, up)
        result = math.sqrt((x * scale) ** 2 + (y * scale) ** 2) * back
        if math.isinf(x) or math.isinf(y):
            result = math.inf
    return result


cbrt_f32_fast = cbrt_f64_fast = cbrt
hypot_f32_fast = hypot_f64_fast = hypot
