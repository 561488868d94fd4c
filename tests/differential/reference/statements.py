"""Statements: each becomes a function from the lanes that enter it to those that come out at its end.

Checking one leaves in the scope the types that the variables have after it.
"""

import ast
from dataclasses import replace
from typing import NamedTuple

from differential.reference import loops, operations, scalars
from differential.reference.arithmetic import IllTyped
from differential.reference.expressions import element, expression, kept, place, type_named
from differential.reference.joins import Join
from differential.reference.operations import SYMBOLS
from differential.reference.scalars import Running, Scalar, named
from differential.reference.values import (
    ArrayType,
    Raised,
    Region,
    Term,
    Variable,
    constant,
    converted,
    converter,
    declared,
    exact,
    joined,
    mapped,
)

MOST_TRIPS = 100_000


class Results(NamedTuple):
    types: list  # one for each `return` statement
    values: dict  # for each lane that has returned, that statement's number and its value
    annotation: str | None


def function_body(node, scope):
    types, returned, _ = scope.exits[ast.Return] = Results([], {}, type_named(node.returns, scope))
    body = block(node.body, scope)
    type = joined(types) if len(types) > 1 else next(iter(types), None)
    conversions = [converter(each, type) or (lambda value: value) for each in types]

    def run(lanes):
        returned.clear()
        body(lanes)
        outcomes = [returned.get(id(lane)) for lane in lanes]
        return [outcome and conversions[outcome[0]](outcome[1]) for outcome in outcomes]

    return Term(type, run)


def block(nodes, scope):
    return _in_turn(*(statement(node, scope) for node in nodes if scope.types is not None))


def _in_turn(*steps):
    def run(lanes):
        for step in steps:
            if not lanes:
                break
            lanes = step(lanes)
        return lanes

    return run


def statement(node, scope):
    run = _statement(node, scope)
    if _reduces(node, scope):
        return lambda lanes: [left for lane in lanes for left in run([lane])]
    return run


def _reduces(node, scope):
    """Whether it updates something that lanes share, so that they must take turns."""
    match node:
        case ast.AugAssign(ast.Subscript()):
            return True
        case ast.AugAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
            return scope.variables[name].depth < scope.depth
        case ast.If(ast.Compare() as test, body) if not isinstance(test.left, ast.Attribute):
            tested = {part.id for part in ast.walk(test) if isinstance(part, ast.Name)}
            return any(
                isinstance(step, ast.Assign) and ast.unparse(step.targets[0]) in tested and _reduces(step, scope)
                for step in body
            )
    return False


def _statement(node, scope):
    match node:
        case ast.Pass():
            return _evaluating()
        case ast.Expr(value):
            return _evaluating(expression(value, scope))
        case ast.AnnAssign(ast.Name(name) as target, annotation, value):
            term = expression(value, scope)
            scope.variables[name] = Variable(scope.depth, type_named(annotation, scope))
            return _evaluating(_assignment(target, term, scope))
        case ast.Assign([target], value):
            return _evaluating(_assignment(target, expression(value, scope), scope))
        case ast.AugAssign(ast.Subscript() as target, op, value):
            where, again = kept(place(target, scope), scope)
            term = operations.binary(SYMBOLS[type(op)], element(where, scope), expression(value, scope), node.lineno)
            return _evaluating(_store(again, term, scope))
        case ast.AugAssign(target, op, value):
            operands = expression(target, scope), expression(value, scope)
            term = operations.binary(SYMBOLS[type(op)], *operands, node.lineno)
            scope.noted[node] = term.type
            return _evaluating(_assignment(target, term, scope))
        case ast.If(ast.Compare(ast.Attribute(_, "dtype")) as test, body, orelse):
            return block(body if expression(test, scope).run([()])[0] else orelse, scope)
        case ast.If(test, body, orelse):
            return _if(expression(test, scope), body, orelse, scope)
        case ast.Assert(test, ast.Constant(text)):
            return _branch(expression(test, scope), _evaluating(), _raising("AssertionError", node.lineno, text))
        case ast.Raise(ast.Call(ast.Name(name), [ast.Constant(text)])):
            scope.types = None
            return _raising(name, node.lineno, text)
        case ast.Return(value):
            return _return(value, scope)
        case ast.Break() | ast.Continue():
            join = scope.exits[type(node)]
            path, scope.types = join.path(scope), None
            return lambda lanes: join.waiting.extend(path(lanes)) or []
        case ast.While(test, _, []):
            return _loop(node, scope, lambda inner: expression(test, inner), {})
        case ast.For(ast.Name(), ast.Call(ast.Name("foreach" | "parallel" | "workgroup"))) if not scope.region:
            return _spread_loop(node, scope)
        case ast.For(ast.Name(), _, _, []):
            return _for(node, scope)
    raise IllTyped(ast.dump(node))


def _evaluating(*terms):
    def run(lanes):
        for term in terms:
            term.run(lanes)
        return lanes

    return run


def _raising(name, line, text):
    def run(lanes):
        if lanes:
            raise Raised((name, line, (text,)))
        return lanes

    return run


def _assignment(target, term, scope):
    if isinstance(target, ast.Subscript):
        return _store(place(target, scope), term, scope)
    if isinstance(target, ast.Tuple):
        whole, again = kept(term, scope)
        parts = [
            _assignment(item, mapped(type, lambda values, k=k: values[k], again), scope)
            for k, (item, type) in enumerate(zip(target.elts, term.type, strict=True))
        ]
        return Term(None, _evaluating(whole, *parts))
    variable = scope.variables.setdefault(target.id, Variable(scope.depth))
    if variable.annotation:
        term = declared(term, variable.annotation)
    elif isinstance(term.type, Scalar):
        term = converted(term, scalars.assigned(scope.types.get(target.id), term.type))
    scope.types[target.id] = term.type
    return Term(None, lambda lanes: variable.write(lanes, term.run(lanes)))


def _store(where, term, scope):
    if where.type.rank:
        raise IllTyped("a store to a whole row")
    if scope.region:
        scope.region.stored.add(where.type)
    value = declared(term, where.type.element)
    return mapped(None, lambda value, pair: pair[0].__setitem__(pair[1], value), value, where)


def _return(value, scope):
    term = expression(value, scope) if value else constant(None, None)
    types, returned, annotation = scope.exits[ast.Return]
    term = declared(term, annotation) if annotation else term
    number, scope.types = len(types), None
    types.append(term.type)

    def run(lanes):
        returned.update((id(lane), (number, value)) for lane, value in zip(lanes, term.run(lanes), strict=True))
        return []

    return run


def _split(test, lanes):
    sides = [], []
    for lane, holds in zip(lanes, test.run(lanes), strict=True):
        sides[not holds].append(lane)
    return sides


def _among(lanes, chosen):
    """`chosen`, in the order of `lanes`."""
    identities = set(map(id, chosen))
    return [lane for lane in lanes if id(lane) in identities]


def _branch(test, yes, no):
    def run(lanes):
        taken, others = _split(test, lanes)
        return _among(lanes, yes(taken) + no(others))

    return run


def _if(test, body, orelse, scope):
    end, arms = Join(), []
    for nodes in (body, orelse):
        inner = replace(scope, types=dict(scope.types))
        arms.append(_in_turn(block(nodes, inner), end.path(inner)))
    scope.types = end.settle(end.types())
    return _branch(test, *arms)


def _assigned_in(node):
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}


def _at_first_entry(node, scope):
    """The types at the head of a loop, before any path has come round."""
    assigned = _assigned_in(node)
    return {name: joined([type]) if name in assigned else type for name, type in scope.types.items()}


def _entry(scope, types):
    entry = Join()
    path = entry.path(scope)
    entry.settle(types)
    return path


def _loop(node, scope, check_test, counters):
    """The body is checked again until the types at its head stop changing."""
    types, earlier, returns = _at_first_entry(node, scope), None, scope.exits[ast.Return].types
    returns_before = len(returns)
    while types != earlier:
        del returns[returns_before:]
        head, end = Join(), Join()
        inner = replace(scope, types=dict(types), exits=scope.exits | {ast.Break: end, ast.Continue: head})
        test, leave = check_test(inner), end.path(inner)
        inner.types |= counters
        body = _in_turn(block(node.body, inner), head.path(inner))
        types, earlier = head.types(types), types
    head.settle(types)
    enter = _entry(scope, types)
    scope.types = end.settle(end.types())

    def run(lanes):
        end.waiting.clear()
        active = enter(lanes)
        for _ in range(MOST_TRIPS):
            head.waiting.clear()
            active, finished = _split(test, active)
            end.waiting.extend(leave(finished))
            active = _among(lanes, body(active) + head.waiting)
            if not active:
                return _among(lanes, end.waiting)
        raise IllTyped("the loop does not end")

    return run


def _counts(node, scope):
    bounds = [exact(expression(argument, scope)) for argument in node.args]
    if any(bound.type.is_float for bound in bounds):
        raise IllTyped("a float as a bound")
    return mapped(None, range, *bounds)


def _for(node, scope):
    if isinstance(node.iter, ast.Call):
        items, type = _counts(node.iter, scope), named("int")
    else:
        array = expression(node.iter, scope)
        if not isinstance(array.type, ArrayType) or array.type.rank != 1:
            raise IllTyped("iteration")
        items, type = mapped(None, lambda a: (a.item(k) for k in range(len(a))), array), named(array.type.element)
    remaining, counter = Variable(scope.depth), Variable(scope.depth)
    scope.variables[node.target.id] = counter

    def advance(lanes):
        values = [next(iterator, None) for iterator in remaining.read(lanes)]
        counter.write(lanes, values)
        return [value is not None for value in values]

    loop = _loop(node, scope, lambda inner: Term(None, advance), {node.target.id: type})
    return lambda lanes: remaining.write(lanes, list(map(iter, items.run(lanes)))) or loop(lanes)


def _spread_loop(node, scope):
    """Each float that the loop assigns is marked at its head, and is a sum or product if the mark comes round."""
    counts, assigned = _counts(node.iter, scope), _assigned_in(node)
    types, sums, earlier = _at_first_entry(node, scope), {}, None
    while (types, sums) != earlier:
        earlier, head, depth = (types, sums), Join(), scope.depth + 1
        floats = [name for name in assigned & types.keys() if getattr(types[name], "is_float", False)]
        marked = types | {name: replace(types[name], running=Running(name, types[name].held)) for name in floats}
        reductions = {name: loops.FloatReduction(scope.variables[name], depth, mark) for name, mark in sums.items()}
        counter = Variable(depth)
        inner = replace(
            scope,
            variables=scope.variables | {name: each.private for name, each in reductions.items()},
            types=marked | {node.target.id: named("int")},
            depth=depth,
            region=None if node.iter.func.id == "parallel" else Region(),
            exits=scope.exits | {ast.Continue: head},
        )
        inner.variables[node.target.id] = counter
        steps = _in_turn(block(node.body, inner), head.path(inner))
        types = head.types(marked)
        sums = {name: mark for name in floats if (mark := types[name].running).operator}
        types |= {name: _marked(types[name], scope.types[name].running, sums.get(name)) for name in floats}
    head.settle(types)
    enter, scope.types = _entry(scope, types), types

    def body(lanes):
        head.waiting.clear()
        steps(lanes)

    def run(lanes):
        arguments = *lanes, *counts.run(lanes), counter, body, list(reductions.values())
        enter(lanes)
        if inner.region:
            loops.run_lanes(*arguments, inner)
        else:
            loops.run_parallel(*arguments)
        return lanes

    return run


def _marked(type, outer, inner):
    """A sum in an inner loop is one update of the outer loop's."""
    return replace(type, running=outer._replace(operator=inner.operator) if outer and inner else outer)
