"""Generic ways to read and rebuild statements."""

from collections.abc import Callable, Iterator
from copy import copy

from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.statements import Body, Statement
from msimd_build.compiler.tree.values import Temp, Value

_OPERANDS: dict[type[Statement], tuple[str, ...]] = {
    s.Pin: ("value",),
    s.Let: ("value",),
    s.Load: ("address", "mask"),
    s.Store: ("address", "value", "mask"),
    s.Check: ("condition", "fault"),
    s.If: ("condition",),
    s.Jump: ("values",),
    s.Loop: ("initial",),
    s.For: ("initial", "start", "stop"),
    s.Spread: ("count", "initial"),
    s.Reduce: ("values",),
    s.LaneOperation: ("operands",),
    s.Allocate: ("bytes",),
    s.Call: ("arguments",),
    s.Set: ("value",),
    s.Pace: ("last",),
    s.Fork: ("captured", "count", "work"),
}
_BODIES: dict[type[Statement], tuple[str, ...]] = {
    s.If: ("then", "otherwise"),
    s.Block: ("body",),
    s.Loop: ("body",),
    s.For: ("body", "done"),
    s.Spread: ("body",),
}
LOOPS = (s.Loop, s.For, s.Spread)


def operands(statement: Statement) -> list[Value]:
    """The values that the statement itself uses, apart from those of nested statements."""
    found: list[Value] = []
    for name in _OPERANDS.get(type(statement), ()):
        held = getattr(statement, name)
        if isinstance(held, Value):
            found.append(held)
        elif held is not None:
            found += held.values if isinstance(held, s.Fault) else held
    return found


def bodies(statement: Statement) -> list[Body]:
    return [getattr(statement, name) for name in _BODIES.get(type(statement), ())]


def results(statement: Statement) -> tuple[Value, ...]:
    """The temps that the statement defines for those after it."""
    match statement:
        case s.Block():
            return statement.label.values
        case s.Spread():
            return tuple(result for reduction in statement.reductions for result in reduction.results)
    result = getattr(statement, "result", None)
    return (result,) if result else ()


def inner_temps(statement: Statement) -> tuple[Value, ...]:
    """The temps that the statement defines for those inside it."""
    match statement:
        case s.Loop():
            return statement.label.values
        case s.For():
            return (statement.index, *statement.label.values)
        case s.Spread():
            return (statement.index,)
    return ()


def walk(body: Body) -> Iterator[Statement]:
    """Every statement at any depth, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for nested in reversed(bodies(statement)):
            pending += nested[::-1]


def nested(body: Body, around: tuple[Statement, ...] = ()) -> Iterator[tuple[Statement, tuple[Statement, ...]]]:
    """Like `walk`, with the statements that enclose each, outermost first."""
    pending = [(statement, around) for statement in reversed(body)]
    while pending:
        statement, around = pending.pop()
        yield statement, around
        for inside in reversed(bodies(statement)):
            pending += [(child, (*around, statement)) for child in reversed(inside)]


def contains(body: Body, *kinds: type[Statement]) -> bool:
    return any(isinstance(statement, kinds) for statement in walk(body))


def all_operands(body: Body) -> list[Value]:
    return [value for statement in walk(body) for value in operands(statement)]


def defined_in(body: Body) -> frozenset[Temp]:
    return frozenset(value.detail for each in walk(body) for value in (*results(each), *inner_temps(each)))


def written_in(body: Body) -> list[Origin]:
    found: list[Origin] = []
    for statement in walk(body):
        if isinstance(statement, s.Store):
            found.append(statement.address.detail.origin)
        elif isinstance(statement, s.Call):
            found += statement.writes
    return list(dict.fromkeys(found))


def escapes(body: Body) -> list[s.Label]:
    """The labels outside the body that it may jump to."""
    statements = list(walk(body))
    own = {each.label for each in statements if isinstance(each, s.Block | s.Loop | s.For)}
    return list(dict.fromkeys(each.label for each in statements if isinstance(each, s.Jump) and each.label not in own))


def terminates(body: Body) -> bool:
    """Whether control never reaches the body's end."""
    match body[-1:]:
        case [s.Jump() | s.Loop() | s.For()]:
            return True
        case [s.Check(condition)]:
            return condition.constant is False
        case [s.If(_, then, otherwise)]:
            return terminates(then) and terminates(otherwise)
    return False


def with_operands(statement: Statement, change: Callable[[Value], Value]) -> Statement:
    statement = copy(statement)
    for name in _OPERANDS.get(type(statement), ()):
        held = getattr(statement, name)
        if isinstance(held, Value):
            setattr(statement, name, change(held))
        elif isinstance(held, s.Fault):
            setattr(statement, name, held._replace(values=tuple([change(value) for value in held.values])))
        elif held is not None:
            setattr(statement, name, tuple([change(value) for value in held]))
    return statement


def with_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    names = _BODIES.get(type(statement), ())
    if names:
        statement = copy(statement)
        for name in names:
            setattr(statement, name, change(getattr(statement, name)))
    return statement


def rewrite(body: Body, rule: Callable[[Statement], Body | None]) -> Body:
    """Replaces each statement for which the rule returns a list, innermost first. Others keep their identity
    unless they have bodies."""
    result: Body = []
    for statement in body:
        statement = with_bodies(statement, lambda inside: rewrite(inside, rule))
        replacement = rule(statement)
        result += [statement] if replacement is None else replacement
    return result


def rewrite_values(body: Body, change: Callable[[Value], Value]) -> Body:
    return rewrite(body, lambda statement: [with_operands(statement, change)])


def without_rare(body: Body) -> Body:
    return rewrite(body, lambda each: each.otherwise if isinstance(each, s.If) and each.unlikely else None)
