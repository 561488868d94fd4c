"""Whether running a loop's iterations side by side gives the answer that running them in order would.

Side by side, each statement runs for all the lanes before the next one starts. That matters only where two
iterations touch one element, one of them stores, and the later iteration's statement runs first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from msimd_build.compiler.analyses.nests import Around, Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Access
from msimd_build.compiler.tree.types import U64
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import LOOPS, nested
from msimd_build.errors import Problem, UserError

# A fixed distance below this is an error. A longer one is a block copy, and merely limits the width.
_VISIBLE_DISTANCE = 64
_MOST_PAIRS = 20_000


class Touch(NamedTuple):
    statement: s.Load | s.Store
    access: Access
    around: Around

    @property
    def stores(self) -> bool:
        return isinstance(self.statement, s.Store)

    @property
    def loops(self) -> list[s.Statement]:
        return [each for each in self.around if isinstance(each, LOOPS)]


@dataclass
class Dependences:
    condition: Value = ops.TRUE  # to be tested on entry
    colliding: list[tuple[s.Load, s.Store]] = field(default_factory=list)  # updates to make a lane at a time
    obstacle: Touch | None = None  # an access that makes the whole loop run a lane at a time


def touches(body: s.Body) -> list[Touch]:
    found = ((each, around) for each, around in nested(body) if isinstance(each, s.Load | s.Store))
    return [Touch(each, Access.of(each.address), around) for each, around in found if each.address.op == "element"]


def dependences(loop: s.Spread, width: int) -> Dependences:
    """Raises if the source shows a dependence plainly. Outside a `foreach`, any other is the author's to avoid."""
    nest = Nest(loop.index, ops.ZERO, loop.count, loop.body)
    found, conditions = Dependences(), []
    accesses = touches(loop.body)
    harmless: set[object] = set()  # the arms of a long `elif` repeat one pair many times
    for number, (a, b) in enumerate(_pairs(accesses)):
        if number > _MOST_PAIRS:
            return Dependences(obstacle=a if loop.kind == "foreach" else None)
        alike = (a.statement.address, b.statement.address, tuple(a.loops), tuple(b.loops))
        if alike in harmless:
            continue
        if (apart := _Pair(loop, nest, a, b, width).apart()) is ops.TRUE:
            harmless.add(alike)
        if apart.constant is not False:
            conditions.append(apart)
        elif a is b and not a.loops:
            continue  # a scatter stores its lanes in order
        elif isinstance(a.statement, s.Load) and isinstance(b.statement, s.Store) and _is_update(a, b, accesses, loop):
            found.colliding.append((a.statement, b.statement))
        elif loop.kind == "foreach":
            found.obstacle = found.obstacle or (b if b.stores else a)
    if loop.kind == "foreach" and (condition := ops.all_of(conditions)) is not ops.TRUE:
        found.condition = ops.and_(condition, nest.is_exact())
    return found


def _pairs(accesses: list[Touch]) -> Iterator[tuple[Touch, Touch]]:
    """In source order. A store pairs with itself."""
    for position, store in enumerate(accesses):
        if store.stores:
            for other_position, other in enumerate(accesses):
                if store.access.origin.may_overlap(other.access.origin):
                    if other_position <= position:
                        yield other, store
                    elif not other.stores:
                        yield store, other


def _is_update(load: Touch, store: Touch, accesses: list[Touch], loop: s.Spread) -> bool:
    """Whether the pair is `a[j] = f(a[j])`, and can run lane by lane while the rest of the loop does not."""
    others = [each for each in accesses if each.access.origin.may_overlap(store.access.origin)]
    is_alone = loop.kind != "foreach" or (len(others) == 2 and not store.loops)
    return is_alone and load.statement.address is store.statement.address and load.around == store.around


class _Pair:
    """Two accesses, of which `a` comes first in the source."""

    def __init__(self, loop: s.Spread, nest: Nest, a: Touch, b: Touch, width: int) -> None:
        self.loop, self.nest, self.a, self.b, self.width = loop, nest, a, b, width
        # In an inner loop, on threads or between work-items, a does not always run before b.
        self.either_order = loop.kind != "foreach" or not set(a.loops).isdisjoint(b.loops)

    def apart(self) -> Value:
        """A condition under which no two lanes meet in the wrong order."""
        a, b = self.a.access, self.b.access
        if not all(map(self.nest.is_invariant, (a.pointer, b.pointer, *a.strides, *b.strides))):
            return ops.FALSE
        if (a.pointer, a.strides) != (b.pointer, b.strides):
            return self._arrays_apart()
        axes = [(Polynomial.of(x), Polynomial.of(y)) for x, y in zip(a.indices, b.indices, strict=True)]
        differing = [axis for axis in axes if (axis[0] - axis[1]).terms]
        stepwise = ops.any_of(self._steps_apart(x, y) for x, y in axes)
        if stepwise is ops.FALSE and len(differing) == 1:
            self._refuse_if_visible(*differing[0])
        if stepwise is ops.TRUE:
            return stepwise
        return ops.any_of([stepwise, *(self._below(*order) for x, y in axes for order in ((x, y, 0), (y, x, 1)))])

    def _fixed_step(self, x: Polynomial, y: Polynomial) -> tuple[int, Polynomial] | None:
        """If both indices move by one constant and have no other variable part: that step, and x - y."""
        slope, rest = x.split(self.nest.index)
        gap = x - y
        is_fixed = slope.constant and all(map(self.nest.is_invariant, rest.atoms + gap.atoms))
        return (abs(slope.offset), gap if slope.offset > 0 else -gap) if is_fixed else None

    def _steps_apart(self, x: Polynomial, y: Polynomial) -> Value:
        """Whether different lanes have different indices on one axis, or meet in the right order."""
        if fixed := self._fixed_step(x, y):
            step, gap = fixed
            if gap.constant is not None and gap.constant % step:
                return ops.TRUE
            reach = step * min(self.width, range_of(self.loop.count)[1])
            ahead = [gap - reach] if self.either_order else [gap]
            cases = [[-gap - reach], ahead, [gap, -gap]]
            return ops.any_of(self.nest.holds(case) for case in cases)
        # Otherwise each iteration must keep to a stretch of its own, as in a[i * d + j].
        lows = self.nest.least(x, self.a.around), self.nest.least(y, self.b.around)
        highs = self.nest.least(-x, self.a.around), self.nest.least(-y, self.b.around)
        if not (lows[0] and lows[1] and highs[0] and highs[1]):
            return ops.FALSE
        slope = lows[0][0].split(self.nest.index)[0]
        spans = [low + high for low in lows[0] for high in highs[1]] + [
            low + high for low in lows[1] for high in highs[0]
        ]
        is_parallel = all(not (low.split(self.nest.index)[0] - slope).terms for low in lows[0] + lows[1])
        if not slope.terms or not is_parallel or any(self.nest.index in span.atoms for span in spans):
            return ops.FALSE
        size = -slope if (slope.constant or 0) < 0 else slope
        return ops.or_(self.nest.holds(size + span - 1 for span in spans), self._columns_apart(x, y))

    def _columns_apart(self, x: Polynomial, y: Polynomial) -> Value:
        """Whether each iteration keeps to a column of its own, as in a[j * n + i]."""
        for pitch in filter(self.nest.is_invariant, x.atoms):
            column, other_column = x.split(pitch)[1], y.split(pitch)[1]
            fixed = self._fixed_step(column, other_column)
            if fixed and not fixed[1].terms:
                reach = Polynomial.of(ops.mul(ops.sub(self.loop.count, 1), fixed[0]))
                return self.nest.holds([Polynomial.of(pitch) - reach - 1])
        return ops.FALSE

    def _below(self, x: Polynomial, y: Polynomial, which: int) -> Value:
        """Whether every x of the whole loop is below every y."""
        low, high = (self.a, self.b) if which == 0 else (self.b, self.a)
        tops, bottoms = self.nest.least_ever(-x, low.around), self.nest.least_ever(y, high.around)
        if not tops or not bottoms or not (x - y).terms:
            return ops.FALSE
        return self.nest.holds(bottom + top - 1 for top in tops for bottom in bottoms)

    def _arrays_apart(self) -> Value:
        if not all(map(self.nest.is_invariant, self.a.access.extents + self.b.access.extents)):
            return ops.FALSE
        (a_first, a_last), (b_first, b_last) = _span(self.a.access), _span(self.b.access)
        return ops.or_(ops.lt(a_last, b_first), ops.lt(b_last, a_first))

    def _refuse_if_visible(self, x: Polynomial, y: Polynomial) -> None:
        fixed = self._fixed_step(x, y)
        if not fixed or not fixed[1].constant or abs(fixed[1].offset) // fixed[0] >= _VISIBLE_DISTANCE:
            return
        if self.loop.kind != "foreach" and any(isinstance(each, s.If) for each in (*self.a.around, *self.b.around)):
            return  # the conditions may keep them apart
        store, other = (self.b, self.a) if self.b.stores else (self.a, self.b)
        assert store.statement.site and other.statement.site
        distance = abs(fixed[1].offset) // fixed[0]
        verb = "stores into" if other.stores else "reads"
        raise UserError(
            Problem(
                f"this stores into an element of '{store.access.origin.name}' "
                f"that the iteration {distance} away {verb}",
                REMEDIES[self.loop.kind],
                store.statement.site.location,
                (*store.statement.site.notes(), (other.statement.site.location, "the other access is here")),
            )
        )


REMEDIES = {
    "foreach": "use `range`, since these iterations must run in order, or store into another array",
    "parallel": "give each iteration its own elements, reduce into a variable, or use `range` or `foreach`",
    "region": "give each work-item its own elements, or put a barrier() between the accesses",
}


def _span(access: Access) -> tuple[Value, Value]:
    reaches = [
        ops.mul(ops.sub(extent, 1), stride) for extent, stride in zip(access.extents, access.strides, strict=True)
    ]
    ends = [reduce(ops.add, [pick(reach, 0) for reach in reaches]) for pick in (ops.minimum, ops.maximum)]
    first, last = (ops.convert(ops.offset(access.pointer, end, access.element), U64) for end in ends)
    return first, last
