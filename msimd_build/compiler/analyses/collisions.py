"""Updates on which the iterations of a `parallel`, or the work-items of a group, plainly collide."""

from msimd_build.compiler.analyses.dependences import REMEDIES, Touch, touches
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Temp, Value
from msimd_build.compiler.tree.walk import escapes, inner_temps, operands, results, walk
from msimd_build.errors import Problem, UserError


def refuse_collisions(loop: s.Spread) -> None:
    statements = list(walk(loop.body))
    loaded = {each.result.detail for each in statements if isinstance(each, s.Load)}
    private = {each.origin for each in statements if isinstance(each, s.Allocate)}
    tied = _tied_to_iteration(loop, statements)
    accesses = touches(loop.body)
    read = {touch.statement.address for touch in accesses if not touch.stores}
    may_skip = any(_chooses(each, tied) and escapes([each]) for each in statements)
    for touch in accesses:
        store, access = touch.statement, touch.access
        if not isinstance(store, s.Store) or not store.site or not private.isdisjoint(access.origin.roots()):
            continue
        atoms = [access.pointer, *(atom for index in access.indices for atom in Polynomial.of(index).atoms)]
        moving = [atom for atom in atoms if not tied.isdisjoint(atom.temps)]
        if not moving and store.address in read and not may_skip and not any(_chooses(x, tied) for x in touch.around):
            _refuse(loop, touch, "")
        if moving and store.is_update and loop.kind == "parallel" and all(_repeats(atom, loaded) for atom in moving):
            _refuse(loop, touch, "; if the indices never repeat, say so by writing `a[j] = a[j] + …`")


def _refuse(loop: s.Spread, touch: Touch, hint: str) -> None:
    site = touch.statement.site
    assert site
    cause = f"different iterations may update the same element of '{touch.access.origin.name}' at once"
    raise UserError(Problem(cause, REMEDIES[loop.kind] + hint, site.location, site.notes()))


def _chooses(statement: s.Statement, tied: set[Temp]) -> bool:
    """Whether it may single out one iteration, as `if t == 0` does."""
    return isinstance(statement, s.If | s.For) and any(not tied.isdisjoint(each.temps) for each in operands(statement))


def _repeats(atom: Value, loaded: set[Temp]) -> bool:
    return atom.op in ("quot", "rem", "shr", "and") or not loaded.isdisjoint(atom.temps)


def _tied_to_iteration(loop: s.Spread, statements: list[s.Statement]) -> set[Temp]:
    """The temps that may differ between iterations. Whatever passes through a label is taken to."""
    tied = {loop.index.detail}
    for statement in statements:
        label = getattr(statement, "label", None)
        tied.update(value.detail for value in (label.values if label else ()))
        inputs = [statement.start, statement.stop] if isinstance(statement, s.For) else operands(statement)
        if isinstance(statement, s.Spread):
            tied.update(value.detail for value in results(statement))
        if any(not tied.isdisjoint(value.temps) for value in inputs):
            tied.update(value.detail for value in (*results(statement), *inner_temps(statement)))
    return tied
