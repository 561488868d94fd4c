"""Writes the code that takes a loop's iterations through its stages."""

from dataclasses import replace

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.cost.targets import costs_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.reductions import (
    accumulated,
    by_reduction,
    combine,
    identity,
    is_extreme_float,
    is_rounded,
    results_from,
)
from msimd_build.compiler.ir.types import BOOL, Shape
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, find, rewrite
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Pattern
from msimd_build.compiler.vectoriser.accumulators import Accumulator, Best, Extreme, Lanes, Unordered
from msimd_build.compiler.vectoriser.control import Control, Functions, Mask
from msimd_build.compiler.vectoriser.memory import Memory
from msimd_build.compiler.vectoriser.rings import Ordered, Ring
from msimd_build.compiler.vectoriser.scans import Previous, Running
from msimd_build.compiler.vectoriser.stage_choice import Stages
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.widening import Widening
from msimd_build.compiler.vectoriser.widths import Profile


class Skeleton:
    def __init__(self, machine: Machine, loop: s.For, profile: Profile, name: str, functions: Functions) -> None:
        self.costs, self.functions = costs_of(machine), functions
        self.machine, self.loop, self.lane_bits, self.name = machine, loop, profile.lane_bits, name
        self.patterns: dict[s.Statement, Pattern] = {}  # of the wide stage's accesses
        self.out = out = Builder()
        out.site = loop.site
        self.next = loop.progress or out.cell(ops.ZERO)
        self.totals = {
            each: [out.cell(value) for value in initial] for each, initial in by_reduction(loop, loop.initial)
        }
        ordered = [each for each in loop.reductions if is_rounded(each)]
        spare = min(self.costs.ring_registers[not profile.is_light] // max(len(ordered), 1), self.costs.most_to_turn)
        self.rings = {
            each: Ring(out, each, loop.count, machine.vector_bits // each.type.bits, spare) for each in ordered
        }
        self.lanes: dict[s.Reduction, Lanes] = {}

    def write(self, stages: Stages) -> s.Body:
        out = self.out
        (self._some if self.loop.progress else self._all)(stages)
        for reduction, cells in self.totals.items():
            if partial := self.rings.get(reduction) or self.lanes.get(reduction):
                out.set_all(cells, combine(reduction, out.get_all(cells), [partial.total(out)]))
        setups = (each for lanes in self.lanes.values() for each in lanes.setup.body)
        return [*setups, *out.body, *results_from(self.loop, self.totals)]

    def _some(self, stages: Stages) -> None:
        """A prefix has no scalar stage. What comes before the wide one is for the narrow one, which may overshoot."""
        out, count, (wide, narrow, _) = self.out, self.loop.count, stages
        start = wide[0].low if wide else ops.ZERO
        overshoot = narrow.shape.width - 1 if narrow and not narrow.is_masked else 0
        with out.loop() as again:
            is_early = ops.FALSE if start is ops.ZERO else ops.lt(out.get(self.next), start)
            stop = ops.select(is_early, ops.add(ops.minimum(start, ops.sub(count, overshoot)), overshoot), count)
            self._vectors(stages, is_early, stop, None)
            out.jump_if(ops.and_(is_early, ops.ge(out.get(self.next), start)), again)

    def _vectors(self, stages: Stages, is_early: Value, stop: Value, replay: s.Label | None) -> None:
        out, (wide, narrow, strided) = self.out, stages
        with out.when(ops.not_(is_early)):
            for stage, name in zip(wide, (self.name, "middle"), strict=False):
                self._vector(stage, stage.high, replay, name)
            if strided:
                with out.when(ops.gt(strided.high, 0), unlikely=True):
                    self._vector(strided, strided.high, replay, "strided")
        if narrow:
            with out.when(ops.ge(out.get(self.next), narrow.low) if narrow.low is not ops.ZERO else ops.TRUE):
                self._vector(narrow, ops.minimum(narrow.high, stop), replay, "tail")

    def _all(self, stages: Stages) -> None:
        out, count, (wide, narrow, _) = self.out, self.loop.count, stages
        has_scalar_stage = not contains(self.loop.body, s.LaneOperation)
        # A replay abandons the stage's accumulators, and under `fastmath` scalar code may pass the check that failed.
        may_lose_totals = any(each.mode for each in self.loop.reductions)
        # The other stages take what comes before the wide one, and then it goes round again.
        start = wide[0].low if wide else ops.ZERO
        with out.loop() as again:
            is_early = ops.FALSE if start is ops.ZERO else ops.lt(out.get(self.next), start)
            stop = ops.select(is_early, ops.minimum(start, count), count)
            with out.block() as replay:
                self._vectors(stages, is_early, stop, replay if has_scalar_stage and not may_lose_totals else None)
            if has_scalar_stage:
                self._scalar(stop, is_rare=bool(narrow and narrow.is_masked), is_alone=not wide and not narrow)
            out.set(self.next, stop)
            out.jump_if(ops.lt(stop, count), again)

    def _vector(self, stage: Stage, limit: Value, replay: s.Label | None, name: str) -> None:
        out, shape, body = self.out, stage.shape, stage.body
        widen = Widening(shape, Uniformity(stage.index, body))
        memory = Memory(out, self.machine, widen, stage)
        accumulators = {each: self._accumulator(each, shape, body) for each in self.totals}
        last_start = ops.sub(limit, 1 if stage.is_masked else shape.width)
        with out.collect() as code:
            with out.block() as stopped:
                with out.loop(s.VectorStage(name, self.lane_bits, stage.is_masked)) as again:
                    out.emit(s.Let(stage.index, first := out.get(self.next)))
                    mask = self._first_lanes(stage, ops.sub(limit, first))
                    for accumulator in accumulators.values():
                        accumulator.begin_iteration()
                    on_failure = stopped if self.loop.progress else replay
                    Control(out, widen, memory, accumulators, on_failure, stopped, self.functions).run(
                        body, Mask(mask, is_live=True)
                    )
                    out.site = self.loop.site
                    for accumulator in accumulators.values():
                        accumulator.end_iteration(first)
                    out.set(self.next, following := ops.add(first, shape.width))
                    out.jump_if(ops.le(following, last_start), again)
                if stage.is_masked:
                    out.set(self.next, limit)
            for accumulator in accumulators.values():
                accumulator.finish()
        with out.loop() as once_more:
            with out.when(ops.le(out.get(self.next), last_start)):
                out.emit(
                    *(each for accumulator in accumulators.values() for each in accumulator.setup.body), *clone(code)
                )
            has_room = ops.and_(stage.steps_back, ops.ge(last_start, stage.low))
            reached = out.get(self.next)
            with out.when(ops.and_(has_room, ops.and_(ops.gt(reached, last_start), ops.lt(reached, limit)))):
                out.set(self.next, last_start)
                out.jump(once_more)
        if name == self.name:
            self.patterns = memory.patterns

    def _first_lanes(self, stage: Stage, count: Value) -> Value:
        shape = stage.shape
        if not stage.is_masked:
            return const(BOOL.shaped(shape), True)
        type = count.type.as_signed(max(self.lane_bits, 8 if shape.width < 128 else 16))
        return ops.lt(
            vectors.ramp(type, shape), vectors.splat(ops.convert(ops.minimum(count, shape.width), type), shape)
        )

    def _accumulator(self, reduction: s.Reduction, shape: Shape, body: s.Body) -> Accumulator:
        if reduction in self.rings:
            return Ordered(self.out, reduction, shape, self.rings[reduction], self.next)
        if reduction.op == "previous":
            return Previous(self.out, reduction, shape, self.totals[reduction])
        if any(each.reduction is reduction for each in find(body, s.Scan)):
            return Running(self.out, reduction, shape, self.totals[reduction])
        if reduction.op == "best":
            return Best(self.out, reduction, shape, self.totals[reduction], body)
        if is_extreme_float(reduction):
            return Extreme(self.out, reduction, shape, self.totals[reduction])
        return Unordered(self.out, reduction, shape, self.lanes.setdefault(reduction, Lanes(reduction)), self.machine)

    def _scalar(self, stop: Value, is_rare: bool, is_alone: bool) -> None:
        out, first = self.out, self.out.get(self.next)
        body = self.loop.body if is_alone else rewrite(self.loop.body, _left_alone)
        index, has_many_exits = self.loop.index.another(), len(find(body, s.Check)) > self.costs.most_exits
        body = clone(body, {self.loop.index: ops.opaque(index) if has_many_exits else index})
        with out.when(ops.lt(first, stop), unlikely=is_rare):
            for ring in self.rings.values():
                ring.bring(out, "memory")
            with out.count(first, stop, index, not is_alone):
                own = {each: [out.cell(identity(each.op, ring.type))] for each, ring in self.rings.items()}
                out.emit(*accumulated(body, self.totals | own))
                for reduction, ring in self.rings.items():
                    ring.add_in_memory(out, index, out.get(own[reduction][0]))
            for ring in self.rings.values():
                ring.put_back(out, "memory")


def _left_alone(statement: s.Statement) -> s.Body | None:
    return [replace(statement, final=True)] if isinstance(statement, s.For | s.Loop) else None
