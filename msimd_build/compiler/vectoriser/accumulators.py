"""Reductions: a total for the whole loop, and what each vector stage keeps in registers until it ends."""

import math
from collections.abc import Sequence
from functools import reduce

from msimd_build.compiler.analyses.ranges import fits, range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.reductions import combine, identities, identity
from msimd_build.compiler.ir.types import I32, Shape, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import walk
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tuning.narrowing import type_holding
from msimd_build.compiler.vectoriser.idioms import popcounts, sums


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

    def scan(self, terms: Value, mask: Value) -> Value:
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
        op, type = self.reduction.op, self.reduction.type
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
        self.adders = popcounts.Adders(self.setup, out, reduction.type)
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
    """A float `min` or `max`, whose order counts only among zeros and, if they replace it, NaNs.

    Lanes keep their own extremes until a vector has such a value. That vector is then combined in order.
    """

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, total: list[s.Cell]) -> None:
        super().__init__(out, reduction, shape)
        self.total, self.register = total, Shape(shape.lanes)
        self.own = [s.Cell(type.shaped(shape)) for type in reduction.types]  # what this vector of iterations comes to
        self.lanes = [self.setup.cell(value) for value in self._nothing(self.register)]
        self.zero = self.setup.cell(self._zero_if_it_counts(self.setup.get(total[0])))

    def _nothing(self, shape: Shape) -> list[Value]:
        return [vectors.splat(value, shape) for value in identities(self.reduction)]

    def _combine(self, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        return combine(self.reduction, a, b)

    def _zero_if_it_counts(self, so_far: Value) -> Value:
        """Otherwise NaN, which no lane equals."""
        is_max = self.reduction.op.endswith("max")
        if self.reduction.op.startswith("last"):
            counts = ops.not_(ops.gt(so_far, 0) if is_max else ops.lt(so_far, 0))
        else:
            counts = ops.lt(so_far, 0) if is_max else ops.gt(so_far, 0)
        return vectors.splat(ops.select(counts, const(so_far.type, 0), math.nan), self.register)

    def begin_iteration(self) -> None:
        self.out.set_all(self.own, self._nothing(self.shape))

    def update(self, values: Sequence[Value], mask: Value) -> None:
        before = self.out.get_all(self.own)
        pairs = zip(self._combine(before, values), before, strict=True)
        self.out.set_all(self.own, [ops.select(mask, new, old) for new, old in pairs])

    def end_iteration(self, index: Value) -> None:
        out, own = self.out, self.out.get_all(self.own)
        parts = [list(part) for part in zip(*map(vectors.parts, own), strict=True)]
        while len(parts) > 1:
            parts = [self._combine(a, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        (merged,) = parts
        needs_order = reduce(ops.or_, merged[1:], ops.eq(merged[0], out.get(self.zero)))
        with out.collect() as in_order:
            self.finish()
            out.set_all(
                self.total, total := self._combine(out.get_all(self.total), vectors.fold_in_order(own, self._combine))
            )
            out.set_all([*self.lanes, self.zero], [*self._nothing(self.register), self._zero_if_it_counts(total[0])])
        with out.collect() as in_lanes:
            out.set_all(self.lanes, self._combine(out.get_all(self.lanes), merged))
        out.emit(s.Pin(merged[0]), s.If(vectors.any_lane(needs_order), in_order, in_lanes, unlikely=True))

    def finish(self) -> None:
        out = self.out
        out.set_all(
            self.total, self._combine(out.get_all(self.total), vectors.fold(out.get_all(self.lanes), self._combine))
        )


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
