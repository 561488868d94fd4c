"""The names that Python, `math`, `typing` and `msimd_build.lang` give to a kernel module."""

import math

from msimd_build.compiler.frontend.builtins import FUNCTIONS
from msimd_build.compiler.frontend.frame import LIBRARY
from msimd_build.compiler.frontend.operands import ARRAY_RANKS, Builtin, Literal, Operand, TypeName
from msimd_build.compiler.tree.types import BOOL, F64, I64, SCALARS

SPREADS = ("foreach", "parallel", "workgroup")
ITERABLES = ("range", "enumerate", "zip", "reversed")


def _builtins(*names: str) -> dict[str, Operand]:
    return {name.removeprefix("math."): Builtin(name) for name in names}


PYTHON: dict[str, Operand] = {
    "int": TypeName(I64),
    "float": TypeName(F64),
    "bool": TypeName(BOOL),
    **_builtins("len", "abs", "round", "min", "max", "pow", "divmod", "tuple", *ITERABLES),
}
_INTRINSICS = _builtins("has_fma", "truncate", "unlikely", "lane_by_lane", "pick", "polynomial")
_MATH = _builtins(*(name for name in FUNCTIONS if name.startswith("math.")))
LANG: dict[str, Operand] = {
    **{name: TypeName(type) for name, type in SCALARS.items()},
    **_builtins("kernel", "helper", "extern", *SPREADS, *ARRAY_RANKS),
    **_builtins(*(name for name in FUNCTIONS if "." not in name and name not in PYTHON | _INTRINSICS)),
}
MODULES: dict[str, dict[str, Operand]] = {
    "msimd_build.lang": LANG,
    "math": {**_MATH, **{name: Literal(getattr(math, name)) for name in ("pi", "e", "tau", "inf", "nan")}},
    "typing": {**_builtins("TypeVar", "Final", "TypeAlias"), "Tuple": Builtin("tuple")},
    f"{LIBRARY}.intrinsics": _INTRINSICS,
}
EVERYTHING = [*LANG, *(f"math.{name}" for name in MODULES["math"])]
