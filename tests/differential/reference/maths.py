"""The maths functions that are not correctly rounded.

No rule gives their bits, but the manual promises the same ones everywhere. So the reference takes them from scalar
kernels that hold one call each, built for the baseline. Their accuracy has tests of its own.
"""

import functools

from differential.reference.arithmetic import FLOATS
from support.kernels import variant
from support.levels import RUNNABLE

UNARY = ("cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf")
UNARY += ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
BINARY = ("pow", "atan2", "hypot")


@functools.cache
def _library():
    kernels = [
        f"@kernel\ndef {name}_{type}({', '.join(f'{each}: {type}' for each in operands)}):\n"
        f"    return math.{name}({', '.join(operands)})\n"
        for names, operands in ((UNARY, "x"), (BINARY, "xy"))
        for name in names
        for type in FLOATS
    ]
    return variant("".join(kernels), RUNNABLE[0])


def function(name, type):
    return lambda *operands: getattr(_library(), f"{name}_{type}")(*operands)
