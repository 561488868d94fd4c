"""Lets lanes run through the iterations in which nothing out of the way happens, and stop short of any other.

Out of the way are a jump out of the loop, and a change to the state that decides on that change, as when a new best is
found. Scalar code takes such an iteration, so the lanes may treat the state as constant.
"""

from collections.abc import Collection
from dataclasses import replace

from msimd_build.compiler.analyses.taint import dependents
from msimd_build.compiler.analyses.touches import changing_loads
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import U64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import (
    defined_in,
    escapes,
    find,
    jumps_to,
    passed,
    rewrite,
    terminates,
    walk,
    with_bodies,
)

_QUIET = (s.Pin, s.Let, s.Load, s.Check, s.If, s.Block, s.Jump)


def stop_unless(condition: Value, site: s.Site | None) -> s.Check:
    return s.Check(condition, s.STOP, site=site)


def without_exits(loop: s.For) -> s.For:
    outside = set(escapes([loop]))

    def cut(body: s.Body) -> s.Body:
        start = len(body)
        while start and terminates(body) and outside.issuperset(escapes(body[start - 1 : start])):
            start -= 1
        ending = [stop_unless(ops.FALSE, body[start].site)] if escapes(body[start:]) else body[start:]
        return [*(with_bodies(each, cut) for each in body[:start]), *ending]

    return replace(loop, body=cut(loop.body)) if outside else loop


def without_rare_branches(loop: s.For, variables: Collection[Temp]) -> s.For:
    """Stops at a branch that does something, on a condition that these variables or the loop's own stores decide."""
    local = defined_in([loop])
    watched = [load.result for load in changing_loads(loop.body, loop.body) if local.isdisjoint(load.address.temps)]
    state = dependents(loop.body, [*variables, *watched], loop.label)

    def cut(body: s.Body) -> s.Body:
        for position, branch in enumerate(body):
            if isinstance(branch, s.If) and not state.isdisjoint(branch.condition.temps):
                rest = body[position + 1 :]
                arms = branch.then, branch.otherwise
                # After `if …: continue`, the rest of the list is the other arm.
                is_split = terminates(arms[0]) != terminates(arms[1]) and _is_quiet([branch])
                then, otherwise = (arm if terminates(arm) or not is_split else arm + rest for arm in arms)
                if _is_quiet(then) != _is_quiet(otherwise):
                    goes_on = branch.condition if _is_quiet(then) else ops.not_(branch.condition)
                    quiet = then if _is_quiet(then) else otherwise
                    tail = quiet if terminates(quiet) or is_split else quiet + cut(rest)
                    return [*cut(body[:position]), stop_unless(goes_on, branch.site), *tail]
        return [with_bodies(each, cut) for each in body]

    return replace(loop, body=cut(loop.body)) if state else loop


def _is_quiet(body: s.Body) -> bool:
    return all(isinstance(each, _QUIET) for each in walk(body))


def seldom_change(loop: s.For, variables: Collection[Temp]) -> bool:
    """Whether each may keep its value, and whether it does depends on them. Such a change tends to prevent the next."""
    state = dependents(loop.body, variables, loop.label)
    sources: dict[Value, list[Value]] = {}
    for statement in walk(loop.body):
        for temp, value in passed(statement):
            sources.setdefault(temp, []).append(value)
    is_branch_decided = any(not state.isdisjoint(each.condition.temps) for each in find(loop.body, s.If))
    for variable in variables:
        reached, is_decided = list(dict.fromkeys(sources.get(variable, [variable]))), is_branch_decided
        for value in reached:
            is_choice = value.op in ("select", "min", "max")
            is_decided |= is_choice and not state.isdisjoint((value if value.op != "select" else value.args[0]).temps)
            inputs = value.args[-2:] if is_choice else value.args if value.op == "convert" else sources.get(value, [])
            reached += [each for each in dict.fromkeys(inputs) if each not in reached]
        if variable not in reached or (len(reached) > 1 and not is_decided):
            return False
    return True


def frozen(loop: s.For, variables: Collection[Temp]) -> s.For:
    """Stops at an iteration that would change them."""
    copies = {variable: dependents(loop.body, [variable]) for variable in variables}

    def test(jump: s.Statement) -> s.Body | None:
        if not isinstance(jump, s.Jump) or jump.label is not loop.label:
            return None
        pairs = passed(jump)
        stay = ops.all_of(
            _is_same(value, variable, copies[variable]) for variable, value in pairs if variable in variables
        )
        kept = tuple(variable if variable in variables else value for variable, value in pairs)
        return [stop_unless(stay, jump.site), replace(jump, values=kept)]

    return replace(loop, body=rewrite(loop.body, test)) if variables and jumps_to(loop.label, loop.body) else loop


def _is_same(value: Value, variable: Temp, copies: set[Temp]) -> Value:
    """It may be false for equal values. `copies` are the temps that may hold the variable."""
    if value is variable:
        return ops.TRUE
    if value.op == "select":
        return ops.select(value.args[0], *(_is_same(arm, variable, copies) for arm in value.args[1:]))
    if copies.isdisjoint(value.temps):
        return ops.FALSE
    if value.type.is_float:
        return ops.eq(*(ops.bitcast(each, value.type.as_unsigned()) for each in (value, variable)))
    return ops.eq(*(ops.convert(each, U64) if each.type.kind == "pointer" else each for each in (value, variable)))


def with_loads_checked(body: s.Body) -> s.Body:
    """Lanes run ahead of the iteration that ends the loop, where `boundscheck=False` has promised nothing."""

    def check(load: s.Statement) -> s.Body | None:
        if not isinstance(load, s.Load):
            return None
        access = Access.of(load.address)
        axes = zip(access.indices, access.extents, strict=True)
        return [*(stop_unless(ops.inside(index, extent), load.site) for index, extent in axes), load]

    return rewrite(body, check)
