"""If-conversion: computes both arms of a short branch that has no effects, and selects between their values."""

from dataclasses import replace
from itertools import accumulate

from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import all_operands, jumps_to, operands, terminates, with_bodies, with_operands


def convert_branches(function: s.Function) -> s.Function:
    converter = _Converter()
    body = converter.sequence(function.body)
    return replace(function, body=body, results=tuple(map(converter.values, function.results)))


class _Converter:
    def __init__(self) -> None:
        self.values = ops.Rewriter()
        self.first_use: dict[Value, int] = {}  # a value from before a branch costs its arms nothing

    def sequence(self, body: s.Body) -> s.Body:
        out = Builder()
        for statement in body:
            out.site, statement = statement.site, with_operands(statement, self.values)
            for value in subvalues(operands(statement), self.first_use.__contains__):
                self.first_use[value] = len(self.first_use)
            start = len(self.first_use)
            statement = with_bodies(statement, self.sequence)
            if not (isinstance(statement, s.Block) and self._convert(out, statement, start)):
                out.emit(statement)
        return out.body

    def _convert(self, out: Builder, block: s.Block, start: int) -> bool:
        if block.serial or any(temp.type == POINTER for temp in block.label.values):
            return False
        # What comes before the block's last branches runs in any case.
        split = len(block.body)
        while split and _is_pure(block.body[split - 1], block.label):
            split -= 1
        while split < len(block.body) and isinstance(block.body[split], s.Pin | s.Let):
            split += 1
        before, rest = block.body[:split], block.body[split:]
        if (
            not rest
            or not self._is_short(rest, set(subvalues(all_operands(before))), start)
            or jumps_to(block.label, before)
        ):
            return False
        out.emit(*before)
        self.values.known |= zip(block.label.values, map(out.shallow, _selected(out, rest)), strict=True)
        return True

    def _is_short(self, body: s.Body, computed: set[Value], start: int) -> bool:
        if isinstance(body[0], s.If):
            computed = computed.union(subvalues([body[0].condition]))
        new = subvalues(all_operands(body), lambda value: value in computed or self.first_use.get(value, start) < start)
        return all(total <= cost.MOST_TO_SELECT for total in accumulate(map(cost.size, new)))


def _is_pure(statement: s.Statement, label: s.Label) -> bool:
    if isinstance(statement, s.If):
        arms = statement.then + statement.otherwise
        is_flat = not any(isinstance(each, s.If) for each in arms)
        return is_flat and not statement.unlikely and all(_is_pure(each, label) for each in arms)
    return isinstance(statement, s.Pin | s.Let) or (isinstance(statement, s.Jump) and statement.label is label)


def _selected(out: Builder, body: s.Body) -> list[Value]:
    """Emits pure statements with their branches taken away, and gives the values that they leave the block with."""
    for position, statement in enumerate(body):
        if isinstance(statement, s.Jump):
            return list(statement.values)
        if not isinstance(statement, s.If):
            out.emit(statement)
        elif not terminates(statement.then) and not terminates(statement.otherwise):
            continue
        else:
            rest = body[position + 1 :]
            yes, no = (_selected(out, arm + rest) for arm in (statement.then, statement.otherwise))
            return [ops.select(statement.condition, *pair) for pair in zip(yes, no, strict=False)]
    return []
