"""The order of the passes, from the frontend's tree to what `llvm` can write out."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from msimd_build.compiler.analyses import aliasing, convergence
from msimd_build.compiler.analyses.collisions import refuse_collisions
from msimd_build.compiler.analyses.dependences import dependences
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.analyses.work import nanoseconds
from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.kernels import Entry
from msimd_build.compiler.frontend.operands import View
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.transforms.barriers import lower_barriers
from msimd_build.compiler.transforms.dead_code import remove_dead_code
from msimd_build.compiler.transforms.loops import plain_loops
from msimd_build.compiler.transforms.regions import shape_regions
from msimd_build.compiler.transforms.simplify import simplify
from msimd_build.compiler.transforms.stack import reserve_small_arrays
from msimd_build.compiler.transforms.stores import merge_stores
from msimd_build.compiler.transforms.threads import outline_tasks
from msimd_build.compiler.transforms.unrolling import unroll
from msimd_build.compiler.transforms.versioning import version_loops
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.walk import LOOPS, contains, rewrite, rewrite_values, walk
from msimd_build.compiler.vectoriser.plans import LoopPlan
from msimd_build.compiler.vectoriser.tuning.idioms import idiom, whole_stores
from msimd_build.errors import Problem, UserError

OPTIMISATIONS = (simplify, unroll, simplify, merge_stores, remove_dead_code)

# A call that takes longer than this releases the GIL.
_TINY_NANOSECONDS = 2_000


def prepare(function: s.Function) -> s.Function:
    """All that does not depend on the width. Raises for whatever the author must mend."""
    census = _census(function)
    for optimise in OPTIMISATIONS:
        function = optimise(function)
        convergence.verify(census, census := _census(function), optimise.__name__)
    function = lower_barriers(function)
    _check_each(refuse_collisions, [loop for loop in _spreads(function.body) if loop.kind != "foreach"])
    function = shape_regions(function)
    _check_each(partial(dependences, width=limits.WIDTH), _spreads(function.body))
    return function


def _check_each(check: Callable[[s.Spread], object], loops: list[s.Spread]) -> None:
    problems: list[Problem] = []
    for loop in loops:
        try:
            check(loop)
        except UserError as mistake:
            problems += mistake.problems
    if problems:
        raise UserError(*problems)


def _spreads(body: s.Body) -> list[s.Spread]:
    return [each for each in walk(body) if isinstance(each, s.Spread)]


def _census(function: s.Function) -> convergence.Census:
    total: convergence.Census = Counter()
    for loop in _spreads(function.body):
        if loop.kind != "parallel" and contains(loop.body, s.Barrier, s.LaneOperation):
            body = plain_loops(loop.body)
            total += convergence.census(body, Uniformity(loop.index, body))
    return total


class Lowering:
    """One specialisation on one target. `function` may be asked again after a plan has reconsidered."""

    def __init__(self, entry: Entry, machine: Machine, width: int | None) -> None:
        self._machine = machine
        self._width = width
        self._function = outline_tasks(_with_detach(reserve_small_arrays(prepare(_with_aliasing(entry)))))
        self.plans: dict[str, LoopPlan] = {}

    def function(self) -> s.Function:
        return self._lower(self._function, (f"wide{number}" for number in itertools.count()))

    def _lower(self, function: s.Function, names: Iterator[str]) -> s.Function:
        inner = {each.index for loop in walk(function.body) if isinstance(loop, LOOPS) for each in _spreads(loop.body)}

        def vectorise(statement: s.Statement) -> s.Body | None:
            if isinstance(statement, s.Fork):
                return [replace(statement, task=self._lower(statement.task, names))]
            if not isinstance(statement, s.Spread):
                return None
            if (name := next(names)) not in self.plans:
                self.plans[name] = LoopPlan(self._machine, statement, name, self._width, statement.index not in inner)
            return self.plans[name].code()

        spell = ops.Rewriter(rule=partial(idiom, self._machine))
        body = rewrite_values(plain_loops(version_loops(rewrite(function.body, vectorise))), spell)
        body = whole_stores(self._machine, body)
        return remove_dead_code(replace(function, body=body, results=tuple(map(spell, function.results))))


def _with_aliasing(entry: Entry) -> s.Function:
    body = entry.function.body
    shared = aliasing.indirect(body)
    for source, target in aliasing.in_place_pairs(body):
        target.twins.append(source)
        shared |= {source, target}
    pointers = (each.pointer for each in entry.arguments if isinstance(each, View) and each.origin not in shared)
    return replace(entry.function, unaliased=frozenset(pointers))


def _with_detach(function: s.Function) -> s.Function:
    is_long = ops.gt(nanoseconds(function.body, unknown_trips=1e9), _TINY_NANOSECONDS)
    return replace(function, body=[s.If(is_long, [s.Detach()]), *function.body])
