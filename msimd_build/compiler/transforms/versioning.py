"""Gives an innermost scalar loop a copy with no bounds checks, for when they can all be made on entry."""

from dataclasses import replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import LOOPS, contains, rewrite, walk


def version_loops(body: s.Body) -> s.Body:
    return rewrite(body, _version)


def _version(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For) or loop.final or contains(loop.body, *LOOPS, s.Fork, s.Allocate):
        return None
    nest = Nest(loop.index, loop.start, loop.stop, [loop])
    hoisted = hoist(nest, loop.body, conditional=False)
    low, high = nest.window(hoisted.requirements)
    conditions = [ops.le(low, loop.start), ops.ge(high, loop.stop)]
    for check in walk(loop.body):
        # A byte that indexes a table of 256 needs no check.
        match check:
            case s.Check(Value("inside", (index, length))) if check not in hoisted.checks and nest.is_invariant(length):
                if range_of(index)[0] >= 0 and range_of(index)[1] < 256:
                    conditions.append(ops.gt(length, range_of(index)[1]))
                    hoisted.checks.add(check)
    if not hoisted.checks:
        return None
    checked, unchecked = replace(loop, final=True), replace(loop, body=hoisted.apply(loop.body))
    return [s.If(ops.not_(ops.all_of(conditions)), [checked], [unchecked], unlikely=True, site=loop.site)]
