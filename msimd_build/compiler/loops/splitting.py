"""Splits a body whose iterations depend on each other into a part for lanes, and a block that takes them in turn."""

from dataclasses import replace

from msimd_build.compiler.analyses.touches import changing_loads
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, subvalues
from msimd_build.compiler.ir.walk import (
    all_operands,
    contains,
    defined_in,
    escapes,
    passed,
    rewrite,
    rewrite_values,
    terminates,
)


def split(loop: s.For, cells: dict[Temp, s.Cell]) -> s.Body:
    """For an innermost loop, whose variables the block keeps in `cells`."""
    return _split(loop, rewrite(loop.body, lambda each: [] if isinstance(each, s.Pin) else None), cells)


def _split(loop: s.For, body: s.Body, cells: dict[Temp, s.Cell]) -> s.Body:
    late = {*cells, *(load.result for load in changing_loads(body, loop.body))}
    ahead: s.Body = []
    rest: s.Body = []
    may_be_skipped = False
    for statement in body:
        may_be_skipped |= bool(escapes([statement]))
        needs_late = any(not late.isdisjoint(value.temps) for value in all_operands([statement]))
        if (
            may_be_skipped
            or needs_late
            or contains([statement], s.Store)
            or not late.isdisjoint(defined_in([statement]))
        ):
            late |= defined_in([statement])
            rest.append(statement)
        else:
            ahead.append(statement)
    match rest:
        case [s.If(condition, then, otherwise) as branch, *after] if late.isdisjoint(condition.temps):
            then, otherwise = (arm if terminates(arm) else arm + after for arm in (then, otherwise))
            for idle, busy, lanes in ((otherwise, then, condition), (then, otherwise, ops.not_(condition))):
                if _is_idle(loop, idle):
                    return [*ahead, s.If(lanes, _split(loop, busy, cells), site=branch.site)]
    # A value floats to its first use, and one that takes a branch to compute would then stay there.
    calls = (each for each in subvalues(all_operands(rest)) if each.op == "library" and late.isdisjoint(each.temps))
    return [*ahead, *(s.Pin(each, site=loop.site) for each in calls), _serial(loop, rest, cells)]


def _is_idle(loop: s.For, body: s.Body) -> bool:
    match body:
        case [s.Jump() as jump]:
            return jump.label is loop.label and all(variable is value for variable, value in passed(jump))
    return not body


def _serial(loop: s.For, body: s.Body, cells: dict[Temp, s.Cell]) -> s.Block:
    end, current = s.Label(), {variable: variable.another() for variable in cells}

    def keep(jump: s.Statement) -> s.Body | None:
        if not isinstance(jump, s.Jump) or jump.label is not loop.label:
            return None
        updates = [s.Set(cells[variable], value) for variable, value in passed(jump) if value is not variable]
        return [*updates, replace(jump, label=end, values=())]

    body = rewrite_values(rewrite(body, keep), ops.Rewriter(dict(current.items())))
    return s.Block(end, [*(s.Get(current[each], cells[each]) for each in cells), *body], serial=True, site=loop.site)
