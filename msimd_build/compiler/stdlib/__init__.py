"""The functions that are written in the kernel language. The compiler reads these modules, and never imports them.

A module offers the names in its `__all__`, and there is nothing more to register.

The modules at the top are the maths library. A name that Python's `math` has too is `math.name` in kernels. A call uses
the first that is defined of `name_f32_fast` (under fastmath), `name_f32` and `name`, and likewise for f64. Only in a
`_fast` form does the compiler contract `a * b + c`, and it never reassociates.

The functions in the folders are generic. `HOMES` says where an author finds them, less any `_` at the end of the name.
Each is expanded where it is called, so it may recurse over a tuple, and an `if` on a constant compiles only one arm.
Its indices are not checked, and its mistakes and exceptions are reported at the author's call. Annotations count only
when it is called by its public name: see `frontend/builtins/library.py`.
"""

import ast
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

# By module, or else by folder.
HOMES = {
    "numpy": "numpy",
    "numpy.linalg": "numpy.linalg",
    "numpy.spectra": "numpy.linalg",
    "numpy.methods": "method",
    "numpy.ufunc_methods": "ufunc method",
    "python": "python",
    "python.complexes": "cmath",
    "python.heaps": "heapq",
    "python.lists": "list method",
    "python.maths": "math",
}
UFUNCS = "numpy.ufuncs"  # whose functions are written for numbers, and mapped over arrays
# Their functions get an `ArrayLike` of 16-bit floats as f32, and only their results are rounded.
WIDEN_HALVES = ("counting", "linalg", "products", "reductions", "sorting", "statistics")


class Export(NamedTuple):
    module: str
    arity: int


@cache
def exports() -> dict[str, Export]:
    found = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        body = ast.parse(path.read_bytes()).body
        arities = {node.name: len(node.args.args) for node in body if isinstance(node, ast.FunctionDef)}
        for node in body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                for name in ast.literal_eval(node.value):
                    found[name] = Export(path.stem, arities.get(name) or arities[f"{name}_f64"])
    return found


@cache
def generic_functions() -> list[tuple[str, str]]:
    """The module and name of each. Parsing them all would slow every build, and most use few or none."""
    return [
        (f"{path.parent.name}.{path.stem}", name)
        for path in sorted(Path(__file__).parent.glob("*/*.py"))
        for listed in re.findall(r"^__all__ = \[(.*?)\]", path.read_text("utf-8"), re.DOTALL | re.MULTILINE)
        for name in re.findall(r"\w+", listed)
    ]
