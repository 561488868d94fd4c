"""Writes the test, made before a `parallel` goes to threads, that no iteration touches an element of another's.

It runs the loop's indices alone. Each access claims a run of elements, or many if it takes an inner loop to list them.
Claims that rise from one iteration to the next, as the rows of a sparse matrix do, need no memory to compare. Otherwise
each element that is stored into is marked with its iteration, which settles a permutation.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import reduce

from msimd_build.compiler.analyses.foresight import Foresight
from msimd_build.compiler.analyses.independence import Doubt, Independence
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import Touch
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import POINTER, U32
from msimd_build.compiler.ir.values import Temp, Value, temps_in
from msimd_build.compiler.ir.walk import bodies, terminates

DEPENDENT = s.Fault("RuntimeError", "the iterations may depend on each other")  # never raised
_SMALL = 2**61  # three such numbers can be added

Guards = tuple[tuple[s.If, bool], ...]
Claim = Callable[[Touch, Value, Value], None]  # given the first element and the one after the last


def inspect(out: Builder, loop: s.For, found: Independence, first: Value, last: Value) -> None:
    """Emits code that fails unless the iterations from `first` up to `last` are independent."""
    with out.when(ops.not_(found.condition)):
        if not found.doubts:
            out.emit(s.Check(ops.FALSE, DEPENDENT))
        for doubt in found.doubts:
            inspection = _Inspection(out, loop, doubt, first, last)
            with out.block() as cleared:
                with out.block() as unordered:
                    inspection.in_order(unordered)
                    out.jump(cleared)
                inspection.by_marks()


def _guarded(body: s.Body, guards: Guards) -> Iterator[tuple[s.Statement, Guards]]:
    """Each statement, with the ways that branches must go for it to run."""
    for statement in body:
        yield statement, guards
        if not isinstance(statement, s.If):
            yield from (each for inner in bodies(statement) for each in _guarded(inner, guards))
            continue
        yield from _guarded(statement.then, (*guards, (statement, True)))
        yield from _guarded(statement.otherwise, (*guards, (statement, False)))
        if terminates(statement.then) != terminates(statement.otherwise):
            guards = (*guards, (statement, terminates(statement.otherwise)))


class _Inspection:
    def __init__(self, out: Builder, loop: s.For, doubt: Doubt, first: Value, last: Value) -> None:
        self.out, self.loop, self.doubt, self.first, self.last = out, loop, doubt, first, last
        self.foresight = Foresight(loop)
        self.guards = dict(_guarded(loop.body, ()))
        self.extents = [doubt.accesses[0].access.extents[axis] for axis in doubt.axes]

    def in_order(self, otherwise: s.Label) -> None:
        out = self.out
        top = out.cell(ops.ZERO)
        with out.count(self.first, self.last, final=True) as iteration:
            floor = out.get(top)

            def claim(touch: Touch, low: Value, high: Value) -> None:
                out.jump_if(ops.lt(low, floor), otherwise)
                out.set(top, ops.maximum(out.get(top), high))

            self._claims(iteration, self.doubt.accesses, claim)

    def by_marks(self) -> None:
        out, size = self.out, reduce(ops.mul, self.extents)
        out.emit(s.Check(ops.lt(self.last, U32.highest), DEPENDENT))
        out.emit(
            s.Allocate(marks := Temp(POINTER, "marks", origin=Origin("marks", "allocation")), ops.mul(size, 4), True)
        )

        def claim(touch: Touch, low: Value, high: Value) -> None:
            with out.count(low, high, final=True) as position:
                address = Access(U32, marks, (size,), (ops.ONE,), (position,)).address()
                owner = out.load(U32, address)
                out.emit(s.Check(ops.or_(ops.eq(owner, 0), ops.eq(owner, mark)), DEPENDENT))
                if touch.stores:
                    out.store(address, mark)

        for stores in (True, False):
            if accesses := [touch for touch in self.doubt.accesses if touch.stores == stores]:
                with out.count(self.first, self.last, final=True) as iteration:
                    mark = ops.convert(ops.add(iteration, 1), U32)
                    self._claims(iteration, accesses, claim)

    def _claims(self, iteration: Value, accesses: Sequence[Touch], claim: Claim) -> None:
        for touch in accesses:
            with ExitStack() as scopes:
                low, high = self._run_of(touch, ops.Rewriter({self.loop.index: iteration}), scopes)
                claim(touch, low, high)

    def _run_of(self, touch: Touch, values: ops.Rewriter, scopes: ExitStack) -> tuple[Value, Value]:
        """Enters the loops and branches in which the access claims a run that is not empty, and gives its ends."""
        out, behind = self.out, self.foresight.indices_behind
        *outer, index = (touch.access.indices[axis] for axis in self.doubt.axes)
        needed = behind(*outer, index) or frozenset()
        loops = [each for each in touch.around if isinstance(each, s.For) and each.index in needed]
        # The innermost loop need not run if it only counts along the last axis.
        slope, rest = Polynomial.of(index).split(loops[-1].index) if loops else (Polynomial({}), Polynomial({}))
        along = (
            loops.pop() if slope.constant == 1 and loops[-1].index not in (behind(*outer, *rest.atoms) or ()) else None
        )
        known = {self.loop.index}
        guards = list(self.guards[touch.statement])
        for loop in [*loops, None]:
            for branch, outcome in list(guards):
                if (indices := behind(branch.condition)) is not None and indices <= known:
                    guards.remove((branch, outcome))
                    condition = self._foreseen(branch.condition, values)
                    scopes.enter_context(out.when(condition if outcome else ops.not_(condition)))
            if loop:
                start, stop = (self._foreseen(end, values) for end in (loop.start, loop.stop))
                values.known[loop.index] = scopes.enter_context(out.count(start, stop, final=True))
                known.add(loop.index)
        parts = (rest.value(), along.start, along.stop) if along else (index, ops.ZERO, ops.ONE)
        base, start, stop = (self._foreseen(part, values) for part in parts)
        is_small = ops.all_of(ops.inside(ops.add(each, _SMALL), 2 * _SMALL) for each in (base, start, stop))
        out.emit(s.Check(is_small, DEPENDENT))
        # What lies outside the array is never touched.
        low, high = ops.maximum(ops.add(base, start), 0), ops.minimum(ops.add(base, stop), self.extents[-1])
        row, is_inside = ops.ZERO, ops.lt(low, high)
        for each, extent, inner_extent in zip(outer, self.extents, self.extents[1:], strict=False):
            is_inside = ops.and_(is_inside, ops.inside(position := self._foreseen(each, values), extent))
            row = ops.mul(ops.add(row, position), inner_extent)
        scopes.enter_context(out.when(is_inside))
        return ops.add(row, low), ops.add(row, high)

    def _foreseen(self, value: Value, values: ops.Rewriter) -> Value:
        """Emits the loads that the value needs. One that would stray fails the inspection."""
        for temp in temps_in([value]):
            match self.foresight.definitions.get(temp) if temp not in values.known else None:
                case s.Let(_, hidden):
                    values.known[temp] = self.out.shallow(self._foreseen(hidden, values))
                case s.Load(_, address):
                    access = Access.of(self._foreseen(address, values))
                    self.out.emit(s.Check(ops.all_of(map(ops.inside, access.indices, access.extents)), DEPENDENT))
                    values.known[temp] = self.out.load(temp.type, access.address())
        return values(value)
