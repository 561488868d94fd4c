"""Expressions: each node becomes a Term."""

import ast
import math
import operator
from dataclasses import replace

import numpy as np
from differential.reference import arithmetic, lane_operations, operations, scalars
from differential.reference.arithmetic import DTYPES, TYPES, IllTyped
from differential.reference.operations import COMPARISONS, SYMBOLS
from differential.reference.scalars import Scalar, named
from differential.reference.values import (
    ArrayType,
    Raised,
    Term,
    Variable,
    constant,
    converted,
    declared,
    exact,
    joined,
    literal,
    mapped,
    settled,
)


def type_named(node, scope):
    match node:
        case ast.Name(name) if name in (*TYPES, "int", "float"):
            return name
        case ast.Name(name):
            return scope.bindings.get(name)
        case ast.Attribute(array, "dtype"):
            return expression(array, scope).type.element
    return None


def expression(node, scope):
    term = _expression(node, scope)
    scope.noted[node] = term.type
    return term


def _expression(node, scope):
    match node:
        case ast.Constant(value):
            return literal(value)
        case ast.Name(name) if name in scope.types:
            return Term(scope.types[name], scope.variables[name].read)
        case ast.Name(name) if name in scope.tables:
            return scope.tables[name]
        case ast.Attribute(ast.Name("math"), name):
            return literal(getattr(math, name))
        case ast.Attribute(array, "size"):
            return mapped(named("int"), np.size, expression(array, scope))
        case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(axis)):
            return mapped(named("int"), lambda a: a.shape[axis], expression(array, scope))
        case ast.Subscript(array, ast.Slice(lower, upper, None)):
            array = expression(array, scope)
            bounds = [exact(expression(bound, scope)) if bound else constant(None, None) for bound in (lower, upper)]
            return mapped(array.type, lambda a, low, high: a[low:high], array, *bounds)
        case ast.Subscript():
            return _load(place(node, scope), scope)
        case ast.Tuple(items):
            terms = [expression(item, scope) for item in items]
            return mapped(tuple(term.type for term in terms), lambda *values: values, *terms)
        case ast.UnaryOp(ast.Not(), operand):
            return mapped(named("truth"), operator.not_, expression(operand, scope))
        case ast.UnaryOp(op, operand):
            return operations.unary(SYMBOLS[type(op)], expression(operand, scope))
        case ast.BinOp(left, op, right):
            return operations.binary(SYMBOLS[type(op)], expression(left, scope), expression(right, scope), node.lineno)
        case ast.BoolOp(op, [first, *rest]):
            rest = ast.BoolOp(op, rest) if len(rest) > 1 else rest[0]
            return _short_circuit(op, expression(first, scope), expression(rest, scope), scope)
        case ast.Compare(ast.Attribute(_, "dtype") as left, [ast.Eq()], [right]):
            return literal(type_named(left, scope) == type_named(right, scope))
        case ast.Compare(left, ops, rights):
            return _comparison(expression(left, scope), ops, rights, scope)
        case ast.IfExp(test, body, orelse):
            return _choice(*(expression(part, scope) for part in (test, body, orelse)))
        case ast.Call(function, [operand]) if name := type_named(function, scope):
            return operations.cast(name, expression(operand, scope), node.lineno)
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name)):
            return _call(name, node, scope)
    raise IllTyped(ast.dump(node))


def _choice(test, yes, no):
    type = joined([yes.type, no.type])
    arms = {True: converted(yes, type).run, False: converted(no, type).run}

    def run(lanes):
        picks = list(map(bool, test.run(lanes)))
        chosen = {
            arm: iter(arms[arm]([lane for lane, pick in zip(lanes, picks, strict=True) if pick == arm]))
            for arm in (True, False)
            if arm in picks
        }
        return [next(chosen[pick]) for pick in picks]

    return Term(type, run)


def _short_circuit(op, first, rest, scope):
    first, again = kept(first, scope)
    return _choice(first, rest, again) if isinstance(op, ast.And) else _choice(first, again, rest)


def kept(term, scope):
    """Two terms: one that evaluates `term` and remembers it, and one that recalls it."""
    variable = Variable(scope.depth)

    def run(lanes):
        variable.write(lanes, values := term.run(lanes))
        return values

    return (term, term) if term.literal is not None else (Term(term.type, run), Term(term.type, variable.read))


def _comparison(left, ops, rights, scope):
    op, right = COMPARISONS[type(ops[0])], expression(rights[0], scope)
    if not ops[1:]:
        return operations.comparison(op, left, right)
    right, again = kept(right, scope)
    rest = _comparison(again, ops[1:], rights[1:], scope)
    return _short_circuit(ast.And(), operations.comparison(op, left, right), rest, scope)


def place(node, scope):
    """`a[i, j]` as a Term for (array, indices), checked against the shape. Its type is that of the view."""
    array = expression(node.value, scope)
    indices = [exact(expression(index, scope)) for index in getattr(node.slice, "elts", [node.slice])]
    if not isinstance(array.type, ArrayType) or any(index.type.held in ("f32", "f64", "bool") for index in indices):
        raise IllTyped("indexing")
    from_end = [index.literal is not None or scope.options.get("wraparound") for index in indices]

    def check(values, *at):
        for index, length, wraps in zip(at, values.shape, from_end, strict=False):
            if not (-length if wraps else 0) <= index < length:
                raise Raised(("IndexError", node.lineno, (index, length)))
        return values, at

    return mapped(replace(array.type, rank=array.type.rank - len(indices)), check, array, *indices)


def _load(where, scope):
    if where.type.rank:
        return mapped(where.type, lambda pair: pair[0][pair[1]], where)
    return element(where, scope)


def element(where, scope):
    if scope.region:
        scope.region.loaded.add(where.type)
    return mapped(named(where.type.element), lambda pair: pair[0].item(pair[1]), where)


def _call(name, node, scope):
    if name in ("bitcast", "local", "zeros", "empty"):
        term, type = settled(expression(node.args[0], scope)), type_named(node.args[1], scope)
        if name == "bitcast":
            return mapped(scalars.of_cast(type, term.type), arithmetic.bitcast(term.type.held, type), term)
        made = ArrayType(type, len(term.type) if isinstance(term.type, tuple) else 1)
        return mapped(made, lambda shape: np.zeros(shape, DTYPES[type]), term)
    terms = [expression(argument, scope) for argument in node.args]
    if name in scope.functions:
        return call(scope.functions[name], terms, scope)
    if name in lane_operations.NAMES:
        return lane_operations.lane_operation(name, terms, scope)
    if name == "len":
        return mapped(named("int"), len, *terms)
    if name == "empty_like":
        return mapped(terms[0].type, np.zeros_like, *terms)
    return operations.builtin(name, terms)


def call(function, arguments, scope):
    inner = replace(scope, variables={}, types={}, exits={})
    bindings = []
    for parameter, term in zip(function.args.args, arguments, strict=True):
        if annotation := type_named(parameter.annotation, scope):
            term = declared(term, annotation)
        elif isinstance(term.type, Scalar) and term.literal is None:
            term = converted(term, scalars.as_value(term.type))
        inner.variables[parameter.arg], inner.types[parameter.arg] = Variable(scope.depth, annotation), term.type
        bindings.append((inner.variables[parameter.arg], term))
    body = scope.check_body(function, inner)

    def run(lanes):
        for variable, term in bindings:
            variable.write(lanes, term.run(lanes))
        return body.run(lanes)

    return Term(body.type, run)
