"""Barriers and lane operations are convergent: which work-items reach one together is part of its meaning.

Helpers are inlined, so a statement is convergent if one of these is anywhere inside it.
"""

from collections import Counter
from collections.abc import Iterator

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.plain import plain_loops, redirected
from msimd_build.compiler.ir.verifier import Malformed
from msimd_build.compiler.ir.walk import contains, find, functions_in, nested

# How often each convergent operation of the source occurs, and whether under varying control.
Census = Counter[tuple[s.Site | None, bool]]


def _varying_control(around: tuple[s.Statement, ...], uniformity: Uniformity) -> s.If | None:
    for statement in around:
        if isinstance(statement, s.If) and not uniformity.is_uniform(statement.condition):
            return statement
        if isinstance(statement, s.Block) and statement.label in uniformity.divergent:
            return uniformity.divergent[statement.label]
    return None


def divergent_barriers(body: s.Body, uniformity: Uniformity) -> Iterator[tuple[s.Barrier, s.If]]:
    """Those that some work-items may miss, each with the branch to blame."""
    for barrier, around in nested(body):
        if isinstance(barrier, s.Barrier) and (branch := _varying_control(around, uniformity)):
            yield barrier, branch


def _census(function: s.Function) -> Census:
    total: Census = Counter()
    for loop in (loop for each in functions_in(function) for loop in find(each.body, s.For)):
        if loop.is_in_lanes and contains(loop.body, s.Barrier, s.LaneOperation):
            body = plain_loops([redirected(loop.body, loop.label)])
            uniformity = Uniformity(loop.index, body)
            total.update(
                (statement.site, _varying_control(around, uniformity) is not None)
                for statement, around in nested(body)
                if isinstance(statement, s.Barrier | s.LaneOperation)
            )
    return total


def verify(old: s.Function, new: s.Function) -> None:
    """A pass may drop a dead operation, or find its control uniform after all, and nothing else."""
    if contains(old.body, s.Call):
        return  # the operations may have come from another function
    before, after = _census(old), _census(new)
    for site, _ in after:
        where = site.location if site else "?"
        if after[site, False] + after[site, True] > before[site, False] + before[site, True]:
            raise Malformed(f"the convergent operation at {where} is duplicated")
        if after[site, True] > before[site, True]:
            raise Malformed(f"the convergent operation at {where} is under varying control")
