"""erf and erfc."""

from msimd_build.compiler.stdlib.coefficients import ERF, ERFC_ROOT_F32, ERFC_ROOT_F64, ERFC_SCALED
from msimd_build.compiler.stdlib.exponentials import BIASED, EXP_IS_NORMAL, exponential, reduced, small_expm1
from msimd_build.compiler.stdlib.floats import Float, leading, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial
from msimd_build.lang import f64, helper, u64

__all__ = ["erf", "erfc"]

_ROUNDS_TO_ONE = (4.0, 6.0)


@helper
def erf(x: Float) -> Float:
    size = min(abs(x), pick(x, _ROUNDS_TO_ONE))
    near = size + size * polynomial(size * size, pick(x, ERF))
    # The tail's fourth root falls gently enough for a polynomial, which spares an exponential.
    root = polynomial(size - 1, pick(x, (ERFC_ROOT_F32, ERFC_ROOT_F64)))
    return times_sign(near if size < 1 else 1 - (root * root) ** 2, x)


@helper
def _erfc(x: f64) -> f64:
    """(1 + 2 x) exp(x²) erfc(x) stays between 1 and 1.3, and is smooth in (x - 4) / (x + 4) all the way out."""
    size = min(abs(x), 28.0)
    high = leading(size, u64(26))  # Its square is exact.
    counter, r = reduced(-high * high, BIASED[1])
    growth = small_expm1(r + (high - size) * (high + size))
    excess = polynomial((size - 4) / (size + 4), ERFC_SCALED)
    growth += excess + excess * growth
    tail = exponential(counter, growth, -high * high, EXP_IS_NORMAL[1]) / (1 + 2 * size)
    return 1 - (x + x * polynomial(x * x, ERF[1])) if size < 0.4 else 2 - tail if x < 0 else tail


@helper
def erfc(x: Float) -> Float:
    return _erfc(f64(x))


erf_f32_fast = erf_f64_fast = erf
