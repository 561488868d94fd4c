"""A parsed file, and positions in it."""

import ast
import warnings
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path

from msimd_build.compiler.frontend import limits
from msimd_build.errors import Location, UserError, error

Node = ast.expr | ast.stmt | ast.arg | ast.alias | ast.keyword


class SourceFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[str] = []
        if path.stat().st_size > limits.SOURCE_BYTES:
            raise self._error(f"the module is over {limits.SOURCE_BYTES:,} bytes", "split it into several modules")
        too_deep = f"the code nests more than {limits.NESTING} levels deep", "give parts of it names of their own"
        try:
            text = decode_source(path.read_bytes())
            self.lines = text.split("\n")
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(text)
        except SyntaxError as problem:
            remedy = "" if problem.lineno else "save the file as UTF-8"
            raise self._error(problem.msg, remedy, problem.lineno or 1, problem.offset or 1) from None
        except UnicodeDecodeError as problem:
            line = problem.object.count(b"\n", 0, problem.start) + 1
            raise self._error(f"the file is not {problem.encoding} text", "save it as UTF-8", line) from None
        except ValueError as problem:
            raise self._error(str(problem), "save the file as UTF-8") from None
        except (RecursionError, MemoryError):
            raise self._error(*too_deep) from None
        level: list[ast.AST] = [self.tree]
        for _ in range(limits.NESTING):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if deep := [node for node in level if isinstance(node, ast.expr | ast.stmt)]:
            raise error(*too_deep, self.location(deep[0]))

    def location(self, node: Node) -> Location:
        text = self._line(node.lineno)
        column = len(text.encode()[: node.col_offset].decode(errors="ignore")) + 1
        return Location(str(self.path), node.lineno, column, text)

    def _line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def _error(self, cause: str, remedy: str, line: int = 1, column: int = 1) -> UserError:
        return error(cause, remedy, Location(str(self.path), line, max(column, 1), self._line(line)))


def assigned_names(statements: Iterable[ast.AST]) -> list[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    names = (node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(names))


def spelling(node: ast.AST) -> str:
    """The code, short enough to quote in a message."""
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 60 else text[:57] + "..."
