"""Barriers and lane operations are convergent: which work-items reach one together is part of its meaning.

Helpers are inlined, so a statement is convergent if one of these is anywhere inside it.
"""

from collections import Counter

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.walk import nested
from msimd_build.errors import Problem, UserError

# How often each convergent operation of the source occurs, and whether under varying control.
Census = Counter[tuple[s.Site | None, bool]]


def _varying_control(around: tuple[s.Statement, ...], uniformity: Uniformity) -> s.If | None:
    for statement in around:
        if isinstance(statement, s.If) and not uniformity.is_uniform(statement.condition):
            return statement
        if isinstance(statement, s.Block) and statement.label in uniformity.divergent:
            return uniformity.divergent[statement.label]
    return None


def refuse_divergent_barriers(body: s.Body, uniformity: Uniformity) -> None:
    problems = []
    for barrier, around in nested(body):
        if isinstance(barrier, s.Barrier) and (branch := _varying_control(around, uniformity)):
            assert barrier.site and branch.site
            problems.append(
                Problem(
                    "some work-items may not reach this barrier",
                    "every work-item must reach each barrier: move it out of the branch or loop, "
                    "and put the condition on the work alone",
                    barrier.site.location,
                    (*barrier.site.notes(), (branch.site.location, "this differs between work-items")),
                )
            )
    if problems:
        raise UserError(*problems)


def census(body: s.Body, uniformity: Uniformity) -> Census:
    return Counter(
        (statement.site, _varying_control(around, uniformity) is not None)
        for statement, around in nested(body)
        if isinstance(statement, s.Barrier | s.LaneOperation)
    )


def verify(before: Census, after: Census, culprit: str) -> None:
    """A pass may drop a dead operation, or find its control uniform after all, and nothing else."""
    for site, _ in after:
        where = site.location if site else "?"
        if after[site, False] + after[site, True] > before[site, False] + before[site, True]:
            raise AssertionError(f"{culprit} duplicated the convergent operation at {where}")
        if after[site, True] > before[site, True]:
            raise AssertionError(f"{culprit} moved the convergent operation at {where} under varying control")
