"""Finds loops whose iterations may run twice, so that the last vector can overlap the one before it."""

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import contains, defined_in


def may_repeat(loop: s.Spread) -> Value:
    """The condition on which the loop reads nothing that it writes."""
    if loop.reductions or contains(loop.body, s.LaneOperation):
        return ops.FALSE
    local, accesses = defined_in([loop]), touches(loop.body)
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
                bases = [_base(each) for each in (to, pointer)]
                if any(base.op != "temp" or base.detail in local for base in bases):
                    return ops.FALSE
                conditions.append(ops.ne(*bases))
    return ops.all_of(conditions)


def _base(pointer: Value) -> Value:
    """The array that a row or a slice was taken from."""
    return _base(pointer.args[0]) if pointer.op == "offset" else pointer
