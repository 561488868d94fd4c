"""The names that Python, its library, NumPy and `msimd_build.lang` give to a kernel module."""

import math

from msimd_build.compiler.frontend import builtins
from msimd_build.compiler.frontend.dtypes import NUMPY_NAMES
from msimd_build.compiler.frontend.frame import LIBRARY
from msimd_build.compiler.frontend.operands import (
    ARRAY_RANKS,
    Builtin,
    ExceptionClass,
    Literal,
    Nothing,
    Operand,
    TypeName,
    strong,
)
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.statements import LoopKind
from msimd_build.compiler.ir.types import BOOL, C128, F64, I64, SCALARS

LOOP_KINDS: dict[str, LoopKind] = {kind: kind for kind in ("foreach", "parallel", "workgroup")}


def _names(home: builtins.Home, *special_forms: str) -> dict[str, Operand]:
    """The registered functions, and the names that the frontend knows by their place in the syntax."""
    names = [*(name for name, entry in builtins.REGISTRY.items() if entry.home == home), *special_forms]
    return {name.removeprefix(f"{home}."): Builtin(name) for name in names}


PYTHON: dict[str, Operand] = {
    **{
        name: TypeName(type, is_weak=True)
        for name, type in (("int", I64), ("float", F64), ("complex", C128), ("bool", BOOL))
    },
    **_names("python"),
}
LANG: dict[str, Operand] = {
    **{name: PYTHON.get(name) or TypeName(type) for name, type in SCALARS.items()},
    **_names("lang", "kernel", "ufunc", "helper", "extern", "foreach", "parallel", "workgroup", *ARRAY_RANKS),
}
MODULES: dict[str, dict[str, Operand]] = {
    "msimd_build.lang": LANG,
    "math": {**_names("math"), **{name: Literal(getattr(math, name)) for name in ("pi", "e", "tau", "inf", "nan")}},
    "cmath": {**_names("cmath"), **{name: Literal(getattr(math, name)) for name in ("pi", "e", "tau", "inf", "nan")}},
    "numpy": {
        **_names(
            "numpy", *(f"numpy.{name}" for name in ("ndarray", "integer", "floating", "complexfloating", "number"))
        ),
        **{name: TypeName(type) for name, type in NUMPY_NAMES.items()},
        **{name: Literal(getattr(math, name)) for name in ("pi", "e", "inf", "nan")},
        "euler_gamma": Literal(0.5772156649015329),
        "newaxis": Nothing(),
        "True_": strong(ops.TRUE),
        "False_": strong(ops.FALSE),
    },
    "numpy.linalg": {**_names("numpy.linalg"), "LinAlgError": ExceptionClass("LinAlgError")},
    "collections": _names("collections"),
    "heapq": _names("heapq"),
    "typing": {
        **{
            name: Builtin(name)
            for name in ("TypeVar", "Final", "TypeAlias", "Literal", "NamedTuple", "Optional", "Union", "Annotated")
        },
        "Tuple": Builtin("tuple"),
        "List": Builtin("list"),
    },
    f"{LIBRARY}.intrinsics": _names("intrinsics", "unlikely", "lane_by_lane"),
}
EVERYTHING = [*LANG, *(f"math.{name}" for name in MODULES["math"])]
