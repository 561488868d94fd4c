"""The process of one turn: `python -m ...timer JOB RESULT`, which are JSON files. It imports little."""

import ast
import hashlib
import json
import linecache
import pickle
import sys
import timeit
import traceback
from pathlib import Path
from types import CodeType
from typing import Any, TypedDict

from msimd_build.tools.census import Loaded, loaded_modules

_SAMPLE_SECONDS = 0.0002  # short enough that, on a busy machine, some are not interrupted
_TURN_SECONDS = 0.1


class Job(TypedDict):
    setup: str
    statement: str
    number: int | None  # of executions in a sample


class Turn(TypedDict):
    seconds: float  # for one execution, in the fastest sample
    value: str | None  # a digest
    modules: list[Loaded]


def take_turn(job: Job) -> Turn:
    namespace: dict[str, Any] = {"__name__": "__bench__"}
    exec(_compiled(job["setup"], "<setup>"), namespace)
    value = _first_value(job["statement"], namespace)
    # timeit makes the statement the body of a function, where `x += 1` would not find the setup's x.
    names = [node.id for node in ast.walk(ast.parse(job["statement"])) if isinstance(node, ast.Name)]
    shared = [name for name in dict.fromkeys(names) if name in namespace]
    timer = timeit.Timer(job["statement"], f"global {', '.join(shared)}" if shared else "", globals=namespace)
    number = job["number"] or 1
    samples = [timer.timeit(number)]
    while not job["number"] and samples[0] < _SAMPLE_SECONDS:
        number *= 2
        samples = [timer.timeit(number)]
    while sum(samples) < _TURN_SECONDS and len(samples) < 1000:
        samples.append(timer.timeit(number))
    return Turn(seconds=min(samples) / number, value=value, modules=loaded_modules())


def _first_value(statement: str, namespace: dict[str, Any]) -> str | None:
    """That of its last expression. If that is None, as with `kernel(x, out)`, the arrays that it names stand for it."""
    _compiled(statement, "<statement>")
    tree = ast.parse(statement)
    names = sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<statement>", "exec"), namespace)
    expression = last.value if isinstance(last, ast.Expr) else ast.Constant(None, lineno=1, col_offset=0)
    value = eval(compile(ast.Expression(expression), "<statement>", "eval"), namespace)
    values = [value] if value is not None else [each for name in names if _is_array(each := namespace.get(name))]
    return hashlib.sha256(b"".join(map(_bytes_of, values))).hexdigest() if values else None


def _compiled(text: str, name: str) -> CodeType:
    """Its source is kept, for tracebacks and for kernels that are defined in it."""
    linecache.cache[name] = (len(text), None, f"{text}\n".splitlines(keepends=True), name)
    return compile(text, name, "exec")


def _is_array(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (TypeError, ValueError, BufferError):
        return False
    return True


def _bytes_of(value: object) -> bytes:
    if isinstance(value, memoryview):
        return value.tobytes()
    try:
        return pickle.dumps(value)
    except Exception:
        return ascii(value).encode()


def main(job: str, result: str) -> None:
    try:
        turn = take_turn(json.loads(Path(job).read_bytes()))
    except Exception as problem:
        report = traceback.TracebackException.from_exception(problem)
        report.stack[:] = [frame for frame in report.stack if frame.filename not in (__file__, timeit.__file__)]
        sys.exit("".join(report.format()))
    Path(result).write_text(json.dumps(turn))


if __name__ == "__main__":
    main(*sys.argv[1:])
