"""What it takes for a loop's iterations to run side by side in lanes, and give the answer that they would in order."""

from dataclasses import dataclass, field

from msimd_build.compiler.analyses.dependences import Dependence, dependences
from msimd_build.compiler.analyses.separation import separation
from msimd_build.compiler.analyses.touches import Touch, touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains


@dataclass
class LaneSafety:
    condition: Value = ops.TRUE  # to be tested on entry
    colliding: list[Dependence] = field(default_factory=list)  # updates to make a lane at a time
    culprit: Touch | None = None  # an access that makes the whole loop run a lane at a time


def lane_safety(loop: s.For, width: int) -> LaneSafety:
    found, conditions = dependences(loop), []
    safety = LaneSafety(culprit=found.unexamined)
    accesses = touches(loop.body) if found.carried else []
    # These work-items move in step at a width that the kernel states, so their answer is the same on every target.
    is_in_step = loop.kind == "region" and contains(loop.body, s.LaneOperation)
    for dependence in found.carried:
        first, second = dependence.first, dependence.second
        if any(getattr(each, "serial", False) and each in second.around for each in first.around):
            continue
        if (apart := separation(found.nest, dependence, width)) is not ops.FALSE:
            conditions.append(apart)
        elif first is second and not first.loops:
            continue  # a scatter stores its lanes in order
        elif _is_update(first, second, [] if is_in_step else accesses):
            safety.colliding.append(dependence)
        else:
            safety.culprit = safety.culprit or dependence.store
    if is_in_step:
        return LaneSafety(colliding=safety.colliding)
    if (condition := ops.all_of(conditions)) is not ops.TRUE:
        safety.condition = ops.and_(condition, found.nest.is_exact())
    return safety


def _is_update(load: Touch, store: Touch, accesses: list[Touch]) -> bool:
    """Whether the pair is `a[j] = f(a[j])`, and no other of the accesses minds that it runs a lane at a time."""
    rivals = sum(each.access.origin.may_overlap(store.access.origin) for each in accesses)
    is_alone = not accesses or (rivals == 2 and not store.loops)
    return is_alone and not load.stores and load.access == store.access and load.around == store.around
