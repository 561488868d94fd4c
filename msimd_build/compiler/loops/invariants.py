"""Makes a reduction once, before an outer loop, if every iteration of that loop would get the same result."""

from dataclasses import replace

from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.taint import dependents
from msimd_build.compiler.analyses.touches import changing_loads, touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.reductions import by_reduction
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in, find, operands, rewrite
from msimd_build.compiler.loops.forms import is_movable, remark
from msimd_build.compiler.report import Remark
from msimd_build.compiler.transforms.dead_code import remove_dead_code


def hoist_reductions(function: s.Function, remarks: list[Remark]) -> s.Function:
    def hoist(outer: s.Statement) -> s.Body | None:
        if not isinstance(outer, s.For) or outer.kind != "range":
            return None
        before: s.Body = []
        body = [each for inner in outer.body for each in _without_invariants(inner, outer, before)]
        if before:
            remark(remarks, outer, "a reduction that is the same in every iteration is made once, before the loop")
        return [*before, replace(outer, body=body)] if before else None

    return replace(function, body=rewrite(function.body, hoist))


def _without_invariants(inner: s.Statement, outer: s.For, before: s.Body) -> s.Body:
    straight = (s.Pin, s.Check, s.Load, s.Let, s.Reduce, s.Store)
    if (
        not isinstance(inner, s.For)
        or len(inner.reductions) < 2
        or not all(isinstance(x, straight) for x in inner.body)
    ):
        return [inner]
    changing = [load.result for load in changing_loads(inner.body, outer.body)]
    varying = dependents(inner.body, [*changing, *(defined_in([outer]) - defined_in(inner.body) - {inner.index})])
    initial, results = dict(by_reduction(inner, inner.initial)), dict(by_reduction(inner, inner.results))

    def is_invariant(reduction: s.Reduction) -> bool:
        terms = (value for each in find(inner.body, s.Reduce) if each.reduction is reduction for value in each.values)
        return all(varying.isdisjoint(value.temps) for value in (inner.count, *initial[reduction], *terms))

    def keeping(reductions: list[s.Reduction], body: s.Body) -> s.For:
        body = [each for each in body if not isinstance(each, s.Reduce) or each.reduction in reductions]
        starts, ends = (tuple(x for each in reductions for x in kept[each]) for kept in (initial, results))
        return replace(inner, body=body, reductions=tuple(reductions), initial=starts, results=ends)  # type: ignore[arg-type]

    hoisted = [each for each in inner.reductions if is_invariant(each)]
    if not hoisted or not is_movable([outer]):
        return [inner]
    once = keeping(hoisted, _terms_alone(inner.body, hoisted, varying))
    accesses, nest = [touch.access for touch in touches(once.body)], Nest(once)
    # A loop that is longer than an axis which it walks along will raise, so there is no need to go further.
    axes = (axis for each in accesses for axis in zip(each.indices, each.extents, strict=True))
    limits = [extent for index, extent in axes if nest.step_of(Polynomial.of(index)) and nest.is_invariant(extent)]
    if not limits or any(each.pointer.args for each in accesses):
        return [inner]
    count = ops.select(ops.lt(outer.start, outer.stop), ops.minimum(inner.count, limits[0]), 0)
    cloner = Cloner()
    before += cloner.body([replace(once, stop=count)])
    rest = keeping([each for each in inner.reductions if each not in hoisted], inner.body)
    return [rest, *(s.Let(result, cloner.values(result)) for result in once.results)]


def _terms_alone(body: s.Body, reductions: list[s.Reduction], varying: set[Temp]) -> s.Body:
    """It skips an iteration that would stray from an array, for then the loop that it came from will raise."""
    kept: s.Body = [
        each
        for each in body
        if isinstance(each, s.Load | s.Let) or (isinstance(each, s.Reduce) and each.reduction in reductions)
        if all(varying.isdisjoint(value.temps) for value in operands(each))
    ]
    guarded: s.Body = []
    for statement in reversed(remove_dead_code(s.Function("", (), kept)).body):
        guarded = [statement, *guarded]
        if isinstance(statement, s.Load):
            guarded = [s.If(_is_inside(Access.of(statement.address)), guarded, site=statement.site)]
    return guarded


def _is_inside(access: Access) -> Value:
    axes = zip(access.indices, access.extents, strict=True)
    return ops.all_of(ops.and_(ops.ge(index, 0), ops.lt(index, extent)) for index, extent in axes)
