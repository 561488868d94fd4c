"""Whether the iterations of a loop may run on threads: that is, whether none touches an element that another stores."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from msimd_build.compiler.analyses.candidates import may_start_afresh
from msimd_build.compiler.analyses.dependences import are_in_one_array, dependences
from msimd_build.compiler.analyses.foresight import Foresight
from msimd_build.compiler.analyses.separation import separation
from msimd_build.compiler.analyses.touches import Touch, touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import find
from msimd_build.compiler.report import ParallelReport


@dataclass(frozen=True)
class Doubt:
    """Accesses to one array that may collide. Their indices on `axes` can be worked out before the loop runs."""

    accesses: list[Touch]
    axes: list[int]


@dataclass(frozen=True)
class Independence:
    """The iterations are independent if `condition` holds, or else if an inspection clears all the `doubts`."""

    condition: Value = ops.TRUE
    doubts: list[Doubt] = field(default_factory=list)
    culprit: Touch | None = None  # an access that no inspection could clear


def independence(loop: s.For) -> Independence:
    if loop.is_independent:
        return Independence()
    found = dependences(loop)
    if found.unexamined:
        return Independence(ops.FALSE, culprit=found.unexamined)
    conditions = [(each, separation(found.nest, each, width=None)) for each in found.carried]
    unproved = [each for each, condition in conditions if condition is not ops.TRUE]
    if not unproved:
        return Independence()
    condition = ops.and_(ops.all_of(condition for _, condition in conditions), found.nest.is_exact())
    # `dependences` keeps only some of the accesses that are alike, but each has conditions of its own.
    suspects = {(touch.access, touch.stores) for each in unproved for touch in (each.first, each.second)}
    by_origin: dict[Origin, list[Touch]] = defaultdict(list)
    for touch in touches(loop.body):
        if (touch.access, touch.stores) in suspects:
            by_origin[touch.access.origin].append(touch)
    foresight, doubts = Foresight(loop), {}
    for dependence in unproved:
        store = dependence.store
        if not are_in_one_array(found.nest, dependence.first, dependence.second):
            return Independence(condition, culprit=store)
        if store.access.origin not in doubts:
            accesses = by_origin[store.access.origin]
            is_uniform = all(are_in_one_array(found.nest, store, each) for each in accesses)
            axes = foresight.telling_axes(accesses) if is_uniform else []
            if not axes or not all(found.nest.is_invariant(store.access.extents[axis]) for axis in axes):
                return Independence(condition, culprit=store)
            doubts[store.access.origin] = Doubt(accesses, axes)
    return Independence(condition, list(doubts.values()))


def parallel_reports(function: s.Function) -> list[ParallelReport]:
    return [
        _report(function.name, loop)
        for loop in find(function.body, s.For)
        if loop.kind == "parallel" or loop.not_parallel
    ]


def _report(kernel: str, loop: s.For) -> ParallelReport:
    assert loop.site
    if loop.not_parallel:
        return ParallelReport(
            kernel, loop.site.location, "never", loop.not_parallel, "do that after the loop, from an array"
        )
    found, afresh, report = (
        independence(loop),
        may_start_afresh(loop),
        partial(ParallelReport, kernel, loop.site.location),
    )
    if found.culprit and found.condition is ops.FALSE:
        remedy = "if its iterations never do, promise that with `parallel(..., independent=True)`"
        return report("never", found.culprit.hazard(), remedy)
    if afresh is ops.FALSE:
        reason = "whether it raises may depend on the best of all the iterations so far"
        return report("never", reason, "keep only the index under that comparison, and use it after the loop")
    return report("always" if ops.and_(found.condition, afresh) is ops.TRUE else "if tested")
