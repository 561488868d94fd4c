"""Starts a long, light loop's wide stage where an access stops straddling cache lines."""

from dataclasses import replace

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.walk import defined_in
from msimd_build.compiler.vectoriser.stages import Stage

# In wide iterations. A shorter loop would not earn back the pass through the other stages.
_SHORTEST = 12


def aligned(stage: Stage) -> Stage:
    """It picks a store if it can, since a split store costs the most."""
    uniformity, local = Uniformity(stage.index, stage.body), defined_in(stage.body)
    at_start = ops.Rewriter({stage.index: stage.low})
    for touch in sorted(touches(stage.body), key=lambda each: not each.stores):
        address = touch.access.flat()
        if uniformity.stride(touch.statement.address) is ops.ONE and local.isdisjoint(address.temps):
            position = ops.shr(ops.convert(at_start(address), I64), touch.access.element.bytes.bit_length() - 1)
            ahead = ops.and_(ops.negate(position), stage.shape.lanes - 1)
            is_long = ops.ge(ops.sub(stage.high, stage.low), _SHORTEST * stage.shape.width)
            return replace(stage, low=ops.add(stage.low, ops.select(is_long, ahead, 0)))
    return stage
