"""A rough count of the cycles that an iteration of a loop takes, by which to compare ways of running it."""

from collections.abc import Collection
from functools import partial

from msimd_build.compiler.analyses.layouts import tile_length
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.cost import cycles as cost
from msimd_build.compiler.cost.targets import is_interleaved
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.plain import plain_loops
from msimd_build.compiler.ir.reductions import is_rounded, ring_size
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, all_operands, contains, defined_in, escapes, jumps_to, operands, walk
from msimd_build.compiler.machine import Machine


def in_order(loop: s.For, machine: Machine, trips: int) -> float:
    """If each inner loop runs its own best way, `trips` times unless its length is known."""
    return max(work(loop, machine, trips), latency(loop) * (1 - cost.OVERLAPPED_TRIPS / trips))


def work(loop: s.For, machine: Machine, trips: int = 1) -> float:
    """Likewise, if it never waits."""
    return _Estimate(machine, trips).of(loop.body, loop) + cost.ITERATION


def in_lanes(loop: s.For, machine: Machine, trips: int, panels: Collection[Value] = (), tiles: bool = False) -> float:
    """If the loop runs in lanes, the addresses in `panels` are packed, and inner loops may load `tiles`."""
    return _InLanes(loop, machine, trips, panels, tiles).of(loop.body, loop)


def has_work_for_lanes(loop: s.For) -> bool:
    """Whether lanes would do more than load what its serial blocks need."""
    blocks: s.Body = [each for each in walk(loop.body) if isinstance(each, s.Block) and each.serial]
    rest = [each for each in walk(loop.body) if not isinstance(each, s.Pin | s.Let | s.Load | s.Check | s.Jump)]
    if not blocks or not set(walk(blocks)).issuperset(rest):
        return True
    serial, uniformity = defined_in(blocks), Uniformity(loop.index, plain_loops(loop.body))
    values = (each for each in subvalues(all_operands(loop.body)) if each.op not in ("element", "inside"))
    return any(cost.scalar(x) and serial.isdisjoint(x.temps) and uniformity.stride(x) is None for x in values)


def latency(loop: s.For) -> float:
    """Of the longest chain from a carried variable to its next value."""
    pairs = (
        pair for jump in jumps_to(loop.label, loop.body) for pair in zip(loop.label.values, jump.values, strict=True)
    )
    return max((chain(variable, value) for variable, value in pairs), default=0)


def chain(start: Temp, end: Value) -> float:
    known: dict[Value, float] = {start: 0}

    def length(value: Value) -> float:
        if value not in known:
            known[value] = max(length(arg) for arg in value.args if start in arg.temps) + cost.latency(value)
        return known[value]

    return length(end) if start in end.temps else 0


class _Estimate:
    def __init__(self, machine: Machine, trips: int) -> None:
        self.machine, self.trips = machine, trips
        self.seen: set[Value] = set()

    def of(self, body: s.Body, loop: s.For | s.Loop) -> float:
        """`loop` is the innermost around it, out of which invariants move."""
        skips = partial(self._is_free, defined_in([loop]))
        return sum(self._with_values(statement, skips, loop) for statement in body)

    def _is_free(self, local: frozenset[Temp], value: Value) -> bool:
        return value in self.seen or value.op == "element" or local.isdisjoint(value.temps)

    def _with_values(self, statement: s.Statement, skips: partial[bool], loop: s.For | s.Loop) -> float:
        new = [] if isinstance(statement, s.Pin) else list(subvalues(operands(statement), skips))
        self.seen.update(new)
        own = sum(map(self.value, new))
        match statement:
            case s.For() | s.Loop():
                return own + self.loop(statement)
            case s.If(_, then, otherwise):
                arms = [sum(self._with_values(each, skips, loop) for each in arm) for arm in (then, otherwise)]
                return own + self.branch(statement, arms)
            case s.Block(_, inner):
                return own + self.block(statement, [self._with_values(each, skips, loop) for each in inner])
            case s.Load() | s.Store():
                return own + self.access(statement)
        return own + self.other(statement)

    def trips_of(self, loop: s.For | s.Loop) -> int:
        is_known = isinstance(loop, s.For) and loop.start.op == loop.stop.op == "const"
        return max(loop.stop.constant - loop.start.constant, 0) if isinstance(loop, s.For) and is_known else self.trips

    def value(self, value: Value) -> float:
        return cost.scalar(value)

    def access(self, statement: s.Load | s.Store) -> float:
        return cost.STORE if isinstance(statement, s.Store) else cost.LOAD

    def other(self, statement: s.Statement) -> float:
        return cost.OPERATION * isinstance(statement, s.Reduce)

    def branch(self, branch: s.If, arms: list[float]) -> float:
        return cost.BRANCH + (arms[1] if branch.unlikely else sum(arms) / 2)

    def block(self, block: s.Block, statements: list[float]) -> float:
        return sum(statements)

    def loop(self, loop: s.For | s.Loop) -> float:
        trips = self.trips_of(loop)
        if isinstance(loop, s.Loop):
            return cost.LOOP + trips * (self.of(loop.body, loop) + cost.ITERATION)
        ways = [] if loop.is_in_lanes else [cost.LOOP + trips * in_order(loop, self.machine, self.trips)]
        if not loop.label.values and escapes([loop]) == [] and (loop.is_in_lanes or not contains(loop.body, *LOOPS)):
            estimate = _InLanes(loop, self.machine, self.trips)
            entry = cost.VECTOR_LOOP + cost.REDUCTION * len(loop.reductions)
            # What does not fill a ring goes a register at a time, and each of those turns the whole ring.
            rings = [ring_size(each) for each in loop.reductions if is_rounded(each)]
            turns = sum(trips % size * size for size in rings) / estimate.lanes**2
            ways.append(entry + cost.TURN * turns + max(trips, estimate.lanes) * estimate.of(loop.body, loop))
        return min(ways)


class _InLanes(_Estimate):
    def __init__(
        self, loop: s.For, machine: Machine, trips: int, panels: Collection[Value] = (), tiles: bool = False
    ) -> None:
        super().__init__(machine, trips)
        self.panels, self.uniformity = panels, Uniformity(loop.index, plain_loops([s.Block(loop.label, loop.body)]))
        self.tiled = [each.index for each in walk(loop.body) if isinstance(each, s.For) and tiles]
        self.serial = {
            temp for each in walk(loop.body) if getattr(each, "serial", False) for temp in defined_in([each])
        }
        floats = [value.type.bits for value in subvalues(all_operands(loop.body)) if value.type.is_float]
        self.lanes = machine.vector_bits // max(
            [8, *floats, *(each.access.element.bits for each in touches(loop.body))]
        )

    def value(self, value: Value) -> float:
        if not self.serial.isdisjoint(value.temps):
            return cost.scalar(value) + cost.SPILL * sum(self._is_spilled(arg) for arg in value.args)
        return cost.vector(value, self.lanes) if self.uniformity.stride(value) is None else 0

    def _is_spilled(self, value: Value) -> bool:
        return self.serial.isdisjoint(value.temps) and self.uniformity.stride(value) is None

    def access(self, statement: s.Load | s.Store) -> float:
        scalar, access = super().access(statement), Access.of(statement.address)
        if not self.serial.isdisjoint(temp for value in operands(statement) for temp in value.temps):
            return scalar
        stride = self.uniformity.stride(statement.address)
        if statement.address in self.panels or (stride and stride.constant in (0, 1, -1)):
            return scalar / self.lanes
        if is_interleaved(stride, access.element) or access.table:
            return (scalar + cost.SHUFFLES) / self.lanes
        if isinstance(statement, s.Store):
            return cost.SCATTER
        is_tiled = stride and any(tile_length(access, index) for index in self.tiled) and self.trips >= cost.TILED_TRIPS
        return cost.TILE if is_tiled else cost.GATHER

    def other(self, statement: s.Statement) -> float:
        if isinstance(statement, s.Scan):
            return self.lanes.bit_length() / self.lanes
        return super().other(statement) / self.lanes

    def branch(self, branch: s.If, arms: list[float]) -> float:
        if not self.serial.isdisjoint(branch.condition.temps):
            return super().branch(branch, arms)
        is_serial = any(getattr(each, "serial", False) for each in walk([branch]))
        return cost.BRANCH / self.lanes + (arms[1] if branch.unlikely else sum(arms) / (1 + is_serial))

    def block(self, block: s.Block, statements: list[float]) -> float:
        return sum(statements) + cost.ITERATION * block.serial

    def loop(self, loop: s.For | s.Loop) -> float:
        ends = (loop.start, loop.stop) if isinstance(loop, s.For) else ()
        busy = 1 if ends and all(map(self.uniformity.is_uniform, ends)) else cost.BUSY_LANES
        each = self.of(loop.body, loop) + cost.ITERATION / self.lanes
        return cost.LOOP / self.lanes + self.trips_of(loop) * each / busy
