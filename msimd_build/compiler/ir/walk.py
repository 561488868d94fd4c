"""Generic ways to read and rebuild statements."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.statements import Body, Statement
from msimd_build.compiler.ir.values import Temp, Value

AnyStatement = TypeVar("AnyStatement", bound=Statement)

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
    s.Reduce: ("values",),
    s.Scan: ("value",),
    s.LaneOperation: ("operands",),
    s.Allocate: ("bytes", "live"),
    s.Map: ("shape",),
    s.MayAlias: ("source", "alias", "is_possible"),
    s.MadeLike: ("array", "models"),
    s.Call: ("arguments",),
    s.CallExtern: ("arguments",),
    s.Print: ("values",),
    s.AskLayout: ("pointer",),
    s.Set: ("value",),
    s.Prefetch: ("address",),
    s.PollInterrupt: ("last",),
    s.Fork: ("captured", "count", "work"),
}
_BODIES: dict[type[Statement], tuple[str, ...]] = {
    s.If: ("then", "otherwise"),
    s.Block: ("body",),
    s.Loop: ("body",),
    s.For: ("body",),
    s.Map: ("body",),
}
LOOPS = (s.Loop, s.For)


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


def results(statement: Statement) -> tuple[Temp, ...]:
    """The temps that the statement defines for those after it."""
    if isinstance(statement, s.Block):
        return statement.label.values
    result = getattr(statement, "result", None)
    return (result,) if result else getattr(statement, "results", ())


def inner_temps(statement: Statement) -> tuple[Temp, ...]:
    """The temps that the statement defines for those inside it."""
    if isinstance(statement, s.For):
        return (statement.index, *statement.label.values)
    if isinstance(statement, s.Map):
        return statement.indices
    return statement.label.values if isinstance(statement, s.Loop) else ()


def passed(statement: Statement) -> list[tuple[Temp, Value]]:
    """The label values and loop results that the statement sets, each with what it is set to."""
    match statement:
        case s.Jump(label, values) | s.Loop(label, values):
            return list(zip(label.values, values, strict=True))
        case s.For(label=s.Label(carried)) if carried:
            return list(zip(carried + statement.results, statement.initial + carried, strict=True))
    return []


def walk(body: Body) -> Iterator[Statement]:
    """Every statement at any depth, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in _BODIES:
            for name in _BODIES[type(statement)][::-1]:
                pending += getattr(statement, name)[::-1]


def nested(body: Body, around: tuple[Statement, ...] = ()) -> Iterator[tuple[Statement, tuple[Statement, ...]]]:
    """Like `walk`, with the statements that enclose each, outermost first."""
    pending = [(statement, around) for statement in reversed(body)]
    while pending:
        statement, around = pending.pop()
        yield statement, around
        for inside in reversed(bodies(statement)):
            within = (*around, statement)
            pending += [(child, within) for child in reversed(inside)]


def find(body: Body, kind: type[AnyStatement]) -> list[AnyStatement]:
    return [statement for statement in walk(body) if isinstance(statement, kind)]


def contains(body: Body, *kinds: type[Statement]) -> bool:
    pending = list(body)  # Not `walk`, which takes three times as long to keep the order.
    for statement in pending:
        if isinstance(statement, kinds):
            return True
        if type(statement) in _BODIES:
            for name in _BODIES[type(statement)]:
                pending += getattr(statement, name)
    return False


def all_operands(body: Body) -> list[Value]:
    return [value for statement in walk(body) for value in operands(statement)]


def defined_in(body: Body) -> frozenset[Temp]:
    return frozenset(value for each in walk(body) for value in (*results(each), *inner_temps(each)))


def written_in(body: Body) -> list[Origin]:
    found: list[Value] = []
    for statement in walk(body):
        if isinstance(statement, s.Store):
            found.append(statement.address)
        elif isinstance(statement, s.CallExtern):
            found += [statement.arguments[array.position] for array in statement.arrays if array.is_written]
    return list(dict.fromkeys(map(origin_of, found)))


def jumps_to(label: s.Label, body: Body) -> list[s.Jump]:
    return [jump for jump in find(body, s.Jump) if jump.label is label]


def escapes(body: Body) -> list[s.Label]:
    """The labels outside the body that it may jump to."""
    statements = list(walk(body))
    own = {each.label for each in statements if isinstance(each, s.Block | s.Loop | s.For | s.Map)}
    return list(dict.fromkeys(each.label for each in statements if isinstance(each, s.Jump) and each.label not in own))


def terminates(body: Body) -> bool:
    """Whether control never reaches the body's end."""
    last = body[-1] if body else None
    if isinstance(last, s.If):
        return terminates(last.then) and terminates(last.otherwise)
    return isinstance(last, s.Jump | s.Loop) or (isinstance(last, s.Check) and last.condition.constant is False)


def copied(statement: AnyStatement) -> AnyStatement:
    """What `copy.copy` gives, in a fifth of the time, which matters since every pass copies many statements."""
    twin = object.__new__(type(statement))
    twin.__dict__.update(statement.__dict__)
    return twin


def with_operands(statement: AnyStatement, change: Callable[[Value], Value]) -> AnyStatement:
    statement = copied(statement)
    for name in _OPERANDS.get(type(statement), ()):
        held = getattr(statement, name)
        if isinstance(held, Value):
            setattr(statement, name, change(held))
        elif isinstance(held, s.Fault):
            setattr(statement, name, held._replace(values=tuple([change(value) for value in held.values])))
        elif held is not None:
            setattr(statement, name, tuple([change(value) for value in held]))
    return statement


def with_bodies(statement: AnyStatement, change: Callable[[Body], Body]) -> AnyStatement:
    names = _BODIES.get(type(statement), ())
    if names:
        statement = copied(statement)
        for name in names:
            setattr(statement, name, change(getattr(statement, name)))
    return statement


def rewrite(body: Body, rule: Callable[[Statement], Body | None]) -> Body:
    """Replaces each statement for which the rule returns a list, innermost first. Others keep their identity
    unless they have bodies."""
    result: Body = []
    for statement in body:
        if type(statement) in _BODIES:
            statement = with_bodies(statement, lambda inside: rewrite(inside, rule))
        replacement = rule(statement)
        result += [statement] if replacement is None else replacement
    return result


def rewrite_values(body: Body, change: Callable[[Value], Value]) -> Body:
    return rewrite(body, lambda statement: [with_operands(statement, change)])


def with_values(function: s.Function, change: Callable[[Value], Value]) -> s.Function:
    return replace(function, body=rewrite_values(function.body, change), results=tuple(map(change, function.results)))


def without_rare(body: Body) -> Body:
    return rewrite(body, lambda each: each.otherwise if isinstance(each, s.If) and each.unlikely else None)


def functions_in(function: s.Function) -> list[s.Function]:
    """The function, then those that it calls or forks at any depth, once each."""
    found = [function]
    for each in found:
        for statement in walk(each.body):
            if isinstance(statement, s.Fork):
                found += filter(None, [statement.task, statement.inspector])
            elif isinstance(statement, s.Call) and statement.callee not in found:
                found.append(statement.callee)
    return found
