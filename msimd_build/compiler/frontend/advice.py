"""What to write in place of the Python that kernels do not have."""

import ast
import builtins
from collections.abc import Iterable

from msimd_build.errors import UserError, error, nearest

_LISTS = "use a tuple for constants, or make an array with `zeros(n, f32)` and fill it in a loop"
_ELSEWHERE = "do this in ordinary Python, in the code that calls the kernel"
_CONSTRUCTS: dict[tuple[type[ast.AST], ...], tuple[str, str]] = {
    (ast.List,): ("lists", _LISTS),
    (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp): ("comprehensions", "write a `for` loop"),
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
    ("zeros_like",): "write `zeros(a.shape, a.dtype)`, with `zeros` from msimd_build.lang",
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
    ("isinstance", "type"): "compare `a.dtype` with a type, as in `if a.dtype == f32`",
}


def unsupported(node: ast.AST) -> UserError:
    found = next((advice for kinds, advice in _CONSTRUCTS.items() if isinstance(node, kinds)), None)
    what, remedy = found or ("this construct", _ELSEWHERE)
    return error(f"kernels do not have {what}", remedy)


def instead_of(name: str, available: Iterable[str]) -> str:
    """What to write for a function of Python's, NumPy's or Numba's. `available` is what could have been meant."""
    available = list(available)
    spelt = name.replace("arc", "a", 1) if name.startswith("arc") else name
    if f"math.{spelt}" in available:
        return f"import math, and use `math.{spelt}` on one number at a time"
    for prefix, letter in (("float", "f"), ("int", "i"), ("uint", "u")):
        if name.startswith(prefix) and name[len(prefix) :].isdigit():
            return f"use `{letter}{name[len(prefix) :]}` from msimd_build.lang"
    if remedy := next((remedy for names, remedy in _FUNCTIONS.items() if name in names), None):
        return remedy
    return f"did you mean `{close}`?" if (close := nearest(name, available)) else ""


def undefined(name: str, in_scope: Iterable[str], ours: Iterable[str]) -> UserError:
    ours = list(ours)
    if hasattr(builtins, name):
        return error(f"kernels do not have `{name}`", instead_of(name, []) or _ELSEWHERE)
    if name in ("np", "numpy"):
        return numpy("")
    if name == "math" or name in ours:
        line = "import math" if name == "math" else f"from msimd_build.lang import {name}"
        return error(f"'{name}' is not defined", f"add `{line}`")
    return error(f"'{name}' is not defined", instead_of(name, [*in_scope, *ours]))


def numpy(name: str, available: Iterable[str] = ()) -> UserError:
    remedy = instead_of(name, available) or "loop over the elements, with the functions of `math` and msimd_build.lang"
    return error(f"kernels cannot use {f'numpy.{name}' if name else 'NumPy'}", remedy)
