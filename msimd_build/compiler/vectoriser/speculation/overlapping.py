"""Finds loops whose iterations may run twice, so that the last vector can overlap the one before it."""

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import base_of, is_private
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, defined_in, find


def may_repeat(loop: s.For) -> Value:
    """The condition on which the loop reads nothing that it writes."""
    if loop.reductions or contains(loop.body, s.LaneOperation) or any(each.serial for each in find(loop.body, s.Block)):
        return ops.FALSE
    local, accesses = defined_in([loop]), [each for each in touches(loop.body) if not is_private(each.access.pointer)]
    read, written = (
        dict.fromkeys((each.access.origin, each.access.pointer) for each in accesses if each.stores == stores)
        for stores in (False, True)
    )
    conditions = []
    for target, to in written:
        for source, pointer in read:
            if source.may_overlap(target):
                return ops.FALSE
            if source in target.twins:
                bases = [base_of(each) for each in (to, pointer)]
                if any(base.op != "temp" or base in local for base in bases):
                    return ops.FALSE
                conditions.append(ops.ne(*bases))
    return ops.all_of(conditions)
