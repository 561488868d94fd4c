"""Running totals across the lanes."""

from collections.abc import Sequence

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.reductions import identity
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.vectoriser.accumulators import Accumulator


def inclusive(op: str, terms: Value) -> Value:
    """In each part. Each step takes in what lies 1, 2, 4 … lanes below."""
    for step in range(terms.type.vector_shape.lanes.bit_length() - 1):
        terms = ops.apply(op, terms, _shifted_up(terms, identity(op, terms.type), 1 << step))
    return terms


def _shifted_up(vector: Value, filling: Value, distance: int) -> Value:
    lanes = vector.type.vector_shape.lanes
    return vectors.shuffle([filling, vector], range(lanes - distance, 2 * lanes - distance))


class Running(Accumulator):
    """Every lane of a register holds the total so far. It moves on only once the vector of iterations is complete."""

    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, total: Sequence[s.Cell]) -> None:
        super().__init__(out, reduction, shape)
        (self.total,) = total
        self.so_far = self.setup.cell(vectors.splat(self.setup.get(self.total), Shape(shape.lanes)))
        self.following = s.Cell(self.so_far.type)

    def scan(self, terms: Value, mask: Value) -> Value:
        op, lanes, so_far, before = self.reduction.op, self.shape.lanes, self.out.get(self.so_far), []
        for part in vectors.parts(ops.select(mask, terms, identity(op, terms.type))):
            own = inclusive(op, part)
            after = ops.apply(op, so_far, own)
            # What comes next is to add the term again, which then cancels.
            before.append(ops.sub(after, part) if op == "add" else _shifted_up(after, so_far, 1))
            so_far = ops.apply(op, so_far, vectors.shuffle([own], [lanes - 1] * lanes))
        self.out.set(self.following, so_far)
        return vectors.join(before)

    def end_iteration(self, index: Value) -> None:
        self.out.set(self.so_far, self.out.get(self.following))

    def finish(self) -> None:
        self.out.set(self.total, vectors.fold([self.out.get(self.so_far)], lambda low, _: low)[0])


class Previous(Running):
    """Gives each lane the term of the one before. Every lane must be on."""

    def scan(self, terms: Value, mask: Value) -> Value:
        parts = vectors.parts(terms)
        before = [_shifted_up(*pair, 1) for pair in zip(parts, [self.out.get(self.so_far), *parts], strict=False)]
        self.out.set(self.following, parts[-1])
        return vectors.join(before)

    def finish(self) -> None:
        self.out.set(self.total, vectors.fold([self.out.get(self.so_far)], lambda _, high: high)[0])
