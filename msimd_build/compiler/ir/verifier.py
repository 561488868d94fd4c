"""Checks that a function is well formed. A value's own types were checked when it was made."""

from collections.abc import Iterable, Sequence

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import BOOL, I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import bodies, functions_in, inner_temps, operands, results, terminates


class Malformed(Exception):
    """Our own bug."""


def verify(function: s.Function) -> None:
    for each in functions_in(function):
        _Verifier(each).run()


def _types(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


class _Verifier:
    def __init__(self, function: s.Function) -> None:
        self.function = function
        self.defined: set[Temp | s.Label] = set()
        self.scope: set[Temp | s.Label | s.Reduction] = set()

    def run(self) -> None:
        self._define(self.function.parameters)
        for statement in self.function.body:
            self._statement(statement)
        self._use(self.function.results)

    def _require(self, holds: object, complaint: str, statement: s.Statement | None = None) -> None:
        if not holds:
            where = f" at {statement.site.location}" if statement and statement.site else ""
            raise Malformed(f"in {self.function.name}{where}: {complaint}")

    def _define(self, things: Iterable[Temp | s.Label]) -> None:
        for thing in things:
            self._require(thing not in self.defined, f"{thing} is defined twice")
            self.defined.add(thing)
            self.scope.add(thing)

    def _use(self, values: Iterable[Value], statement: s.Statement | None = None) -> None:
        for value in values:
            if not value.temps <= self.scope:
                self._require(False, f"{min(value.temps - self.scope, key=repr)} is out of scope", statement)

    def _statement(self, statement: s.Statement) -> None:
        self._use(operands(statement), statement)
        self._require(self._is_well_typed(statement), f"{type(statement).__name__} has the wrong types", statement)
        if isinstance(statement, s.Jump):
            self._require(statement.label in self.scope, "a jump's label is out of scope", statement)
        elif isinstance(statement, s.Reduce | s.Peek | s.Scan):
            self._require(statement.reduction in self.scope, "a reduction is used outside its loop", statement)
        labels = [statement.label] if isinstance(statement, s.Block | s.Loop | s.For | s.Map) else []
        own: list[Temp | s.Label] = [*labels, *inner_temps(statement)]
        reductions = statement.reductions if isinstance(statement, s.For) else ()
        self._define(own)
        self.scope.update(reductions)
        for body in bodies(statement):
            for inner in body:
                self._statement(inner)
            self.scope.difference_update(result for inner in body for result in results(inner))
            is_due = isinstance(statement, s.Loop) or any(label.values for label in labels)
            self._require(not is_due or terminates(body), "a body ends without the jump that it needs", statement)
        self.scope.difference_update(own, reductions)
        self._define(results(statement))

    def _is_well_typed(self, statement: s.Statement) -> bool:
        match statement:
            case s.Let(result, value):
                return result.type == value.type
            case s.Get(value, cell) | s.Set(cell, value):
                return cell.type == value.type
            case s.Load(value, address, mask) | s.Store(address, value, mask):
                fits_element = address.op != "element" or address.detail == value.type.scalar
                is_masked_well = not mask or mask.type == BOOL.shaped(value.type.shape)
                return address.type.scalar == POINTER and fits_element and is_masked_well
            case s.Check(condition) | s.If(condition):
                return condition.type == BOOL
            case s.Jump(label, values) | s.Loop(label, values):
                return _types(label.values) == _types(values)
            case s.For():
                kept = _types(statement.label.values) + [type for each in statement.reductions for type in each.types]
                is_counted = _types([statement.index, statement.start, statement.stop]) == [I64] * 3
                return is_counted and _types(statement.initial) == _types(statement.results) == kept
            case s.Map(result, shape, indices):
                return result.type == POINTER and _types(shape) == _types(indices) == [I64] * len(shape)
            case s.Reduce(reduction, values):
                return _types(values) == list(reduction.types)
            case s.Call(returned, callee, arguments):
                return _takes(callee, _types(arguments)) and _types(returned) == _types(callee.results)
            case s.Fork(task, inspector, captured):
                return all(_takes(each, [I64, I64, *_types(captured)]) for each in (task, inspector) if each)
        return True


def _takes(function: s.Function, types: Sequence[Type]) -> bool:
    return _types(function.parameters) == types
