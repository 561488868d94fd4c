"""Gives an innermost scalar loop a faster copy, for dense rows and for when its bounds checks can be made on entry."""

from dataclasses import replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.layouts import all_hold, unit_strides
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.walk import LOOPS, contains, results, rewrite, rewrite_values, terminates


def version_loops(function: s.Function) -> s.Function:
    return replace(function, body=rewrite(function.body, _version))


def _version(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For | s.Loop) or loop.final or contains(loop.body, *LOOPS, s.Fork, s.Allocate):
        return None
    strides, body, is_safe = unit_strides([loop]), loop.body, ops.TRUE
    if isinstance(loop, s.For):
        nest = Nest(loop)
        hoisted = hoist(nest, body, conditional=False, tables=True)
        if hoisted.checks:
            body, is_safe = hoisted.apply(body), nest.always(hoisted.requirements)
    if body is loop.body and not strides:
        return None
    end = s.Label(results(loop))
    versions = replace(loop, final=True), replace(loop, body=rewrite_values(body, ops.Rewriter(strides)))
    slow, fast = (clone([each] if terminates([loop]) else [each, s.Jump(end, end.values)]) for each in versions)
    choice = s.If(ops.not_(ops.and_(is_safe, all_hold(strides.items()))), slow, fast, unlikely=True, site=loop.site)
    return [choice if terminates([loop]) else s.Block(end, [choice], site=loop.site)]
