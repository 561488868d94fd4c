"""What a kernel module is: a file that imports the language at its top level.

It is pure if an extension can take its place, and mixed if it also holds code for Python to run. Cached imports come
through here, so this file imports little.
"""

import ast
import os
import warnings
from collections.abc import Iterator
from functools import lru_cache

from msimd_build.project.redirection import LANGUAGE as LANGUAGE
from msimd_build.project.redirection import read_source
from msimd_build.project.source_tree import SourceTree, absolute_name

ENTRY_DECORATORS = ("kernel", "extern", "ufunc")  # those whose functions Python calls as compiled code

_PURE_LIBRARIES = ("__future__", "math", "typing", "msimd_build", LANGUAGE)
_LIBRARIES = (*_PURE_LIBRARIES, "cmath", "collections", "heapq", "numpy", "numpy.linalg")
_PURE_BUILTINS = ("abs", "bool", "divmod", "float", "int", "len", "max", "min", "pow", "round")
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice, ast.Attribute)
_MOST_COMMAS = 100_000  # Python's parser takes a kilobyte for each item of a table


def imports_language(source: bytes) -> bool:
    unpadded = source.replace(b"\0", b"")  # UTF-16 must reach the compiler, which says what is wrong with it
    if b"msimd_build" not in unpadded:
        return False
    if (statements := parsed(source)) is not None:
        return any(f"{name}.".startswith(f"{LANGUAGE}.") for name in _origins(statements).values())
    import re

    return bool(re.search(rb"(?m)^\W*(from|import)\W+msimd_build\b", unpadded))


def has_kernels(source: bytes) -> bool:
    """Whether it is a kernel module that Python could not use unbuilt, unlike one that has only helpers."""
    statements = (parsed(source) or []) if imports_language(source) else []
    return any(is_entry(each, statements) for each in statements if isinstance(each, ast.FunctionDef))


def is_entry(function: ast.FunctionDef, module: list[ast.stmt]) -> bool:
    return bool(function.decorator_list) and _decorator(function, _origins(module)) in ENTRY_DECORATORS


def is_test(name: str) -> bool:
    """Its kernels are those of a script, even if it ships in a package, unless it is a pure module."""
    *packages, stem = name.split(".")
    return "tests" in packages or stem.startswith("test_") or stem == "conftest"


def is_pure(name: str, path: str | os.PathLike[str]) -> bool:
    """Whether running it, and the modules that it imports, would only declare things."""
    tree, found = SourceTree(name, path), [(name, os.fspath(path))]
    for importer, file in found:
        statements = parsed(read_source(file))
        if (
            statements is None
            or importer.endswith((".__init__", ".__main__"))
            or not holds_only_declarations(statements)
        ):
            return False
        for module in _imported_modules(importer, statements, tree):
            if module not in _LIBRARIES and not tree.has(module):
                return False
            if module not in _LIBRARIES and (other := tree.find(module)) and other not in found:
                found.append(other)
    return True


def holds_only_declarations(statements: list[ast.stmt]) -> bool:
    """Imports, decorated functions, and constants that call nothing of the author's. The compiler judges the rest."""
    origins = _origins(statements)
    return all(_is_declaration(each, origins) for each in statements)


@lru_cache(maxsize=64)
def parsed(source: bytes) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body if source.count(b",") <= _MOST_COMMAS else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _is_declaration(statement: ast.stmt, origins: dict[str, str]) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())) | ast.Import() | ast.ImportFrom() | ast.Pass():
            return True
        case ast.FunctionDef():
            outer = (getattr(getattr(each, "func", None), "attr", None) for each in statement.decorator_list[:-1])
            return _decorator(statement, origins) in (*ENTRY_DECORATORS, "helper") and set(outer) <= {"when"}
        case ast.Assign([ast.Name("__all__")]) | ast.AnnAssign(ast.Name("__all__"), _, ast.expr()):
            return True
        case ast.Assign(targets, value):
            names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.expr))
            return all(isinstance(each, ast.Name | ast.Tuple) for each in names) and _is_plain(value, origins)
        case ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            return _is_plain(value, origins)
    return False


def _is_plain(value: ast.expr, origins: dict[str, str]) -> bool:
    """Whether it makes only numbers, tuples and types, which an extension holds or Python does not miss."""
    for node in ast.walk(value):
        match node:
            case ast.Call(function):
                root = _root(function)
                origin = origins.get(root) or (LANGUAGE if "*" in origins else "")
                if root not in _PURE_BUILTINS and origin.partition(".")[0] not in _PURE_LIBRARIES:
                    return False
            case ast.Name(name):
                if name.startswith("__") or origins.get(name, "").partition(".")[0] == "numpy":
                    return False
            case ast.expr() if not isinstance(node, (ast.Constant, ast.Tuple, *_OPERATIONS)):
                return False
    return True


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _decorator(function: ast.FunctionDef, origins: dict[str, str]) -> str | None:
    """The name of the innermost one, whatever it was imported as."""
    match function.decorator_list:
        case [*_, ast.Name(name) | ast.Call(ast.Name(name))]:
            return origins.get(name, name).rpartition(".")[2]
        case [*_, ast.Attribute(_, name) | ast.Call(ast.Attribute(_, name))]:
            return name
    return None


def _origins(statements: list[ast.stmt]) -> dict[str, str]:
    """The dotted name that each imported name comes from. Only the language's `*` is listed."""
    origins: dict[str, str] = {}
    for statement in statements:
        match statement:
            case ast.Try(guarded):
                origins |= _origins(guarded)
            case ast.Import(aliases):
                origins |= {alias.asname or alias.name: alias.name for alias in aliases}
            case ast.ImportFrom(module, aliases, level):
                listed = (alias for alias in aliases if alias.name != "*" or module == LANGUAGE)
                origins |= {alias.asname or alias.name: f"{'.' * level}{module}.{alias.name}" for alias in listed}
    return origins | {"msimd_build": LANGUAGE} if LANGUAGE in origins else origins


def _imported_modules(importer: str, statements: list[ast.stmt], tree: SourceTree) -> Iterator[str]:
    for statement in statements:
        match statement:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(written, aliases, level):
                module = absolute_name(importer, written, level)
                yield from (inner if tree.has(inner := f"{module}.{alias.name}") else module for alias in aliases)
