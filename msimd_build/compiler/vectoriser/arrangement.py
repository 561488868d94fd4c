"""Chooses a loop's vector stages: where each starts, and how the last iterations are finished."""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.types import I64, Shape
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import contains, defined_in
from msimd_build.compiler.vectoriser import stages
from msimd_build.compiler.vectoriser.bets.interior import interior
from msimd_build.compiler.vectoriser.bets.packing import assume_packed_rows
from msimd_build.compiler.vectoriser.bets.repeating import may_repeat
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.strategies import Profile

_NARROWEST_TAIL = 16

# In wide iterations. A shorter loop would not earn back the pass through the other stages.
_SHORTEST_TO_ALIGN = 12


class Arrangement(NamedTuple):
    wide: list[Stage]  # they differ only in their shapes
    narrow: Stage | None


def arrange(
    machine: Machine, loop: s.Spread, profile: Profile, shape: Shape, condition: Value, is_outermost: bool
) -> Arrangement:
    """`condition` is that on which iterations may run side by side."""
    inside = interior(loop)
    packed, is_packed = assume_packed_rows(inside.loop)
    wide = stages.wide_stage(inside._replace(loop=packed), shape, ops.and_(condition, is_packed))
    if contains(loop.body, s.LaneOperation):
        message = "iterations depend on each other, so their lane operations cannot run together"
        guard = [s.Check(condition, s.Fault("ValueError", message))] * (condition is not ops.TRUE)
        last = stages.last_stage(replace(loop, body=[*guard, *loop.body]), shape)
        return Arrangement([_in_step(wide)] if wide else [], last)
    is_special = packed is not loop  # the wide stage has a faster body than the narrow one
    narrow = _tail(machine, loop, profile, shape, condition, is_special)
    if not wide:
        return Arrangement([], narrow)
    if profile.stretches:
        return Arrangement([_in_step(wide)], narrow)
    if is_special:
        middle = replace(wide, shape=Shape(shape.lanes), steps_back=may_repeat(loop))
        return Arrangement([wide, middle] if shape.parts > 1 else [middle], narrow)
    # A nested loop is often short, and then it would pay for the test each time round.
    return Arrangement([_aligned(wide) if is_outermost and profile.is_light and profile.masks_well else wide], narrow)


def _tail(
    machine: Machine, loop: s.Spread, profile: Profile, shape: Shape, condition: Value, is_for_edges: bool
) -> Stage | None:
    """A few iterations at an edge run faster one by one than in a vector that gathers."""
    repeats = ops.FALSE if is_for_edges else may_repeat(loop)
    # AVX's masked stores are slow on AMD's CPUs.
    prefers_overlap = profile.is_light and repeats is not ops.FALSE and not machine.has_mask_registers
    if profile.masks_well and not prefers_overlap and not is_for_edges:
        # An inner loop's latency would be paid again for each register of the tail.
        parts = 4 if shape.parts >= 8 and profile.has_inner_loops else 1
        stage = stages.narrow_stage(loop, Shape(shape.lanes, parts), condition)
        return stage and replace(stage, is_masked=True)
    stage = stages.narrow_stage(loop, Shape(min(shape.lanes, _NARROWEST_TAIL)), condition)
    return stage and replace(stage, steps_back=repeats)


def _in_step(stage: Stage) -> Stage:
    width = stage.shape.width
    return replace(stage, low=ops.and_(ops.add(stage.low, width - 1), -width), is_in_step=True)


def _aligned(stage: Stage) -> Stage:
    """Starts where an access stops straddling cache lines: a store if there is one, since that costs the most."""
    uniformity, local = Uniformity(stage.index, stage.body), defined_in(stage.body)
    at_start = ops.Rewriter({stage.index: stage.low})
    for touch in sorted(touches(stage.body), key=lambda each: not each.stores):
        address = touch.access.flat()
        if uniformity.stride(touch.statement.address) is ops.ONE and local.isdisjoint(address.temps):
            position = ops.shr(ops.convert(at_start(address), I64), touch.access.element.bytes.bit_length() - 1)
            ahead = ops.and_(ops.negate(position), stage.shape.lanes - 1)
            is_long = ops.ge(ops.sub(stage.high, stage.low), _SHORTEST_TO_ALIGN * stage.shape.width)
            return replace(stage, low=ops.add(stage.low, ops.select(is_long, ahead, 0)))
    return stage
