"""Which values are the same for all the work-items of a group."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from msimd_build.compiler.analyses.dependences import dependences
from msimd_build.compiler.analyses.separation import separation
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.plain import plain_loops
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.ir.walk import bodies, contains


def across_group(group: s.For) -> Uniformity:
    return Uniformity(group.index, plain_loops(group.body), whole_group=True, varying=_racing(group, group.body))


def _racing(group: s.For, body: s.Body) -> Iterator[Temp]:
    """What is loaded from an element that other work-items may store into, with no barrier in between."""
    for has_barrier, run in groupby(body, lambda statement: contains([statement], s.Barrier)):
        if has_barrier:
            yield from (each for statement in run for inner in bodies(statement) for each in _racing(group, inner))
            continue
        found = dependences(replace(group, body=list(run)))
        for dependence in found.carried:
            for touch in (dependence.first, dependence.second):
                if isinstance(touch.statement, s.Load) and separation(found.nest, dependence, None) is not ops.TRUE:
                    yield touch.statement.result
