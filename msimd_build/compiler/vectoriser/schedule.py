"""Writes the code that takes a loop's iterations through its stages."""

from collections.abc import Sequence
from dataclasses import replace

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Pattern
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.reductions import accumulated, combine, identity, is_ordered, with_initial
from msimd_build.compiler.tree.types import BOOL, Shape
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import contains, rewrite, rewrite_values, walk
from msimd_build.compiler.vectoriser.accumulators import Accumulator, Best, Extreme, Lanes, Unordered
from msimd_build.compiler.vectoriser.control import Control, Mask
from msimd_build.compiler.vectoriser.memory import Memory
from msimd_build.compiler.vectoriser.rings import Ordered, Ring
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.strategies import Profile
from msimd_build.compiler.vectoriser.tuning.carried_masks import carry_masks_in_lanes
from msimd_build.compiler.vectoriser.tuning.estimates import estimate_quotients
from msimd_build.compiler.vectoriser.tuning.narrowing import Narrowing
from msimd_build.compiler.vectoriser.tuning.shortcuts import take_shortcuts
from msimd_build.compiler.vectoriser.widening import Widening

# The time that LLVM spends on a counted loop grows with the square of its exits. Past so many, it is shown no counter.
_MOST_EXITS = 48

# A narrow stage moves every register of a ring each time round. Past so many, the ring is faster in memory.
_MOST_TO_TURN = 8


class Schedule:
    def __init__(self, machine: Machine, loop: s.Spread, profile: Profile, name: str) -> None:
        self.machine, self.loop, self.lane_bits, self.name = machine, loop, profile.lane_bits, name
        self.patterns: dict[s.Statement, Pattern] = {}  # of the wide stage's accesses
        self.out = out = Builder()
        out.site = loop.site
        self.next = out.cell(ops.ZERO)
        self.totals = {each: [out.cell(value) for value in initial] for each, initial in with_initial(loop)}
        ordered = [each for each in loop.reductions if is_ordered(each)]
        spare = min(machine.registers // (2 if profile.is_light else 4) // max(len(ordered), 1), _MOST_TO_TURN)
        self.rings = {
            each: Ring(out, each, loop.count, machine.vector_bits // each.results[0].type.bits, spare)
            for each in ordered
        }
        self.lanes: dict[s.Reduction, Lanes] = {}

    def write(self, wide: Sequence[Stage], narrow: Stage | None) -> s.Body:
        out, count = self.out, self.loop.count
        has_scalar_stage = not contains(self.loop.body, s.LaneOperation)
        # A replay abandons the stage's accumulators, and under `fastmath` scalar code may pass the check that failed.
        may_lose_totals = any(each.mode for each in self.loop.reductions)
        # The other stages take what comes before the wide one, and then it goes round again.
        start = wide[0].low if wide else ops.ZERO
        with out.loop() as again:
            is_early = ops.FALSE if start is ops.ZERO else ops.lt(out.get(self.next), start)
            stop = ops.select(is_early, ops.minimum(start, count), count)
            with out.block() as replay:
                on_error = replay if has_scalar_stage and not may_lose_totals else None
                with out.when(ops.not_(is_early)):
                    for stage, name in zip(wide, (self.name, "middle"), strict=False):
                        self._vector(stage, stage.high, on_error, name)
                if narrow:
                    with out.when(ops.ge(out.get(self.next), narrow.low) if narrow.low is not ops.ZERO else ops.TRUE):
                        self._vector(narrow, ops.minimum(narrow.high, stop), on_error, "tail")
            if has_scalar_stage:
                self._scalar(stop, is_rare=bool(narrow and narrow.is_masked), is_alone=not wide and not narrow)
            out.set(self.next, stop)
            out.jump_if(ops.lt(stop, count), again)
        for reduction, cells in self.totals.items():
            if partial := self.rings.get(reduction) or self.lanes.get(reduction):
                out.set_all(cells, combine(reduction, out.get_all(cells), [partial.total(out)]))
            out.emit(*(s.Get(result, cell) for result, cell in zip(reduction.results, cells, strict=True)))
        body = [*(each for lanes in self.lanes.values() for each in lanes.setup.body), *out.body]
        return body if self.machine.has_mask_registers else carry_masks_in_lanes(body, self.lane_bits)

    def _vector(self, stage: Stage, limit: Value, replay: s.Label | None, name: str) -> None:
        out, shape, body = self.out, stage.shape, stage.body
        widen = Widening(shape, Uniformity(stage.index, body))
        memory = Memory(out, self.machine, widen, stage)
        accumulators = {each: self._accumulator(each, shape, body) for each in self.totals}
        last_start = ops.sub(limit, 1 if stage.is_masked else shape.width)
        with out.collect() as code:
            with out.loop(name) as again:
                out.emit(s.Let(stage.index, first := out.get(self.next)))
                mask = (
                    self._first_lanes(shape, ops.sub(limit, first))
                    if stage.is_masked
                    else const(BOOL.shaped(shape), True)
                )
                for accumulator in accumulators.values():
                    accumulator.begin_iteration()
                Control(out, widen, memory, accumulators, replay).run(body, Mask(mask, is_live=True))
                out.site = self.loop.site
                for accumulator in accumulators.values():
                    accumulator.end_iteration(first)
                out.set(self.next, following := ops.add(first, shape.width))
                out.jump_if(ops.le(following, last_start), again)
            if stage.is_masked:
                out.set(self.next, limit)
            for accumulator in accumulators.values():
                accumulator.finish()
        code = estimate_quotients(self.machine, rewrite_values(code, Narrowing(self.lane_bits)))
        code = code if stage.is_masked else take_shortcuts(self.machine, code)
        with out.loop() as once_more:
            with out.when(ops.le(out.get(self.next), last_start)):
                out.emit(*(each for accumulator in accumulators.values() for each in accumulator.setup.body), *code)
            has_room = ops.and_(stage.steps_back, ops.ge(last_start, stage.low))
            with out.when(ops.and_(has_room, ops.lt(out.get(self.next), limit))):
                out.set(self.next, last_start)
                out.jump(once_more)
        self.patterns = self.patterns or memory.patterns

    def _first_lanes(self, shape: Shape, count: Value) -> Value:
        type = count.type.as_signed(max(self.lane_bits, 8 if shape.width < 128 else 16))
        return ops.lt(
            vectors.ramp(type, shape), vectors.splat(ops.convert(ops.minimum(count, shape.width), type), shape)
        )

    def _accumulator(self, reduction: s.Reduction, shape: Shape, body: s.Body) -> Accumulator:
        if reduction in self.rings:
            return Ordered(self.out, reduction, shape, self.rings[reduction], self.next)
        if reduction.op == "best":
            return Best(self.out, reduction, shape, self.totals[reduction], body)
        if (
            reduction.op in ("min", "max")
            and reduction.results[0].type.is_float
            and self.machine.is_x86
            and not reduction.mode
        ):
            return Extreme(self.out, reduction, shape, self.totals[reduction][0])
        return Unordered(self.out, reduction, shape, self.lanes.setdefault(reduction, Lanes(reduction)), self.machine)

    def _scalar(self, stop: Value, is_rare: bool, is_alone: bool) -> None:
        out, first = self.out, self.out.get(self.next)
        body = self.loop.body if is_alone else rewrite(self.loop.body, _left_alone)
        if sum(isinstance(each, s.Check) for each in walk(body)) > _MOST_EXITS:
            body = rewrite_values(body, ops.Rewriter({self.loop.index: ops.opaque(self.loop.index)}))
        with out.when(ops.lt(first, stop), unlikely=is_rare):
            for ring in self.rings.values():
                ring.bring(out, "memory")
            with out.count(first, stop, self.loop.index, not is_alone) as index:
                own = {each: [out.cell(identity(each.op, ring.type))] for each, ring in self.rings.items()}
                out.emit(*accumulated(body, self.totals | own))
                for reduction, ring in self.rings.items():
                    ring.add_in_memory(out, index, out.get(own[reduction][0]))
            for ring in self.rings.values():
                ring.put_back(out, "memory")


def _left_alone(statement: s.Statement) -> s.Body | None:
    return [replace(statement, final=True)] if isinstance(statement, s.For | s.Loop) else None
