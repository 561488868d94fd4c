"""Finds a function's syntax tree, in a text that is checked to be the one that Python compiled it from."""

import ast
import warnings
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from types import FunctionType

from msimd_build.errors import Location, error
from msimd_build.on_demand.scripts.bytecode import compiles_to
from msimd_build.on_demand.scripts.definitions import Definition
from msimd_build.on_demand.scripts.source_texts import Text

Node = ast.expr | ast.stmt | ast.arg


@dataclass(frozen=True)
class Parsed:
    function: FunctionType
    definition: Definition
    lines: list[str]  # of the whole file or cell
    module: ast.Module
    node: ast.FunctionDef

    def location(self, node: Node) -> Location:
        """`ast` counts bytes, and we count characters."""
        text = self.lines[node.lineno - 1]
        column = len(text.encode()[: node.col_offset].decode(errors="ignore")) + 1
        return Location(self.definition.code.co_filename, node.lineno, column, text)


def parse(function: FunctionType, definition: Definition) -> Parsed:
    code = definition.code
    start = Location(code.co_filename, code.co_firstlineno, 1)
    if not code.co_name.isidentifier():
        raise error("a lambda cannot be a kernel or a helper", "write it with `def`", start)
    if hasattr(function, "__wrapped__"):
        raise error(
            f"{function.__name__}() is wrapped by another decorator, whose work a kernel would skip",
            f"put `@{definition.decorator or 'helper'}` directly on the function",
            start,
        )
    if not definition.texts:
        raise error(
            f"Python has not kept the source of {code.co_name}(), or its file is gone",
            "define it in a file, or in IPython or a notebook",
            start,
        )
    for text in definition.texts:
        if parsed := _matching(function, definition, text):
            return parsed
    raise error(
        f"the file has changed since Python compiled {code.co_name}() from it",
        "run the script again, or reload the module; if that does not help, save the file again to renew __pycache__",
        start,
    )


def parameters(node: ast.FunctionDef) -> list[ast.arg]:
    return [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]


@lru_cache(maxsize=32)
def syntax_tree(source: str) -> ast.Module:
    """Empty if it is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _matching(function: FunctionType, definition: Definition, text: Text) -> Parsed | None:
    code = definition.code
    try:
        source = text.content if isinstance(text.content, str) else decode_source(text.content)
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(syntax_tree(source)):
        if isinstance(node, ast.FunctionDef) and _start(node) == (code.co_name, code.co_firstlineno):
            break
    else:
        return None
    if isinstance(text.content, bytes) and not compiles_to(source, node, code):
        return None
    # A local variable's annotation leaves no trace in the bytecode, so an edit to it would go unseen.
    if text.is_newer_than_code and any(isinstance(each, ast.AnnAssign) for each in ast.walk(node)):
        return None
    return Parsed(function, definition, source.split("\n"), syntax_tree(source), node)


def _start(node: ast.FunctionDef) -> tuple[str, int]:
    return node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno
