"""The forms of one kernel module's text. Each keeps the original's line numbers."""

import ast
import re
from collections.abc import Collection

from benchmarks.workspace import KERNELS

SUITE = (KERNELS / "suite.py").read_text(encoding="utf-8")
NESTS = (KERNELS / "nests.py").read_text(encoding="utf-8")
THREADED = (KERNELS / "threaded.py").read_text(encoding="utf-8")


def only(source: str, kernels: Collection[str]) -> str:
    lines = source.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name not in kernels:
            decorator = node.decorator_list[0]
            if ast.unparse(decorator) == "kernel":
                span = slice(decorator.lineno - 1, node.end_lineno)
                lines[span] = [""] * len(lines[span])
    return "\n".join(lines)


def with_fastmath(source: str) -> str:
    return re.sub(r"^@kernel$", "@kernel(fastmath=True)", source, flags=re.MULTILINE)


def without_threads(source: str) -> str:
    return source.replace(" in parallel(", " in range(")


def for_numba(source: str) -> str:
    return source.replace("from msimd_build.lang import", "from benchmarks.numba_lang import")
