"""erf."""

from msimd_build.compiler.stdlib.coefficients import ERF, ERFC_ROOT_F32, ERFC_ROOT_F64
from msimd_build.compiler.stdlib.floats import Float, at_most, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial
from msimd_build.lang import helper

_ROUNDS_TO_ONE = (4.0, 6.0)


@helper
def erf(x: Float) -> Float:
    size = at_most(abs(x), pick(x, _ROUNDS_TO_ONE))
    near = size + size * polynomial(size * size, pick(x, ERF))
    # The tail's fourth root falls gently enough for a polynomial, which spares an exponential.
    root = polynomial(size - 1, pick(x, (ERFC_ROOT_F32, ERFC_ROOT_F64)))
    return times_sign(near if size < 1 else 1 - (root * root) ** 2, x)


erf_f32_fast = erf_f64_fast = erf
