"""Decides whether a function's bytecode came from a text."""

import __future__

import ast
import dis
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

from msimd_build.on_demand.scripts.definitions import nested_code

_WITH_OPERAND = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hasfree}


def compiles_to(source: str, node: ast.FunctionDef, running: CodeType) -> bool:
    flags = running.co_flags & __future__.annotations.compiler_flag
    compiled = _code_objects(source, flags).get((running.co_name, running.co_firstlineno))
    return compiled is not None and (compiled == running or _is_same_but_for_additions(compiled, running, node))


@lru_cache(maxsize=8)
def _code_objects(source: str, flags: int) -> dict[tuple[str, int], CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = compile(source, "", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return {}
    return {(code.co_name, code.co_firstlineno): code for code in nested_code(module)}


def _is_same_but_for_additions(compiled: CodeType, running: CodeType, node: ast.FunctionDef) -> bool:
    """Import hooks rewrite asserts and add checks, and a .pyc may be from another bugfix release of Python.

    So each line of the text must do in the running code all that it says, in order. What hooks add takes the place of
    a node that is there, so code that ends where no node does has been deleted from the text.
    """
    nodes = [each for each in ast.walk(node) if isinstance(each, ast.stmt | ast.expr)]
    asserts = (range(each.lineno, (each.end_lineno or 0) + 1) for each in nodes if isinstance(each, ast.Assert))
    rewritten = {line for lines in asserts for line in lines}
    found = _operations_by_line(running)
    for line, operations in _operations_by_line(compiled).items():
        remaining = iter(found.get(line, ()))
        if line not in rewritten and not (line in found and all(each in remaining for each in operations)):
            return False
    return _ends(running) <= _ends(compiled) | {(each.end_lineno, each.end_col_offset) for each in nodes}


def _operations_by_line(code: CodeType) -> dict[int, list[str]]:
    """Python copies some instructions, such as a loop's test, and each counts once."""
    lines: dict[int, list[str]] = {}
    for positions, operations in dict.fromkeys((each.positions, (*_operations(each),)) for each in dis.Bytecode(code)):
        if positions and positions.lineno:
            lines.setdefault(positions.lineno, []).extend(operations)
    return lines


def _operations(instruction: dis.Instruction) -> Iterator[str]:
    """Its operator, names or constant: the parts that do not depend on the code around it."""
    name, operand = instruction.opname, instruction.argval
    if name.endswith("_OP") or name.startswith("UNARY"):
        yield f"{name} {operand}"
    elif instruction.opcode in dis.haslocal and isinstance(operand, tuple):  # two instructions in one
        yield from map(repr, operand)
    elif (instruction.opcode in _WITH_OPERAND or name == "LOAD_SMALL_INT") and not isinstance(operand, CodeType | None):
        yield repr(operand)


def _ends(code: CodeType) -> set[tuple[int | None, int | None]]:
    return {(line, column) for _, line, _, column in code.co_positions() if column}
