"""Loops whose iterations plainly cannot run in the way that their kind asks for."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from msimd_build.compiler.analyses.collisions import find_collision
from msimd_build.compiler.analyses.convergence import divergent_barriers
from msimd_build.compiler.analyses.dependences import dependences
from msimd_build.compiler.analyses.groups import across_group
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.walk import contains, find
from msimd_build.compiler.transforms.barriers import with_plain_control
from msimd_build.errors import Problem, UserError

# A fixed distance below this is a mistake. A longer one is a block copy, and merely limits the width.
_VISIBLE_DISTANCE = 64

_OTHER = "the other access is here"


def check_loops(function: s.Function) -> s.Function:
    problems = [
        problem for loop in find(function.body, s.For) if loop.kind in _CHECKS for problem in _CHECKS[loop.kind](loop)
    ]
    if problems:
        raise UserError(*problems)
    return function


def _foreach(loop: s.For) -> Iterator[Problem]:
    for dependence in dependences(loop).carried:
        first, second, store = dependence.first, dependence.second, dependence.store
        distance, other = dependence.distances[0], first if store is second else second
        differing = sum(x is not y for x, y in zip(first.access.indices, second.access.indices, strict=False))
        # Each statement runs for all the lanes before the next, unless an inner loop comes back to it.
        is_reordered = dependence.directions[0] == ">" or not set(first.loops).isdisjoint(second.loops)
        if (
            distance
            and is_reordered
            and differing == 1
            and abs(distance) < min(_VISIBLE_DISTANCE, range_of(loop.count)[1])
        ):
            yield store.site.problem(
                f"this stores into an element of '{store.access.origin.name}' "
                f"that the iteration {abs(distance)} away {'stores into' if other.stores else 'reads'}",
                "use `range`, since these iterations must run in order, or store into another array",
                (other.site.location, _OTHER),
            )
            return


def _parallel(loop: s.For) -> Iterator[Problem]:
    remedy = (
        "give each iteration its own elements, making any scratch array inside the loop; or reduce into a variable; "
        "or use `range` or `foreach`"
    )
    return iter(()) if loop.is_independent else _collision(loop, "iteration", "", remedy)


def _workgroup(loop: s.For) -> Iterator[Problem]:
    body = with_plain_control(loop.body) if contains(loop.body, s.Barrier) else []
    missed = list(divergent_barriers(body, across_group(replace(loop, body=body))))
    for barrier, branch in missed:
        assert barrier.site and branch.site
        yield barrier.site.problem(
            "some work-items may not reach this barrier",
            "every work-item must reach each barrier: move it out of the branch or loop, "
            "and put the condition on the work alone",
            (branch.site.location, "this differs between work-items"),
        )
    if not missed:
        remedy = "put a barrier() between the accesses, or give each work-item its own elements"
        yield from _collision(loop, "work-item", ", with no barrier between them", remedy)


def _collision(loop: s.For, noun: str, ending: str, remedy: str) -> Iterator[Problem]:
    if dependences(loop).carried and (found := find_collision(loop)):
        store, other, (first, second) = found
        assert store.site and other.site
        yield store.site.problem(
            f"{noun} {first} stores into an element of '{origin_of(store.address).name}' "
            f"that {noun} {second} {'stores into' if isinstance(other, s.Store) else 'reads'}{ending}",
            remedy,
            *[(other.site.location, _OTHER)] * (other.site.location != store.site.location),
        )


_CHECKS: dict[s.LoopKind, Callable[[s.For], Iterator[Problem]]] = {
    "foreach": _foreach,
    "parallel": _parallel,
    "workgroup": _workgroup,
}
