"""What to write in place of the Python that kernels do not have."""

import ast
import builtins
from collections.abc import Iterable

from msimd_build.compiler.frontend.source import spelling
from msimd_build.errors import Problem, UserError, error, nearest

_LISTS = "use a tuple for constants, or make an array with `zeros(n, f32)` and fill it in a loop"
_ELSEWHERE = "do this in ordinary Python, in the code that calls the kernel"
_NO_UNIONS = "a parameter has one type, or a TypeVar's; for an optional array, pass an empty one"
_CONSTRUCTS: dict[tuple[type[ast.AST], ...], tuple[str, str]] = {
    (ast.List,): ("lists", _LISTS),
    (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp): (
        "comprehensions",
        "fill an array in a `for` loop, or write a table's numbers out",
    ),
    (ast.Dict, ast.Set): ("dicts or sets", "use an array, indexed by the key"),
    (ast.Lambda,): ("lambdas", "define a `@helper` function at the top of the module"),
    (ast.FunctionDef,): ("nested functions", "define a `@helper` function at the top of the module"),
    (ast.JoinedStr,): ("f-strings", "use a plain string, with the values left out"),
    (ast.NamedExpr,): ("`:=`", "assign in a statement of its own"),
    (ast.Starred,): ("`*` unpacking", "name each item"),
    (ast.Yield, ast.YieldFrom): ("generators", "store the results in an array"),
    (ast.Try, ast.TryStar): ("`try`", "test the condition with `if`, or catch the exception in the caller"),
    (ast.Match,): ("`match`", "use `if` and `elif`"),
    (ast.Global, ast.Nonlocal): ("global variables", "pass the value as an argument, and return the new one"),
    (ast.Import, ast.ImportFrom): ("imports inside functions", "move it to the top of the module"),
    (ast.Delete,): ("`del`", "leave it out"),
    (ast.With,): ("`with`", _ELSEWHERE),
    (ast.ClassDef,): ("classes", _ELSEWHERE),
    (ast.Slice,): ("slices outside a subscript", ""),
}
_REDUCE = "reduce in a loop, as in `for i in foreach(len(x)): total += x[i]`"
_FUNCTIONS = {
    ("sum", "mean", "dot", "prod", "std", "var", "cumsum", "norm"): _REDUCE,
    ("max", "min", "amax", "amin"): "reduce in a loop, as in `for i in foreach(len(x)): top = max(top, x[i])`",
    ("argmin", "argmax"): "in a `foreach`, write `if x[i] < best: best = x[i]; where = i`",
    ("any", "all"): "reduce in a loop, as in `for i in foreach(len(x)): found |= x[i] > 0`",
    ("where",): "write `a if condition else b`",
    ("clip",): "write `min(max(x, low), high)`",
    ("minimum", "maximum", "abs", "absolute", "round", "rint"): "use Python's `min`, `max`, `abs` or `round`",
    ("zeros", "empty", "empty_like"): "import `zeros`, `empty` or `empty_like` from msimd_build.lang",
    ("zeros_like",): "write `b = empty_like(a)`, then `b[:] = 0`",
    ("ones", "ones_like", "full", "full_like"): "write `a = empty(n, f32)`, then `a[:] = value`",
    ("copy",): "write `b = empty_like(a)`, then `b[:] = a`",
    ("array", "asarray"): _LISTS,
    ("prange",): "use `parallel` for threads, or `foreach` for SIMD lanes",
    ("power", "square"): "use `**`",
    ("radians", "deg2rad"): "multiply by `math.pi / 180`",
    ("degrees", "rad2deg"): "multiply by `180 / math.pi`",
    ("fmod",): "write `math.copysign(abs(x) % abs(y), x)`",
    ("sign",): "write `(x > 0) - (x < 0)`",
    ("bit_count", "bit_length"): "use `popcount` or `clz` from msimd_build.lang",
    ("fill",): "write `a[:] = value`",
    ("T", "transpose"): "swap the indices",
    ("reshape", "ravel", "flatten", "flat"): "reshape it in the caller, or declare it `ArrayND`, which is indexed flat",
    ("sort", "sorted", "argsort", "unique"): _ELSEWHERE,
    ("random",): "pass in an array of random numbers, or hash the loop's index with a seed",
    ("arange", "linspace"): "compute each value from the loop's index",
    ("print",): "return the value, or store it in an array, and print it in the caller",
    ("list", "tuple", "append"): _LISTS,
    ("astype",): "convert one element at a time, as in `f32(x[i])`",
    ("f16", "float16", "bfloat16"): "there are no half floats: convert to float32 in the caller",
    ("complex", "complex64", "complex128"): "keep the real and imaginary parts in two variables",
    ("Optional", "Union"): _NO_UNIONS,
    ("isinstance", "type"): "compare `a.dtype` with a type, as in `if a.dtype == f32`",
}
_MODULES = {
    "numpy": "kernels take NumPy's arrays without it; import `f32`, `zeros` and the like from msimd_build.lang",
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
    spelt = name.replace("arc", "a", 1) if name.startswith("arc") else name
    if f"math.{spelt}" in available:
        return f"import math, and use `math.{spelt}`"
    if remedy := next((remedy for names, remedy in _FUNCTIONS.items() if name in names), None):
        return remedy
    for prefix, letter in (("float", "f"), ("int", "i"), ("uint", "u")):
        if name.startswith(prefix) and name[len(prefix) :].isdigit():
            return f"use `{letter}{name[len(prefix) :]}` from msimd_build.lang"
    return f"did you mean `{close}`?" if (close := nearest(name, available)) else ""


def undefined(name: str, in_scope: Iterable[str], ours: Iterable[str]) -> UserError:
    ours = list(ours)
    if hasattr(builtins, name):
        return error(f"kernels do not have `{name}`", instead_of(name, []) or _ELSEWHERE)
    if name in ("np", "numpy"):
        return numpy("")
    if name == "math" or name in ours:
        line = "import math" if name == "math" else f"from msimd_build.lang import {name}"
        return Undefined(Problem(f"'{name}' is not defined", f"add `{line}`"))
    return Undefined(Problem(f"'{name}' is not defined", instead_of(name, [*in_scope, *ours])))


def no_type(annotation: ast.expr) -> UserError:
    remedy = (
        _NO_UNIONS if isinstance(annotation, ast.BinOp) else "write `f32`, `Array[f32]`, `Array2D[f32]` or the like"
    )
    return error(f"`{spelling(annotation)}` is not a type of the kernel language", remedy)


def foreign(module: str) -> UserError:
    remedy = _MODULES.get(module.partition(".")[0]) or (
        "it can import math, typing, msimd_build.lang and the package's other kernel modules; "
        "move the code that needs more to an ordinary module"
    )
    return error(f"a kernel module cannot import {module or 'from outside its package'}", remedy)


def numpy(name: str, available: Iterable[str] = ()) -> UserError:
    remedy = instead_of(name, available) or "loop over the elements, with the functions of `math` and msimd_build.lang"
    return error(f"kernels cannot use {f'numpy.{name}' if name else 'NumPy'}", remedy)
