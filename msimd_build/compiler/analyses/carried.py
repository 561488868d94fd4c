"""Which values of a loop's body hold a variable that the loop carries, and how one is made from another."""

from typing import NamedTuple

from msimd_build.compiler.analyses.ranges import fits
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.types import F32, F64, I64, Type
from msimd_build.compiler.ir.values import Temp, Value, subvalues, temps_in
from msimd_build.compiler.ir.walk import find, passed, walk

COMPARISONS = ("lt", "le", "eq", "ne", "inside")


class Step(NamedTuple):
    """`value` is `op(previous, term)`. With no op, it is `previous` under another name or type."""

    value: Value
    previous: Value
    op: str = ""
    term: Value | None = None
    mode: FloatMode = None


class Versions:
    """A variable is known by its temp at the head of the loop. Its versions are what is computed from that."""

    def __init__(self, loop: s.For) -> None:
        self._lets = {each.result: each.value for each in find(loop.body, s.Let)}
        self.holders: dict[Temp, Temp] = {variable: variable for variable in loop.label.values}
        pairs = [pair for statement in walk(loop.body) for pair in copies(statement)]
        size = 0
        while size < len(self.holders):
            size = len(self.holders)
            self._variables: dict[Value, Temp | None] = {}
            for temp, value in pairs:
                if temp not in self.holders and (variable := self.variable_of(value)):
                    self.holders[temp] = variable
        self._variables = {}
        self._values = [value for _, value in pairs]

    def variable_of(self, value: Value) -> Temp | None:
        """A comparison is no version of what it compares."""
        if isinstance(value, Temp):
            return self.holders.get(value)
        if value.op in COMPARISONS or self.holders.keys().isdisjoint(value.temps):
            return None
        if value not in self._variables:
            self._variables[value] = next(filter(None, map(self.variable_of, value.args)), None)
        return self._variables[value]

    def read_by(self, value: Value) -> Temp | None:
        """A variable on which the value depends in any way."""
        return next((self.holders[temp] for temp in temps_in([value]) if temp in self.holders), None)

    def step_to(self, value: Value, variable: Temp) -> Step | None:
        """How a version was made, if that is a way to reduce."""
        if not _is_as_wide(value.type, variable.type):
            return None
        if isinstance(value, Temp):
            return Step(value, self._lets[value]) if value in self._lets else None
        if value.op == "convert":
            return Step(value, value.args[0])
        sides = [self.variable_of(arg) for arg in value.args]
        if sides not in ([variable, None], [None, variable]):
            return None
        previous, term = value.args if sides[0] else value.args[::-1]
        op, is_fast = value.op, value.detail == "fast"
        if op == "sub" and sides[0]:
            op, term = "add", ops.negate(term)
        elif op in ("min", "max") and value.type.is_float:
            # Terms that round to zeros of different signs would compare as equal.
            is_wider = unwidened(term).type.is_float and unwidened(term).type.bits > variable.type.bits
            if is_wider and not is_fast and term.op != "const":
                return None
            op = op if sides[0] or is_fast else f"last {op}"
        elif op in ("min", "max"):
            low, high = variable.type.lowest, variable.type.highest
            versions = (each for each in subvalues(self._values) if self.variable_of(each) is variable)
            if not all(each.type.holds(low, high) for each in versions if each.op == "convert" or each is value):
                return None
            if not fits(
                term, variable.type
            ):  # what lies beyond the variable's range on the losing side changes nothing
                term = ops.minimum(term, high) if op == "min" else ops.maximum(term, low)
            if not fits(term, variable.type):
                return None
        elif op not in ("add", "mul", "and", "or", "xor"):
            return None
        return Step(value, previous, op, ops.convert(term, variable.type), "fast" if is_fast else None)


def copies(statement: s.Statement) -> list[tuple[Temp, Value]]:
    if isinstance(statement, s.Let):
        return [(statement.result, statement.value)]
    if isinstance(statement, s.For) and statement.reductions:
        return list(zip(statement.results, statement.initial, strict=True))
    return passed(statement)


def _is_as_wide(type: Type, variable: Type) -> bool:
    """Then converting to it and back changes nothing, and may wait until the loop's end."""
    return (type.is_float, type.is_bool) == (variable.is_float, variable.is_bool) and type.bits >= variable.bits


def unwidened(value: Value) -> Value:
    """The same number, before any conversions that kept it exact. Equal integer constants come out the same."""
    while value.op == "convert":
        source, type = value.args[0], value.type
        if type.is_float:
            is_exact = (source.type, type) == (F32, F64) or (not source.type.is_float and source.type.bits < type.bits)
        else:
            is_exact = not source.type.is_float and fits(source, type)
        if not is_exact:
            break
        value = source
    is_small_integer = value.op == "const" and value.type.is_integer and value.type.bits < 64
    return ops.convert(value, I64) if is_small_integer else value
