"""Checks under `if d < best:`.

Each lane or thread has its own running best, so it may enter a branch that the serial loop skips. Checks in that branch
must not raise.
"""

from itertools import dropwhile

from msimd_build.compiler.analyses.bounds import hoist, with_certainty
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value


def candidate_checks(body: s.Body) -> list[s.Check]:
    """Those that a comparison with the best so far may decide to skip."""
    after_peek = dropwhile(lambda each: not isinstance(each[0], s.Peek), with_certainty(body))
    return [each for each, _, is_certain in after_peek if isinstance(each, s.Check) and not is_certain]


def may_start_afresh(loop: s.For) -> Value:
    """The condition on which a part of the loop may run without knowing the best of the iterations before it."""
    checks = candidate_checks(loop.body) if any(each.op == "best" for each in loop.reductions) else []
    if not checks:
        return ops.TRUE
    nest = Nest(loop)
    hoisted = hoist(nest, loop.body, conditional=True, tables=True)
    return nest.always(hoisted.requirements) if hoisted.checks.issuperset(checks) else ops.FALSE
