"""Gives an innermost scalar loop a faster copy, for dense rows and for when its indices can be checked on entry."""

from dataclasses import replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.layouts import all_hold, unit_strides
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.signs import unwrapped
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import LOOPS, contains, results, rewrite, rewrite_values, terminates


def version_loops(function: s.Function) -> s.Function:
    return replace(function, body=rewrite(function.body, _version))


def _version(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For | s.Loop) or loop.final or contains(loop.body, *LOOPS, s.Fork, s.Allocate):
        return None
    body, condition = fast_body(loop)
    return None if body is loop.body else either(condition, replace(loop, body=body), replace(loop, final=True))


def fast_body(loop: s.For | s.Loop) -> tuple[s.Body, Value]:
    """The body of the faster copy, and the condition on which that runs."""
    strides, body, condition = unit_strides([loop]), loop.body, ops.TRUE
    if isinstance(loop, s.For):
        loop, condition = unwrapped(loop)
        nest, body = Nest(loop), loop.body
        hoisted = hoist(nest, body, conditional=False, tables=True)
        if hoisted.checks:
            body, condition = hoisted.apply(body), ops.and_(condition, nest.always(hoisted.requirements))
    if strides:
        body = rewrite_values(body, ops.Rewriter(strides))
    return body, ops.and_(condition, all_hold(strides.items()))


def either(condition: Value, fast: s.Statement, slow: s.Statement) -> s.Body:
    """Runs one of two versions of a loop. The slow one is rare."""
    if condition is ops.TRUE:
        return [fast]
    end, goes_on = s.Label(results(slow)), not terminates([slow])
    rare, usual = (clone([each, s.Jump(end, end.values)] if goes_on else [each]) for each in (slow, fast))
    choice = s.If(ops.not_(condition), rare, usual, unlikely=True, site=slow.site)
    return [s.Block(end, [choice], site=slow.site) if goes_on else choice]
