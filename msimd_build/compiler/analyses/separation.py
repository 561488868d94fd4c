"""The condition, to be tested on entry to a loop, under which one of its dependences does no harm."""

import math
from functools import reduce

from msimd_build.compiler.analyses.dependences import Dependence, are_in_one_array
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.touches import Touch
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import U64
from msimd_build.compiler.ir.values import Value


def separation(nest: Nest, dependence: Dependence, width: int | None) -> Value:
    """For a loop from 0 that runs `width` iterations side by side or, with None, any of them in any order.

    Side by side, each statement runs for all the lanes before the next one starts. So the harm is done only if the
    later iteration's access runs first. A condition that is not constant also needs `nest.is_exact`.
    """
    return _Pair(nest, dependence.first, dependence.second, width).apart()


class _Pair:
    def __init__(self, nest: Nest, a: Touch, b: Touch, width: int | None) -> None:
        self.nest, self.a, self.b, self.width = nest, a, b, width
        # In an inner loop, or on threads, a does not always run before b.
        self.either_order = width is None or not set(a.loops).isdisjoint(b.loops)

    def apart(self) -> Value:
        if not are_in_one_array(self.nest, self.a, self.b):
            return self._arrays_apart()
        xs, ys = ([Polynomial.of(index) for index in touch.access.indices] for touch in (self.a, self.b))
        axes = list(zip(xs, ys, strict=True))
        stepwise = ops.any_of(self._steps_apart(x, y) for x, y in axes)
        if stepwise is ops.TRUE or self._triangles_apart(xs, ys):
            return ops.TRUE
        if all((x - y).constant is not None for x, y in axes):
            return stepwise  # their ranges part only in a loop too short to matter
        ranges = [self._below(x, self.a, y, self.b) for x, y in axes] + [
            self._below(y, self.b, x, self.a) for x, y in axes
        ]
        return ops.any_of([stepwise, *ranges])

    def _fixed_step(self, x: Polynomial, y: Polynomial) -> tuple[int, Polynomial] | None:
        """If both indices move by one constant and have no other variable part: that step, and x - y."""
        step, gap = self.nest.step_of(x), x - y
        return (abs(step), gap if step > 0 else -gap) if step and all(map(self.nest.is_invariant, gap.atoms)) else None

    def _steps_apart(self, x: Polynomial, y: Polynomial) -> Value:
        """Whether different iterations have different indices on one axis, or meet in the right order."""
        if not (fixed := self._fixed_step(x, y)):
            return ops.or_(self._spans_apart(x, y), self._columns_apart(x, y))
        step, gap = fixed
        count = self.nest.stop
        reach = Polynomial.of(step * min(self.width, range_of(count)[1]) if self.width else ops.mul(count, step))
        ahead = [gap - reach] if self.either_order else [gap]
        return ops.any_of(self.nest.holds(case) for case in ([-gap - reach], ahead, [gap, -gap]))

    def _spans_apart(self, x: Polynomial, y: Polynomial) -> Value:
        """Whether each iteration keeps to a run of its own, as in a[i * d + j]."""
        nest = self.nest
        lows = nest.least(x, self.a.around), nest.least(y, self.b.around)
        highs = nest.least(-x, self.a.around), nest.least(-y, self.b.around)
        if not (lows[0] and lows[1] and highs[0] and highs[1]):
            return ops.FALSE
        slope = lows[0][0].split(nest.index)[0]
        spans = [low + high for side in (0, 1) for low in lows[side] or () for high in highs[1 - side] or ()]
        is_parallel = all(not (low.split(nest.index)[0] - slope).terms for low in lows[0] + lows[1])
        if not slope.terms or not is_parallel or any(nest.index in span.atoms for span in spans):
            return ops.FALSE
        size = -slope if (slope.constant or 0) < 0 else slope
        return nest.holds(size + span - 1 for span in spans)

    def _columns_apart(self, x: Polynomial, y: Polynomial) -> Value:
        """Whether each iteration keeps to a column of its own, as in a[j * n + i] or a[j * 32 + i]."""
        splits = [
            (Polynomial.of(pitch), x.split(pitch)[1], y.split(pitch)[1])
            for pitch in x.atoms
            if self.nest.is_invariant(pitch)
        ]
        rows = [self._inner_part(each) for each in (x, y)]
        if factor := math.gcd(*rows[0].terms.values(), *rows[1].terms.values()):
            splits.append((Polynomial.of(factor), x - rows[0], y - rows[1]))
        for pitch, column, other_column in splits:
            fixed = self._fixed_step(column, other_column)
            if fixed and not fixed[1].terms:
                reach = Polynomial.of(ops.mul(ops.sub(self.nest.stop, 1), fixed[0]))
                return self.nest.holds([pitch - reach - 1])
        return ops.FALSE

    def _inner_part(self, index: Polynomial) -> Polynomial:
        """The terms that may change within one iteration."""
        nest = self.nest
        return Polynomial(
            {
                atoms: n
                for atoms, n in index.terms.items()
                if any(x is not nest.index and not nest.is_invariant(x) for x in atoms)
            }
        )

    def _triangles_apart(self, xs: list[Polynomial], ys: list[Polynomial]) -> bool:
        """As in d[i, j] and d[j, i] for j from i up: they can meet only on the diagonal, in one iteration."""
        for axis in range(len(xs) - 1):
            for own, other in ((axis, axis + 1), (axis + 1, axis)):
                if self.nest.step_of(xs[own]) and not (xs[own] - ys[other]).terms:
                    for sign in (Polynomial.of(1), Polynomial.of(-1)):
                        sides = (xs[other] - xs[own], self.a), (ys[own] - ys[other], self.b)
                        if all(self._is_never_negative(side.times(sign), touch) for side, touch in sides):
                            return True
        return False

    def _is_never_negative(self, polynomial: Polynomial | None, touch: Touch) -> bool:
        cases = polynomial and self.nest.least(polynomial, touch.around)
        return bool(cases) and all(case.constant is not None and case.constant >= 0 for case in cases or ())

    def _below(self, x: Polynomial, low: Touch, y: Polynomial, high: Touch) -> Value:
        """Whether every x of the whole loop is below every y."""
        tops, bottoms = self.nest.least_ever(-x, low.around), self.nest.least_ever(y, high.around)
        if not tops or not bottoms or not (x - y).terms:
            return ops.FALSE
        return self.nest.holds(bottom + top - 1 for top in tops for bottom in bottoms)

    def _arrays_apart(self) -> Value:
        a, b = self.a.access, self.b.access
        if not all(map(self.nest.is_invariant, (a.pointer, b.pointer, *a.strides, *b.strides, *a.extents, *b.extents))):
            return ops.FALSE
        (a_first, a_last), (b_first, b_last) = _span(a), _span(b)
        return ops.or_(ops.lt(a_last, b_first), ops.lt(b_last, a_first))


def _span(access: Access) -> tuple[Value, Value]:
    reaches = [
        ops.mul(ops.sub(extent, 1), stride) for extent, stride in zip(access.extents, access.strides, strict=True)
    ]
    ends = [reduce(ops.add, [pick(reach, 0) for reach in reaches]) for pick in (ops.minimum, ops.maximum)]
    first, last = (ops.convert(ops.offset(access.pointer, end, access.element), U64) for end in ends)
    return first, last
