"""Statements: each becomes a function from the lanes that enter it to those that come out at its end."""

import ast
from dataclasses import replace

from differential.reference import loops
from differential.reference.arithmetic import IllTyped
from differential.reference.expressions import OPERATORS, apply, element, expression, kept, place, type_named
from differential.reference.values import ArrayType, Raised, Term, Variable, assignable, mapped, settled

MOST_TRIPS = 100_000


def function_body(node, scope):
    returned = scope.exits["return"] = {}
    body = block(node.body, scope)
    if len(set(scope.results)) > 1:
        raise IllTyped("results of several types")

    def run(lanes):
        returned.clear()
        body(lanes)
        return [returned.get(id(lane)) for lane in lanes]

    return Term(scope.results[0] if scope.results else None, run)


def block(nodes, scope):
    steps = [statement(node, scope) for node in nodes]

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
        case ast.If(ast.Compare() as test, body):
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
            scope.variables[name] = Variable(type_named(annotation), scope.depth)
            return _evaluating(_assignment(target, term, scope))
        case ast.Assign([target], value):
            return _evaluating(_assignment(target, expression(value, scope), scope))
        case ast.AugAssign(ast.Subscript() as target, op, value):
            where, again = kept(place(target, scope), scope)
            term = apply(OPERATORS[type(op)], [element(where, scope), expression(value, scope)], node.lineno)
            return _evaluating(_store(again, term, scope))
        case ast.AugAssign(target, op, value):
            term = apply(OPERATORS[type(op)], [expression(target, scope), expression(value, scope)], node.lineno)
            return _evaluating(_assignment(target, term, scope))
        case ast.If(test, body, orelse):
            return _branch(expression(test, scope), block(body, scope), block(orelse, scope))
        case ast.Assert(test, ast.Constant(text)):
            return _branch(expression(test, scope), _evaluating(), _raising("AssertionError", node.lineno, text))
        case ast.Raise(ast.Call(ast.Name(name), [ast.Constant(text)])):
            return _raising(name, node.lineno, text)
        case ast.Return(value):
            return _return(value, scope)
        case ast.Break() | ast.Continue():
            waiting = scope.exits[type(node)]
            return lambda lanes: waiting.extend(lanes) or []
        case ast.While(test, body, []):
            return _loop(expression(test, scope), body, scope)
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
    if target.id not in scope.variables:
        scope.variables[target.id] = Variable(settled(term).type, scope.depth)
    variable = scope.variables[target.id]
    term = assignable(term, variable.type)
    return Term(None, lambda lanes: variable.write(lanes, term.run(lanes)))


def _store(where, term, scope):
    if where.type.rank:
        raise IllTyped("a store to a whole row")
    if scope.region:
        scope.region.stored.add(where.type)
    return mapped(
        None, lambda value, pair: pair[0].__setitem__(pair[1], value), assignable(term, where.type.element), where
    )


def _return(value, scope):
    term = settled(expression(value, scope)) if value else Term(None, lambda lanes: [None] * len(lanes))
    scope.results.append(term.type)
    returned = scope.exits["return"]
    return lambda lanes: returned.update(zip(map(id, lanes), term.run(lanes), strict=True)) or []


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


def _loop(test, nodes, scope):
    broken, continued = [], []
    body = block(nodes, replace(scope, exits=scope.exits | {ast.Break: broken, ast.Continue: continued}))

    def run(lanes):
        broken.clear()
        active = lanes
        for _ in range(MOST_TRIPS):
            continued.clear()
            active, finished = _split(test, active)
            broken.extend(finished)
            active = _among(lanes, body(active) + continued)
            if not active:
                return _among(lanes, broken)
        raise IllTyped("the loop does not end")

    return run


def _counts(node, scope):
    return mapped("i64", range, *(expression(argument, scope) for argument in node.args))


def _for(node, scope):
    if isinstance(node.iter, ast.Call):
        items, type = _counts(node.iter, scope), "i64"
    else:
        array = expression(node.iter, scope)
        if not isinstance(array.type, ArrayType) or array.type.rank != 1:
            raise IllTyped("iteration")
        items, type = mapped(None, lambda a: (a.item(k) for k in range(len(a))), array), array.type.element
    remaining, counter = Variable(None, scope.depth), Variable(type, scope.depth)
    scope.variables[node.target.id] = counter

    def advance(lanes):
        values = [next(iterator, None) for iterator in remaining.read(lanes)]
        counter.write(lanes, values)
        return [value is not None for value in values]

    loop = _loop(Term("bool", advance), node.body, scope)
    return lambda lanes: remaining.write(lanes, list(map(iter, items.run(lanes)))) or loop(lanes)


def _spread_loop(node, scope):
    counts = _counts(node.iter, scope)
    inner, reductions = loops.enter(node, scope)
    counter = inner.variables[node.target.id] = Variable("i64", inner.depth)
    continued = []
    steps = block(node.body, replace(inner, exits={ast.Continue: continued}))

    def body(lanes):
        continued.clear()
        steps(lanes)

    def run(lanes):
        if inner.region:
            loops.run_lanes(*lanes, *counts.run(lanes), counter, body, reductions, inner)
        else:
            loops.run_parallel(*lanes, *counts.run(lanes), counter, body, reductions)
        return lanes

    return run
