"""A parsed file, and positions in it."""

import ast
import re
import warnings
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path

from msimd_build.compiler.frontend import limits
from msimd_build.errors import Location, Problem, UserError, error
from msimd_build.project.redirection import read_source

Node = ast.expr | ast.stmt | ast.arg | ast.alias | ast.keyword

# Comments and strings are matched so that what is inside them is not.
_PUNCTUATION = re.compile(
    r"""(?P<opens>[(\[{])|(?P<closes>[)\]}])|,|#[^\n]*|(?P<quote>'''|"{3}|['"])(?:\\.|(?!(?P=quote)).)*+(?P=quote)?""",
    re.DOTALL,
)
_TOO_DEEP = f"the code nests more than {limits.NESTING} levels deep", "give parts of it names of their own"


class SourceFile:
    refusals: Mapping[str, Problem] = {}  # names that no kernel can use, for a reason that is not in the text

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[str] = []
        if path.stat().st_size > limits.SOURCE_BYTES:
            raise self._error(f"the module is over {limits.SOURCE_BYTES:,} bytes", "split it into several modules")
        try:
            text = decode_source(read_source(path))
            self.lines = text.split("\n")
            if oversized := _oversized_bracket(text):
                raise limits.tuple_too_large(Location(str(path), *oversized, self._line(oversized[0])))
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
            raise self._error(*_TOO_DEEP) from None
        self._check_nesting(self.tree)

    def _check_nesting(self, tree: ast.AST) -> None:
        level = [tree]
        for _ in range(limits.NESTING):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if deep := [node for node in level if isinstance(node, ast.expr | ast.stmt)]:
            raise error(*_TOO_DEEP, self.location(deep[0]))

    def location(self, node: Node) -> Location:
        text = self._line(node.lineno)
        column = len(text.encode()[: node.col_offset].decode(errors="ignore")) + 1
        return Location(str(self.path), node.lineno, column, text)

    def _line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def _error(self, cause: str, remedy: str, line: int = 1, column: int = 1) -> UserError:
        return error(cause, remedy, Location(str(self.path), line, max(column, 1), self._line(line)))


def _oversized_bracket(text: str) -> tuple[int, int] | None:
    """The line and column of a bracket with too many items. Python's parser would take a kilobyte for each."""
    if text.count(",") <= limits.TUPLE_ITEMS:
        return None
    depth = start = items = 0
    for token in _PUNCTUATION.finditer(text):
        if token["opens"]:
            start, items = (start, items) if depth else (token.start(), 0)
            depth += 1
        depth -= bool(token["closes"])
        items += token[0] == "," and depth > 0
        if items > limits.TUPLE_ITEMS:
            return text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    return None


def spelling(node: ast.AST) -> str:
    """The code, short enough to quote in a message."""
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 60 else text[:57] + "..."
