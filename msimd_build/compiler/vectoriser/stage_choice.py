"""Chooses a loop's vector stages: where each starts, and how the last iterations are finished."""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.layouts import all_hold, unit_strides
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.cost.targets import costs_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import I64, Shape
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, defined_in, rewrite_values
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser import stages
from msimd_build.compiler.vectoriser.speculation.interior import Interior
from msimd_build.compiler.vectoriser.speculation.overlapping import may_repeat
from msimd_build.compiler.vectoriser.speculation.packing import assume_packed_rows
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.widths import Profile


class Stages(NamedTuple):
    wide: list[Stage]  # they differ only in their shapes
    narrow: Stage | None
    strided: Stage | None = None


def choose_stages(
    machine: Machine,
    loop: s.For,
    inside: Interior,
    profile: Profile,
    shape: Shape,
    condition: Value,
    is_outermost: bool,
) -> Stages:
    """`condition` is that on which iterations may run side by side."""
    packed, is_packed = assume_packed_rows(inside.loop)
    wide = stages.wide_stage(inside._replace(loop=packed), shape, ops.and_(condition, is_packed))
    if loop.kind == "prefix" and loop.final:
        return Stages([replace(wide, shape=Shape(shape.lanes))] if wide else [], None)
    if contains(loop.body, s.LaneOperation):
        message = "iterations depend on each other, so their lane operations cannot run together"
        guard = [s.Check(condition, s.Fault("ValueError", message, is_verbatim=True))] * (condition is not ops.TRUE)
        last = stages.last_stage(replace(loop, body=[*guard, *loop.body]), shape)
        return Stages([_in_step(wide)] if wide else [], last)
    is_speculative = packed is not loop  # the wide stage has a faster body than the narrow one
    narrow = _tail(machine, loop, profile, shape, condition, is_speculative)
    if not wide:
        return Stages([], narrow)
    if profile.stretches:
        return Stages([_in_step(wide)], narrow)
    if is_speculative:
        middle = replace(wide, shape=Shape(shape.lanes), steps_back=may_repeat(loop))
        return Stages([wide, middle] if shape.parts > 1 else [middle], narrow)
    costs, stores = costs_of(machine), any(touch.stores for touch in touches(loop.body))
    # A nested loop is often short and would pay for the test each time round, which only its stores can earn back.
    if profile.is_light and profile.masks_well and (is_outermost or (stores and costs.has_fast_masked_stores)):
        wide = _aligned(wide, costs.shortest_to_align[is_outermost])
    return Stages([wide], narrow)


def with_strided_stage(others: Stages, source: s.For, shape: Shape, condition: Value) -> Stages:
    """For a loop that does too little to be given dense copies. It gathers its inputs, if its outputs are dense."""
    strides, stored = unit_strides([source]), {each.access.strides[-1] for each in touches(source.body) if each.stores}
    dense = {stride: one for stride, one in strides.items() if stride in stored or stride.op != "temp"}
    if not others.wide or source.final or contains(source.body, s.LaneOperation) or dense == strides:
        return others
    loop = replace(source, body=rewrite_values(source.body, ops.Rewriter(dense)))
    is_needed = ops.and_(all_hold(dense.items()), ops.not_(all_hold(strides.items())))
    stage = stages.narrow_stage(loop, Shape(min(shape.lanes, 8)), ops.and_(is_needed, condition))
    return others._replace(strided=stage) if condition is ops.TRUE and stage and stage.low is ops.ZERO else others


def _tail(
    machine: Machine, loop: s.For, profile: Profile, shape: Shape, condition: Value, is_for_edges: bool
) -> Stage | None:
    """A few iterations at an edge run faster one by one than in a vector that gathers."""
    repeats = ops.FALSE if is_for_edges else may_repeat(loop)
    prefers_overlap = profile.is_light and repeats is not ops.FALSE and not costs_of(machine).has_fast_masked_stores
    if profile.masks_well and not prefers_overlap and not is_for_edges:
        # An inner loop's latency would be paid again for each register of the tail.
        parts = 4 if shape.parts >= 8 and profile.has_inner_loops else 1
        stage = stages.narrow_stage(loop, Shape(shape.lanes, parts), condition)
        return stage and replace(stage, is_masked=True)
    stage = stages.narrow_stage(loop, Shape(min(shape.lanes, costs_of(machine).narrowest_tail)), condition)
    return stage and replace(stage, steps_back=repeats)


def _in_step(stage: Stage) -> Stage:
    width = stage.shape.width
    return replace(stage, low=ops.and_(ops.add(stage.low, width - 1), -width), is_in_step=True)


def _aligned(stage: Stage, shortest: int) -> Stage:
    """Starts where an access stops straddling cache lines: a store if there is one, since that costs the most."""
    uniformity, local = Uniformity(stage.index, stage.body), defined_in(stage.body)
    at_start = ops.Rewriter({stage.index: stage.low})
    for touch in sorted(touches(stage.body), key=lambda each: not each.stores):
        address = touch.access.flat()
        if uniformity.stride(touch.access.address()) is ops.ONE and local.isdisjoint(address.temps):
            position = ops.shr(ops.convert(at_start(address), I64), touch.access.element.bytes.bit_length() - 1)
            ahead = ops.and_(ops.negate(position), stage.shape.lanes - 1)
            is_long = ops.ge(ops.sub(stage.high, stage.low), shortest * stage.shape.width)
            return replace(stage, low=ops.add(stage.low, ops.select(is_long, ahead, 0)))
    return stage
