"""Float sums and products whose bits do not depend on the width.

Iteration k goes into slot k mod the ring's size, in order of k, and the slots are then halved pairwise. Halving gives
the same bits however far the ring is turned. So it is kept turned to where the next iteration's slot comes first,
and a loop of any width can hold it in registers.
"""

from collections.abc import Sequence
from typing import Literal

from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.reductions import identity, ring_size
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.vectoriser.accumulators import Accumulator

Place = Literal["registers", "memory"]


class Ring:
    def __init__(self, out: Builder, reduction: s.Reduction, count: Value, lanes: int, spare: int) -> None:
        """`lanes` of its type fill a register, and the loop can `spare` so many registers."""
        self.op, self.type = reduction.op, reduction.type
        # Slots that a short loop never reaches would change nothing.
        self.size = min(ring_size(reduction), 1 << max(range_of(count)[1] - 1, 0).bit_length())
        self.shape = Shape(min(lanes, self.size), max(self.size // lanes, 1))
        self.first = out.cell(ops.ZERO)  # an iteration whose slot comes first
        self._slots = out.cell(identity(self.op, self.type.shaped(self.shape)))
        self._memory = out.reserve(self.type, 2 * self.size)
        self._home: Place = "registers" if self.shape.parts <= spare else "memory"
        self._move(out, "registers", self._home)

    def place_for(self, width: int) -> Place:
        """Where to have the slots while adding so many iterations at a time."""
        return "registers" if width >= self.size else self._home if width >= self.shape.lanes else "memory"

    def bring(self, out: Builder, place: Place) -> None:
        self._move(out, self._home, place)

    def put_back(self, out: Builder, place: Place) -> None:
        self._move(out, place, self._home)

    def _move(self, out: Builder, source: Place, place: Place) -> None:
        if (source, place) == ("registers", "memory"):
            out.store(self._memory, out.get(self._slots))
        elif (source, place) == ("memory", "registers"):
            out.set(self._slots, out.load(self._slots.type, self._memory))

    def turn_to(self, out: Builder, index: Value, multiple: int) -> None:
        """Brings the iteration's slot to a multiple of so many from the first."""
        distance = ops.and_(ops.sub(index, out.get(self.first)), self.size - 1)
        with out.when(ops.ne(ops.and_(distance, multiple - 1), 0), unlikely=True):
            self.bring(out, "registers")
            slots = out.get(self._slots)
            out.store(self._memory, vectors.join(vectors.parts(slots) * 2))
            out.set(self._slots, out.load(slots.type, ops.offset(self._memory, distance, self.type)))
            out.set(self.first, index)
            self.put_back(out, "registers")

    def add_and_turn(self, out: Builder, vector: Value) -> None:
        slots = vectors.parts(out.get(self._slots))
        for part in vectors.parts(vectors.reshape(vector, self.shape.lanes)):
            slots = [*slots[1:], ops.apply(self.op, slots[0], part)]
        out.set(self._slots, vectors.join(slots))

    def add_in_memory(self, out: Builder, index: Value, value: Value) -> None:
        slot = ops.and_(ops.sub(index, out.get(self.first)), self.size - 1)
        address = ops.offset(self._memory, slot, self.type)
        out.store(address, ops.apply(self.op, out.load(value.type, address), value))

    def total(self, out: Builder) -> Value:
        self.bring(out, "registers")
        return vectors.fold([out.get(self._slots)], lambda low, high: [ops.apply(self.op, low[0], high[0])])[0]


class Ordered(Accumulator):
    def __init__(self, out: Builder, reduction: s.Reduction, shape: Shape, ring: Ring, next: s.Cell) -> None:
        """`next` holds the first iteration that has not run."""
        super().__init__(out, reduction, shape)
        self.ring, self.place = ring, ring.place_for(shape.width)
        self.nothing = identity(reduction.op, ring.type.shaped(shape))
        self.own = s.Cell(self.nothing.type)  # what this vector of iterations comes to
        ring.turn_to(self.setup, self.setup.get(next), ring.size if self.place == "registers" else shape.width)
        ring.bring(self.setup, self.place)

    def begin_iteration(self) -> None:
        self.out.set(self.own, self.nothing)

    def update(self, values: Sequence[Value], mask: Value) -> None:
        before = self.out.get(self.own)
        self.out.set(self.own, ops.select(mask, ops.apply(self.ring.op, before, values[0]), before))

    def end_iteration(self, index: Value) -> None:
        if self.place == "registers":
            self.ring.add_and_turn(self.out, self.out.get(self.own))
            self.out.set(self.ring.first, ops.add(index, self.shape.width))
        else:
            self.ring.add_in_memory(self.out, index, self.out.get(self.own))

    def finish(self) -> None:
        self.ring.put_back(self.out, self.place)
