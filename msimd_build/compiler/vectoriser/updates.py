"""Wraps each update that may collide, such as `hist[x[i]] += 1`, in a block that runs a lane at a time."""

from collections.abc import Sequence

from msimd_build.compiler.analyses.dependences import Dependence
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.values import subvalues
from msimd_build.compiler.ir.walk import all_operands, contains, escapes, results, with_bodies, written_in


def serialise(body: s.Body, updates: Sequence[Dependence]) -> s.Body | None:
    """None if some update cannot be set apart from the code around it."""
    pending = {each.first.statement: each.second.statement for each in updates}
    is_one_each = len(pending) == len(updates)

    def visit(statements: s.Body) -> s.Body:
        statements = [with_bodies(each, visit) for each in statements]
        for load in [each for each in statements if isinstance(each, s.Load) and each in pending]:
            if (
                pending[load] in statements
                and load in statements
                and (wrapped := _wrap(statements, load, pending[load]))
            ):
                statements = wrapped
                del pending[load]
        return statements

    serialised = visit(body) if updates else body
    return None if pending or not is_one_each else serialised


def _wrap(body: s.Body, load: s.Load, store: s.Statement) -> s.Body | None:
    first, last = body.index(load), body.index(store)
    between, after = body[first + 1 : last + 1], body[last + 1 :]
    # The load sinks as far as it can, so that what is added to it is still computed in vectors.
    split = next(at for at, each in enumerate(between) if _must_follow(each, load))
    before, inside = between[:split], [load, *between[split:]]
    if escapes(between) or contains(inside, s.Reduce, s.Peek, s.LaneOperation, s.Barrier):
        return None
    needed = set(subvalues(all_operands(after)))
    kept = [result for each in inside for result in results(each) if result in needed]
    label = s.Label(tuple(kept))
    block = s.Block(label, clone([*inside, s.Jump(label, label.values)]), serial=True, site=store.site)
    return [*body[:first], *before, block, *after]


def _must_follow(statement: s.Statement, load: s.Load) -> bool:
    uses = any(load.result in value.temps for value in all_operands([statement]))
    return uses or any(map(origin_of(load.address).may_overlap, written_in([statement])))
