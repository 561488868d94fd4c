"""Gives an innermost scalar loop a copy with no bounds checks, for when they can all be made on entry."""

from dataclasses import replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.walk import LOOPS, contains, rewrite


def version_loops(body: s.Body) -> s.Body:
    return rewrite(body, _version)


def _version(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For) or loop.final or contains(loop.body, *LOOPS, s.Fork, s.Allocate):
        return None
    nest = Nest(loop.index, loop.start, loop.stop, [loop])
    hoisted = hoist(nest, loop.body, conditional=False, tables=True)
    low, high = nest.window(hoisted.requirements)
    conditions = [ops.le(low, loop.start), ops.ge(high, loop.stop)]
    if not hoisted.checks:
        return None
    checked, unchecked = replace(loop, final=True), replace(loop, body=hoisted.apply(loop.body))
    return [s.If(ops.not_(ops.all_of(conditions)), [checked], [unchecked], unlikely=True, site=loop.site)]
