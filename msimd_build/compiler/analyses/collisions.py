"""Finds two iterations that are sure to touch one element, by running a few of them on symbols.

Whatever is loaded is unknown, and code under an unknown condition is skipped. A length, count or divisor that comes
from outside the loop is taken not to be tiny. So a collision that is found follows from the index expressions.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import contains, defined_in, escapes

_LARGE = 1000  # what a symbol is taken to be
_GROUP_SIZE = 64  # for a work-group whose size is a symbol
_MOST_TRIPS = 32
_MOST_STEPS = 1_000  # for each iteration


class Collision(NamedTuple):
    store: s.Store
    other: s.Load | s.Store
    iterations: tuple[int, int]  # of the store, and of the other access


def find_collision(loop: s.For) -> Collision | None:
    """In a work-group, only accesses with no barrier between them count."""
    symbols: dict[Value, Value | None] = {}
    count = loop.count.constant
    if count is None and loop.kind == "workgroup" and len(loop.count.temps) == 1:
        symbols = {temp: const(temp.type, _GROUP_SIZE) for temp in loop.count.temps if temp.type.is_integer}
        count = _Run(loop, frozenset(), symbols).number(loop.count)
    ends = [count // 2 - 1, count - 2, count - 1] if count else []
    count = min(range_of(loop.count)[1], _GROUP_SIZE + 1) if count is None else count
    sample = {*range(9), *(1 << power for power in range(10)), *ends}
    seen: dict[object, list[tuple[int, s.Load | s.Store]]] = {}
    local = defined_in([loop])
    for iteration in sorted(each for each in sample if 0 <= each < count):
        run = _Run(loop, local, symbols | {loop.index: const(I64, iteration)})
        run.sequence(loop.body)
        for place, access in run.accesses:
            for earlier, other in seen.get(place, []):
                if isinstance(access, s.Store) and not _are_alike(access, other, local):
                    return Collision(access, other, (iteration, earlier))
                if isinstance(other, s.Store) and not _are_alike(other, access, local):
                    return Collision(other, access, (earlier, iteration))
        for place, access in run.accesses:
            if all(access is not other for _, other in seen.setdefault(place, [])):
                seen[place].append((iteration, access))
    return None


def _are_alike(store: s.Store, other: s.Load | s.Store, local: frozenset[Temp]) -> bool:
    """Whether both store one value, in which case their order is of no account."""
    return isinstance(other, s.Store) and store.value is other.value and local.isdisjoint(store.value.temps)


class _Exit(NamedTuple):
    """A jump. With no label, it ends the run; with no values, it may be any jump within the label's statement."""

    label: s.Label | None
    values: list[Value | None] | None = None


class _Run:
    def __init__(self, loop: s.For, local: frozenset[Temp], known: dict[Value, Value | None]) -> None:
        self.local, self.known, self.heeds_barriers = local, known, loop.kind == "workgroup"
        self.accesses: dict[tuple[object, s.Load | s.Store], None] = {}
        self.barriers = 0
        self.steps = 0
        self.open: list[s.Block | s.Loop | s.For] = []

    def value(self, value: Value, memo: dict[Value, Value | None] | None = None) -> Value | None:
        if isinstance(value, Temp):
            return self.known.get(value, None if value in self.local else value)
        memo = {} if memo is None else memo
        if value not in memo:
            args = [self.value(arg, memo) for arg in value.args]
            known = [arg for arg in args if arg]
            memo[value] = _with_large_divisor(ops.with_args(value, known)) if len(known) == len(args) else None
        return memo[value]

    def number(self, value: Value) -> int | None:
        found = self.value(value)
        return found.constant if found else None

    def sequence(self, body: s.Body) -> _Exit | None:
        for statement in body:
            self.steps += 1
            if left := _Exit(None) if self.steps > _MOST_STEPS else self._statement(statement):
                return left
        return None

    def _statement(self, statement: s.Statement) -> _Exit | None:
        match statement:
            case s.Let(result, value):
                self.known[result] = self.value(value)
            case s.Load(_, address) | s.Store(address):
                if place := self.value(address):
                    access = Access.of(place)
                    indices = [frozenset(Polynomial.of(index).terms.items()) for index in access.indices]
                    self.accesses[(self.barriers, access.pointer, *indices), statement] = None
            case s.Barrier():
                self.barriers += self.heeds_barriers
            case s.Check(condition) if self.number(condition) is False:
                return _Exit(None)
            case s.Jump(label, values):
                return _Exit(label, [self.value(value) for value in values])
            case s.If(condition, then, otherwise):
                outcome = self.number(condition)
                return self._skip(statement) if outcome is None else self.sequence(then if outcome else otherwise)
            case s.Block(label):
                left = self._inside(statement)
                if not left or left.label is not label:
                    return left
                self._set(label.values, left.values)
            case s.Loop() | s.For():
                return self._loop(statement)
        return None

    def _inside(self, statement: s.Block | s.Loop | s.For) -> _Exit | None:
        self.open.append(statement)
        left = self.sequence(statement.body)
        self.open.pop()
        return left

    def _set(self, temps: Iterable[Temp], values: list[Value | None] | None) -> None:
        self.known |= dict(zip(temps, values, strict=True)) if values else dict.fromkeys(temps)

    def _skip(self, statement: s.Statement) -> _Exit | None:
        """Goes on from the furthest place that the statement could jump to."""
        labels = escapes([statement])
        skipped = next((each for each in self.open if each.label in labels), None)
        leaves_all = not set(labels) <= {each.label for each in self.open}
        if leaves_all or (self.heeds_barriers and contains([skipped or statement], s.Barrier)):
            return _Exit(None)
        return _Exit(skipped.label) if skipped else None

    def _loop(self, loop: s.Loop | s.For) -> _Exit | None:
        trips, start = self._trips(loop) if isinstance(loop, s.For) else (_MOST_TRIPS + 1, None)
        carried: list[Value | None] | None = [self.value(value) for value in loop.initial[: len(loop.label.values)]]
        for trip in range(min(2 if trips is None else trips, _MOST_TRIPS if self.heeds_barriers else 4)):
            self._set(loop.label.values, carried)
            if isinstance(loop, s.For):
                self.known[loop.index] = start and ops.add(start, trip)
            left = self._inside(loop)
            if left and left.label is not loop.label:
                return left
            carried = left.values if left else None
        is_done = trips is not None and 0 < trips <= (_MOST_TRIPS if self.heeds_barriers else 4)
        if isinstance(loop, s.For):
            self._set(loop.results, carried if is_done and loop.label.values else None)
        return None if is_done else self._skip(loop)

    def _trips(self, loop: s.For) -> tuple[int | None, Value | None]:
        """How many, and the first index. None stands for many, and 0 for perhaps none."""
        start, stop = self.value(loop.start), self.value(loop.stop)
        if not start or not stop:
            return 0, None
        distance = Polynomial.of(stop) - Polynomial.of(start)
        if distance.constant is not None:
            return max(distance.constant, 0), start
        example = ops.Rewriter({temp: const(temp.type, _LARGE) for temp in start.temps | stop.temps})
        return None if (example(ops.sub(stop, start)).constant or 0) > 1 else 0, start


def _with_large_divisor(value: Value) -> Value:
    match value:
        case Value("floordiv" | "mod" as op, (Value("const") as small, Temp())) if 0 <= small.constant < _LARGE:
            return small if op == "mod" else const(value.type, 0)
    return value
