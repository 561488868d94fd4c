"""Notes the type that Numba gives each operation, by its place in the source."""

import functools
from collections import defaultdict
from collections.abc import Callable
from types import CodeType
from typing import Any

from numba.core import bytecode, ir, types

from msimd_build.tools.port.recorder import functions
from msimd_build.tools.port.recorder.numba_types import plain
from msimd_build.tools.port.recording import Operation, Span, Typing

_PLACE = "msimd_place"


def with_places(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps Numba's step from an instruction to its IR, whose locations have only lines."""

    def placing(interpreter: Any, instruction: Any, operands: Any) -> Any:
        function = interpreter.func_id.func
        if functions.is_wanted(function):
            spans, index = _spans(function.__code__, function.__code__.co_filename), instruction.offset
            interpreter.loc = ir.Loc(interpreter.loc.filename, interpreter.loc.line, interpreter.loc.col)
            setattr(interpreter.loc, _PLACE, (functions.home(function), spans[(index - bytecode._FIXED_OFFSET) // 2]))
        return dispatch(interpreter, instruction, operands)

    return placing


def typing_of(state: Any, was_seen: bool) -> Typing | None:
    """None for a function that is no concern of ours. `state` is that of Numba's compiler, after type inference."""
    function = state.func_id.func
    if functions.home(function).startswith("numba."):
        return None
    passed = (each.dispatcher for each in state.typemap.values() if isinstance(each, types.Dispatcher))
    callees = functions.callees_of(function) | functions.keys_of(passed)
    if not callees and not functions.is_wanted(function):
        return None
    operations: dict[Any, set[Operation]] = defaultdict(set)
    variables = defaultdict(set)
    for statement in (each for block in state.func_ir.blocks.values() for each in block.body):
        node = statement.value if isinstance(statement, ir.Assign) else statement
        place = getattr(getattr(node, "loc", None), _PLACE, None)
        if place and (operation := _operation(state, statement, node)):
            module, span = place
            operations[module, (0, 0, *span[2:]) if getattr(node, "op", "") == "call" else span].add(operation)
    for name, type in state.typemap.items():
        if name.partition(".")[0] in function.__code__.co_varnames and not name.startswith("arg."):
            variables[name.partition(".")[0]].add(plain(type))
    return Typing(
        functions.home(function) if functions.is_wanted(function) else function.__code__.co_filename,
        function.__code__.co_firstlineno,
        function.__code__.co_name,
        tuple(map(plain, state.args)),
        plain(state.return_type),
        {place: frozenset(each) for place, each in operations.items()},
        {name: frozenset(each) for name, each in variables.items()},
        callees,
        was_seen,
    )


def _operation(state: Any, statement: Any, node: Any) -> Operation | None:
    types_of = state.typemap
    if isinstance(node, ir.SetItem | ir.StaticSetItem):
        return Operation(plain(types_of[node.target.name]), (plain(types_of[node.value.name]),))
    match node.op if isinstance(node, ir.Expr) else None:
        case "binop" | "inplace_binop":
            operands = [node.lhs, node.rhs]
        case "unary":
            operands = [node.value]
        case "call":
            if getattr(types_of[node.func.name], "typing_key", None) is bool:  # Numba puts one round each condition.
                return None
            operands = [*node.args, *(value for _, value in node.kws)]
        case _:
            return None
    signature = state.calltypes.get(node)
    result = signature.return_type if signature else types_of[statement.target.name]
    return Operation(plain(result), tuple(plain(types_of[each.name]) for each in operands))


@functools.cache
def _spans(code: CodeType, file: str) -> list[Span]:
    """For each two bytes. Code objects from two files can be equal."""
    return [(a or 0, c or 0, b or 0, d or 0) for a, b, c, d in code.co_positions()]
