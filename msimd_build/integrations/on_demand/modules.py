"""Puts compiled functions into a kernel module while Python runs its source."""

import ast
import warnings
from functools import lru_cache
from types import FunctionType

from msimd_build.integrations.on_demand import lookup

_DECORATORS = ("kernel", "extern", "helper")


def compiled_if_last(function: FunctionType) -> object | None:
    """Called as each kernel is defined. At a kernel module's last, it replaces all the others and returns that one.

    It could not be sooner, since `@name.when(...)` needs `name` to be as the decorator left it.
    """
    namespace, code = function.__globals__, function.__code__
    spec = namespace.get("__spec__")
    if not spec or spec.name != namespace["__name__"] or spec.origin != code.co_filename:
        return None  # It is being run, not imported.
    if spec.submodule_search_locations is not None or not all(map(str.isidentifier, spec.name.split("."))):
        return None
    try:
        with open(code.co_filename, "rb") as file:
            if _line_of_last_kernel(file.read()) != code.co_firstlineno:
                return None
    except (OSError, SyntaxError):
        return None
    with lookup.importing(spec.name):
        compiled = vars(lookup.module(lookup.Request.of_file(spec.name, spec.origin)))
    own = {name: value for name, value in compiled.items() if name.startswith("__msimd") or not name.startswith("__")}
    namespace.update(own)
    return own.get(function.__name__)


@lru_cache(maxsize=8)
def _line_of_last_kernel(text: bytes) -> int | None:
    """None if the file holds ordinary code too, as a script or a test does."""
    with warnings.catch_warnings(action="ignore"):
        statements = ast.parse(text).body
    aliases = {
        alias.asname: alias.name for each in statements if isinstance(each, ast.ImportFrom) for alias in each.names
    }
    last = None
    for statement in statements:
        match statement:
            case ast.FunctionDef(decorator_list=[*_, innermost]):
                callee = ast.unparse(innermost.func if isinstance(innermost, ast.Call) else innermost)
                kind = aliases.get(callee, callee.rpartition(".")[2])
                if kind not in _DECORATORS:
                    return None
                last = last if kind == "helper" else statement.decorator_list[0].lineno
            case ast.Import() | ast.ImportFrom() | ast.Assign() | ast.AnnAssign() | ast.Expr(ast.Constant()):
                pass
            case _:
                return None
    return last
