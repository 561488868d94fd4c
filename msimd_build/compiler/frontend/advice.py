"""What to write in place of the Python that kernels do not have."""

import ast
import builtins
from collections.abc import Iterable

from msimd_build.compiler.frontend.operands import Message, Operand, Text
from msimd_build.compiler.frontend.source import spelling
from msimd_build.errors import Problem, UserError, error, nearest

_ELSEWHERE = "do this in ordinary Python, in the code that calls the kernel"
_SETS = "mark the members in an array of bools, or use `np.unique`; `x in (1, 2)` searches a tuple"
_STRINGS = "a kernel's strings are constants; for text as data, pass `np.frombuffer(text.encode(), np.uint8)`"
_CONSTRUCTS: dict[tuple[type[ast.AST], ...], tuple[str, str]] = {
    (ast.Dict, ast.DictComp): (
        "dicts",
        "index an array by the key, or keep sorted keys and use `np.searchsorted`; for named fields, use a NamedTuple",
    ),
    (ast.Set, ast.SetComp): ("sets", _SETS),
    (ast.Starred,): ("`*` in this place", "write `(*items,)`"),
    (ast.Yield, ast.YieldFrom): ("generator functions", "append the items to a list, and return that"),
    (ast.Try, ast.TryStar): ("`try`", "test the condition with `if`, or catch the exception in the caller"),
    (ast.Match,): ("`match`", "use `if` and `elif`"),
    (ast.Global,): ("global variables", "pass the value as an argument, and return the new one"),
    (ast.Nonlocal,): ("`nonlocal`", "return the new value, or keep it in a list or an array of one element"),
    (ast.Import, ast.ImportFrom): ("imports inside functions", "move it to the top of the module"),
    (ast.With,): ("`with`", _ELSEWHERE),
    (ast.ClassDef,): ("classes", "put the fields in a NamedTuple, and pass that to functions"),
}
_FUNCTIONS = {
    ("prange",): "use `parallel` for threads, or `foreach` for SIMD lanes",
    ("bit_count", "bit_length"): "use `popcount` or `clz` from msimd_build.lang",
    ("dict", "Dict"): _CONSTRUCTS[ast.Dict, ast.DictComp][1],
    ("set", "frozenset"): _SETS,
    ("ord", "chr", "bytes", "bytearray"): _STRINGS,
    ("iter", "next"): "loop over the items with `for`, or keep an index",
    ("einsum", "tensordot"): "write it with `@`, `*` and `np.sum`, or as loops",
    ("vectorize", "apply_along_axis"): "call the function in a loop",
    ("strides", "flags", "data", "ctypes", "base"): "a kernel works with any layout, and does not see it",
    ("random",): "pass in an array of random numbers, or hash the loop's index with a seed",
    ("type",): "use `isinstance`, or compare `a.dtype` with a type, as in `if a.dtype == f32`",
}
_TYPES = {
    "str": 'list the strings that it may be, as in `Literal["linear", "cubic"]`',
    "NDArray": "say its rank too: `Array[np.float64]`, `Array2D[np.float64]`, or a union of such types",
    Ellipsis: "a tuple's length is part of its type: write `tuple[int, int] | tuple[int, int, int]` or the like",
}
_IMPORTS = {
    "math": "import math",
    "cmath": "import cmath",
    "heapq": "import heapq",
    "numpy": "import numpy",
    "np": "import numpy as np",
}
_MODULES = {
    "numba": "from msimd_build.lang, use `@kernel` for `@njit`, and `parallel` or `foreach` for `prange`",
}


class Undefined(UserError):
    """A name that was never imported or assigned."""


def unsupported(node: ast.AST) -> UserError:
    found = next((advice for kinds, advice in _CONSTRUCTS.items() if isinstance(node, kinds)), None)
    what, remedy = found or ("this construct", _ELSEWHERE)
    return error(f"kernels do not have {what}", remedy)


def instead_of(name: str, available: Iterable[str]) -> str:
    """What to write for a function of Python's, NumPy's or Numba's. `available` is what could have been meant."""
    available = list(available)
    if f"math.{name}" in available:
        return f"import math, and use `math.{name}`"
    if remedy := next((remedy for names, remedy in _FUNCTIONS.items() if name in names), None):
        return remedy
    for prefix, letter in (("float", "f"), ("int", "i"), ("uint", "u")):
        if name.startswith(prefix) and name[len(prefix) :].isdigit():
            return f"use `{letter}{name[len(prefix) :]}` from msimd_build.lang"
    # A name with another beginning is seldom a slip, and more often a function that kernels lack.
    alike = (each for each in available if each[:2].lower() == name[:2].lower() or sorted(each) == sorted(name))
    return f"did you mean `{close}`?" if (close := nearest(name, alike)) else ""


def instead_of_member(owner: Operand, name: str, available: Iterable[str]) -> str:
    return _STRINGS if isinstance(owner, Text | Message) else instead_of(name, available)


def undefined(name: str, in_scope: Iterable[str], ours: Iterable[str]) -> UserError:
    ours = list(ours)
    if hasattr(builtins, name):
        return error(f"kernels do not have `{name}`", instead_of(name, []) or _ELSEWHERE)
    if name in _IMPORTS or name in ours:
        line = _IMPORTS.get(name, f"from msimd_build.lang import {name}")
        return Undefined(Problem(f"'{name}' is not defined", f"add `{line}`"))
    return Undefined(Problem(f"'{name}' is not defined", instead_of(name, [*in_scope, *ours])))


def no_type(annotation: ast.expr) -> UserError:
    words = {getattr(node, "id", getattr(node, "attr", getattr(node, "value", None))) for node in ast.walk(annotation)}
    remedy = next((remedy for word, remedy in _TYPES.items() if word in words), None)
    cause = f"`{spelling(annotation)}` is not a type of the kernel language"
    return error(cause, remedy or "write `f32`, `Array[f32]`, `Array2D[f32]` or the like")


def foreign(module: str, name: str) -> UserError:
    remedy = _MODULES.get(module.partition(".")[0]) or (
        "they can use math, heapq, numpy, msimd_build.lang and the package's own modules; pass a value as an argument"
    )
    return error(f"kernels cannot use {module}.{name}", remedy)


def numpy(name: str, available: Iterable[str] = ()) -> UserError:
    remedy = instead_of(name.rpartition(".")[2], available)
    return error(
        f"kernels cannot use numpy.{name}",
        remedy or "write it as a loop, or call it in ordinary Python and pass the result",
    )
