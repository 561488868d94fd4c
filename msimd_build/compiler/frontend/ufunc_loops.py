"""The entries that NumPy calls for a ufunc. Every operand is an array, whose first axis is the one that they loop over.

In a gufunc the core axes follow, or else one of length 1, so that a scalar operand may have any stride at no cost.
A light ufunc has that axis too, and a loop of its own for strided operands.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msimd_build.compiler import interface as api
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.frontend import arrays, calls, ufuncs, views
from msimd_build.compiler.frontend.boundary import Arguments
from msimd_build.compiler.frontend.frame import Frame, Nesting, Reported
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Definition,
    Nothing,
    Operand,
    Scalar,
    TypeName,
    View,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BF16, I64, Type
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, walk
from msimd_build.compiler.ir.walk import operands as operands_of
from msimd_build.errors import error

_Types = tuple[Operand, ...]
_FOR_ONE_LANE = (s.Pin, s.Let, s.Load, s.Check, s.If, s.Block, s.Jump, s.Loop, s.For, s.Call)


def loop(frame: Frame, types: _Types, arguments: Arguments) -> tuple[_Types, Operand]:
    assert frame.definition and frame.definition.ufunc
    ufunc = frame.definition.ufunc
    with frame.unit.collect() as trial:
        unused = _Operands(Arguments(frame), has_core=True).inputs(frame, types)
        results = _results(frame, Nesting(), [_argument(frame, *each) for each in zip(types, unused, strict=True)])
    in_lanes = not ufunc.is_general and all(map(_suits_one_lane, _statements(trial)))
    is_light = in_lanes and _is_light(trial)
    operands = _Operands(arguments, has_core=ufunc.is_general or is_light)
    given = operands.inputs(frame, types)
    given += [operands.add(f"result {position}", result.type, ()) for position, result in enumerate(results)]
    if not is_light:
        frame.emit(_loop(frame, types, given, in_lanes))
        return tuple(operands.types), Nothing()
    dense = [views.dense(each.element, each.pointer, each.shape) for each in given]
    strided = replace(_loop(frame, types, given, in_lanes=False), final=True)
    are_dense = ops.all_of(ops.eq(each.strides[0], 1) for each in given)
    frame.emit(s.If(are_dense, [_loop(frame, types, dense, in_lanes=True)], [strided]))
    return tuple(operands.types), Nothing()


def _loop(frame: Frame, types: _Types, operands: Sequence[View], in_lanes: bool) -> s.For:
    index = Temp(I64, "k")
    with frame.unit.collect() as body:
        arguments = [_argument(frame, type, view, index) for type, view in zip(types, operands, strict=False)]
        results = _results(frame, Nesting(lanes="foreach" if in_lanes else None), arguments)
        for view, result in zip(operands[len(types) :], results, strict=True):
            arrays.write(frame, _item(view, index), result)
    kind: s.LoopKind = "foreach" if in_lanes else "range"
    return s.For(index, ops.ZERO, operands[0].shape[0], body, kind=kind, width=frame.options.width, site=frame.site)


def _argument(frame: Frame, type: Operand, view: View, index: Value = ops.ZERO) -> Operand:
    return views.row(view, index) if isinstance(type, ArrayOf) else arrays.read(frame, _item(view, index))


def can_fold(definition: Definition, operands: Sequence[api.PythonType]) -> bool:
    """Whether NumPy may use this loop for `reduce` and `accumulate`."""
    assert definition.ufunc
    is_binary = not definition.ufunc.is_general and definition.ufunc.inputs == 2 and len(operands) == 3
    return is_binary and operands[0] == operands[2]


def fold(frame: Frame, types: _Types, arguments: Arguments) -> tuple[_Types, Operand]:
    """Like `loop`, but each result is the next step's first input. Only the first element of that operand is read."""
    operands, index, (own, other) = _Operands(arguments, False), Temp(I64, "k"), map(ufuncs.element_of, types)
    first, items, out = (operands.add(*each, ()) for each in (("first", own), ("items", other), ("result", own)))
    initial = value_of(arrays.read(frame, _item(first, ops.ZERO)))
    label = s.Label((Temp(own, "total"),))
    with frame.unit.collect() as body:
        (result,) = _results(frame, Nesting(), [strong(label.values[0]), arrays.read(frame, _item(items, index))])
        arrays.write(frame, _item(out, index), result)
        frame.emit(s.Jump(label, (value_of(result),)))
    frame.emit(s.For(index, ops.ZERO, first.shape[0], body, label, (initial,), (Temp(own),)))
    return tuple(operands.types), Nothing()


class _Operands:
    """NumPy has checked that axes of one name agree, so they share one length here."""

    def __init__(self, arguments: Arguments, has_core: bool) -> None:
        self.types: list[Operand] = []
        self._arguments, self._has_core = arguments, has_core
        self._lengths: dict[str, Value] = {}

    def inputs(self, frame: Frame, types: _Types) -> list[View]:
        """One for each of the function's parameters."""
        assert frame.definition and frame.definition.ufunc
        parts = zip(frame.definition.formals, types, frame.definition.ufunc.cores, strict=False)
        return [self.add(formal.name, ufuncs.element_of(type), core) for formal, type, core in parts]

    def add(self, name: str, element: Type, core: Sequence[str]) -> View:
        if element == BF16:
            raise error("NumPy has no bf16, so a ufunc cannot have a loop for it", "use a kernel")
        axes = ["", *(core or ["1"] * self._has_core)]
        passed = self._arguments.array(name, element, len(axes))
        self.types.append(ArrayOf(element, len(axes)))
        extents = [
            const(I64, int(axis)) if axis.isdigit() else self._lengths.setdefault(axis, extent)
            for axis, extent in zip(axes, passed.extents, strict=True)
        ]
        return views.whole(element, passed.pointer, extents, passed.strides)


def _item(view: View, index: Value) -> View:
    return views.at(view, [index, ops.ZERO][: len(view.axes)])


def _results(frame: Frame, nesting: Nesting, arguments: list[Operand]) -> list[Scalar]:
    """An element that is passed for an `int` or a `float` is Python's number inside."""
    assert frame.definition and frame.definition.ufunc
    for position, formal in enumerate(frame.definition.formals):
        if isinstance(formal.annotation, TypeName) and formal.annotation.is_weak:
            arguments[position] = weak(value_of(arguments[position]))
    result, call, _ = calls.enter(replace(frame, definition=frame.definition.ufunc.body, nesting=nesting), arguments)
    if frame.unit.problems:
        raise Reported
    frame.unit.emit(call)
    return ufuncs.scalar_outputs(frame.definition, result)


def _statements(body: s.Body) -> Iterator[s.Statement]:
    """With those of the functions that it calls, on any target."""
    bodies, seen = [body], set[s.Function]()
    for statement in (statement for each in bodies for statement in walk(each)):
        yield statement
        if isinstance(statement, s.Call) and statement.callee not in seen:
            seen.add(callee := statement.callee)
            bodies += [callee.body, *(each.body for _, each in callee.overrides)]


def _suits_one_lane(statement: s.Statement) -> bool:
    """Whether it uses no memory of its own, no lanes and no threads."""
    return isinstance(statement, _FOR_ONE_LANE) and getattr(statement, "kind", "range") == "range"


def _is_light(body: s.Body) -> bool:
    """Whether copying strided operands, so as to use vectors, would take longer than scalar code."""
    statements = list(_statements(body))
    results = (value for each in statements if isinstance(each, s.Call) for value in each.callee.results)
    values = subvalues([*results, *(value for each in statements for value in operands_of(each))])
    return not any(isinstance(each, LOOPS) for each in statements) and sum(map(cost.size, values)) <= cost.LIGHT_UFUNC
