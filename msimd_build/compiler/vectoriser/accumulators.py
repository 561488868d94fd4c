"""Reductions: a total for the whole loop, and what each vector stage keeps in registers until it ends."""

import math
from collections.abc import Sequence
from functools import reduce

from msimd_build.compiler.analyses.ranges import fits, range_of
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.reductions import combine, identity
from msimd_build.compiler.tree.types import I32, Shape, Type
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import walk
from msimd_build.compiler.vectoriser.tuning import popcounts, sums
from msimd_build.compiler.vectoriser.tuning.narrowing import type_holding


class Accumulator:
    """One reduction in one stage. Its cells are set up by `setup`, which runs before the stage's loop."""

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape) -> None:
        self.out, self.reduction, self.shape = out, reduction, shape
        self.setup = Builder()

    def begin_iteration(self) -> None:
        pass

    def update(self, values: Sequence[Value], mask: Value) -> None:
        raise NotImplementedError

    def peek(self) -> Value:
        raise NotImplementedError

    def end_iteration(self, index: Value) -> None:
        pass

    def finish(self) -> None:
        raise NotImplementedError


class Lanes:
    """What the stages have made of an unordered reduction, left in vectors so that the lanes are folded only once."""

    def __init__(self, reduction: s.Reduction) -> None:
        self.reduction = reduction
        self.setup = Builder()
        self.cells: dict[Type, s.Cell] = {}

    def combine(self, a: Value, b: Value) -> Value:
        return combine(self.reduction, [a], [b])[0]

    def add(self, out: Builder, value: Value) -> None:
        merged = ops.balanced(self.combine, vectors.parts(value)) if value.type.shape else value
        if merged.type not in self.cells:
            self.cells[merged.type] = self.setup.cell(identity(self.reduction.op, merged.type))
        out.set(self.cells[merged.type], self.combine(out.get(self.cells[merged.type]), merged))

    def total(self, out: Builder) -> Value:
        op, type = self.reduction.op, self.reduction.results[0].type
        total = identity(op, type)
        for held in out.get_all(list(self.cells.values())):
            if held.type.shape:
                (held,) = vectors.fold([held], lambda low, high: [self.combine(low[0], high[0])])
            extended = ops.convert(held, type)
            if op in ("min", "max") and held.type != type:
                extended = ops.select(ops.ne(held, identity(op, held.type)), extended, identity(op, type))
            total = self.combine(total, extended)
        return total


class Unordered(Accumulator):
    """Since the order cannot matter, each update is free to keep its lanes in whatever form is cheapest."""

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, lanes: Lanes, machine: Machine) -> None:
        super().__init__(out, reduction, shape)
        self.lanes, self.machine = lanes, machine
        self.adders = popcounts.Adders(self.setup, out, reduction.results[0].type)
        self.cells: dict[Type, s.Cell] = {}

    def _so_far(self, type: Type) -> Value:
        if type not in self.cells:
            self.cells[type] = self.setup.cell(identity(self.reduction.op, type))
        return self.out.get(self.cells[type])

    def update(self, values: Sequence[Value], mask: Value) -> None:
        (value,), op = values, self.reduction.op
        if value.type.is_float:
            before = self._so_far(value.type)
            after = ops.select(mask, self.lanes.combine(before, value), before)
        elif op == "add" and (words := popcounts.counted_words(self.machine, value)):
            count = self.adders.add(ops.select(mask, words, 0))
            after = ops.add(self._so_far(count.type), count)
        elif op == "add" and value.type.is_integer:
            after = sums.add(self.machine, value, mask, self._so_far)
        else:
            narrow = ops.convert(value, self._narrowest(value))
            merged = ops.balanced(
                self.lanes.combine, vectors.parts(ops.select(mask, narrow, identity(op, narrow.type)))
            )
            after = self.lanes.combine(self._so_far(merged.type), merged)
        self.out.set(self.cells[after.type], after)

    def _narrowest(self, value: Value) -> Type:
        if value.type.is_bool or self.reduction.op == "mul":
            return value.type
        low, high = range_of(value)
        # A narrow identity must extend to the true one, or else differ from every value.
        room = {"min": (low, high + 1), "max": (low - 1, high), "and": (min(low, -1), high)}.get(
            self.reduction.op, (low, high)
        )
        narrow = type_holding(room, self.machine.vector_bits // self.shape.lanes)
        return narrow if narrow and narrow.bits < value.type.bits else value.type

    def finish(self) -> None:
        for value in self.out.get_all(list(self.cells.values())) + self.adders.remainder():
            self.lanes.add(self.out, value)


class Extreme(Accumulator):
    """A float `min` or `max` on x86, whose instruction minds neither NaN nor the sign of zero. Those are kept apart."""

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, total: s.Cell) -> None:
        super().__init__(out, reduction, shape)
        self.total = total
        self.nothing = identity(reduction.op, total.type.shaped(Shape(shape.lanes)))
        self.extreme = self.setup.cell(self.nothing)
        self.signs = self.setup.cell(ops.bitcast(self.nothing, total.type.as_unsigned()))
        self.is_number = self.setup.cell(ops.eq(self.nothing, self.nothing))

    def _roughly(self, a: Value, b: Value) -> Value:
        return ops.apply(self.reduction.op, a, b, mode="fast")

    def update(self, values: Sequence[Value], mask: Value) -> None:
        out, (value,) = self.out, values
        parts = vectors.parts(ops.select(mask, value, self.nothing.detail))
        out.set(self.extreme, self._roughly(out.get(self.extreme), ops.balanced(self._roughly, parts)))
        # The greatest is negative if all are, and the least if any is.
        sign = ops.and_ if self.reduction.op == "max" else ops.or_
        out.set(self.signs, reduce(sign, [ops.bitcast(part, self.signs.type) for part in parts], out.get(self.signs)))
        out.set(self.is_number, reduce(ops.and_, [ops.eq(part, part) for part in parts], out.get(self.is_number)))

    def finish(self) -> None:
        out, op = self.out, self.reduction.op
        sign = ops.and_ if op == "max" else ops.or_
        extreme, signs = vectors.fold(
            out.get_all([self.extreme, self.signs]), lambda a, b: [self._roughly(a[0], b[0]), sign(a[1], b[1])]
        )
        exact = ops.apply("copysign", extreme, ops.bitcast(signs, extreme.type))
        has_nan = vectors.any_lane(ops.not_(out.get(self.is_number)))
        out.set(self.total, ops.apply(op, out.get(self.total), ops.select(ops.not_(has_nan), exact, math.nan)))


class Best(Accumulator):
    """Each lane keeps its best key, the iteration that gave it, and what goes with it."""

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, total: list[s.Cell], body: s.Body) -> None:
        super().__init__(out, reduction, shape)
        self.total = total
        columns = list(zip(*(each.values for each in reductions_in(body, reduction)), strict=True))
        self.key = self.setup.cell(vectors.splat(self.setup.get(total[0]), shape))
        kept: dict[tuple[Value, ...], s.Cell] = {}  # `where = i` shares the iteration's cell
        for column in columns[1:]:
            type = column[0].type
            is_small = type.is_integer and type.bits == 64 and all(fits(value, I32) for value in column)
            kept.setdefault(column, self.setup.cell(const((I32 if is_small else type).shaped(shape), -1)))
        self.cells = [self.key, *(kept[column] for column in columns[1:])]

    def peek(self) -> Value:
        return self.out.get(self.key)

    def update(self, values: Sequence[Value], mask: Value) -> None:
        for cell, value in dict(zip(self.cells, values, strict=False)).items():
            self.out.set(cell, ops.select(mask, ops.convert(value, cell.type), self.out.get(cell)))

    def finish(self) -> None:
        if len(self.cells) < len(self.total):
            return  # no update was left in the body
        best = vectors.fold(self.out.get_all(self.cells), lambda low, high: combine(self.reduction, low, high))
        with self.out.when(ops.ge(best[1], 0)):
            self.out.set_all(
                self.total, [ops.convert(value, cell.type) for value, cell in zip(best, self.total, strict=True)]
            )


def reductions_in(body: s.Body, reduction: s.Reduction) -> list[s.Reduce]:
    return [each for each in walk(body) if isinstance(each, s.Reduce) and each.reduction is reduction]
