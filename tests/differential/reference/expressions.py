"""Expressions: each node becomes a Term."""

import ast
import math
import operator
from dataclasses import replace

import numpy as np
from differential.reference import arithmetic, lane_operations
from differential.reference.arithmetic import DTYPES, FLOATS, TYPES, IllTyped, operation, widened
from differential.reference.values import (
    ArrayType,
    Raised,
    Term,
    Variable,
    assignable,
    common_type,
    comparable,
    constant,
    converted,
    literal,
    mapped,
    settled,
)

OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
}
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_ON_FLOATS = ("/", "sqrt", "floor", "ceil", "trunc", "fabs", "copysign", "fma")


def type_named(node):
    name = {"int": "i64", "float": "f64"}.get(node.id, node.id)
    return name if name in TYPES else None


def expression(node, scope):
    match node:
        case ast.Constant(value):
            return literal(value)
        case ast.Name(name) if name in scope.variables:
            return Term(scope.variables[name].type, scope.variables[name].read)
        case ast.Name(name) if name in scope.tables:
            return scope.tables[name]
        case ast.Attribute(ast.Name("math"), name):
            return literal(getattr(math, name))
        case ast.Attribute(array, "size"):
            return mapped("i64", np.size, expression(array, scope))
        case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(axis)):
            return mapped("i64", lambda a: a.shape[axis], expression(array, scope))
        case ast.Subscript(array, ast.Slice(lower, upper, None)):
            array = expression(array, scope)
            bounds = [expression(bound, scope) if bound else constant(None, "i64") for bound in (lower, upper)]
            return mapped(array.type, lambda a, low, high: a[low:high], array, *bounds)
        case ast.Subscript():
            return _load(place(node, scope), scope)
        case ast.Tuple(items):
            terms = [settled(expression(item, scope)) for item in items]
            return mapped(tuple(term.type for term in terms), lambda *values: values, *terms)
        case ast.UnaryOp(ast.Not(), operand):
            return mapped("bool", operator.not_, expression(operand, scope))
        case ast.UnaryOp(ast.USub() | ast.Invert() as op, operand):
            term, negates = expression(operand, scope), isinstance(op, ast.USub)
            if term.literal is not None:
                return literal(-term.literal if negates else ~term.literal)
            return apply("negate" if negates else "invert", [term], node.lineno)
        case ast.BinOp(left, op, right):
            return apply(OPERATORS[type(op)], [expression(left, scope), expression(right, scope)], node.lineno)
        case ast.BoolOp(op, [first, *rest]):
            first = expression(first, scope)
            rest = expression(ast.BoolOp(op, rest) if len(rest) > 1 else rest[0], scope)
            if {first.type, rest.type} != {"bool"}:
                raise IllTyped("`and` or `or` of numbers")
            if isinstance(op, ast.And):
                return _choice(first, rest, literal(False))
            return _choice(first, literal(True), rest)
        case ast.Compare(left, ops, rights):
            return _comparison(expression(left, scope), ops, rights, scope)
        case ast.IfExp(test, body, orelse):
            return _choice(*(expression(part, scope) for part in (test, body, orelse)))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name)):
            return _call(name, node, scope)
    raise IllTyped(ast.dump(node))


def apply(name, terms, line):
    """An operation whose operands are promoted to one type, which is also its result's."""
    if all(term.literal is not None for term in terms):
        raise IllTyped("arithmetic on literals alone")
    type = common_type(terms)
    if not (type == "bool" and name in "&|^"):
        type = "f64" if name in _ON_FLOATS and type not in FLOATS else widened(type)
    function = operation(name, type)

    def dividing(a, b):
        if b == 0:
            raise Raised(("ZeroDivisionError", line, ()))
        return function(a, b)

    divides = name in ("//", "%") and type not in FLOATS
    return mapped(type, dividing if divides else function, *(converted(term, type) for term in terms))


def _choice(test, yes, no):
    type = yes.type if isinstance(yes.type, ArrayType) else common_type([yes, no])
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


def kept(term, scope):
    """Two terms: one that evaluates `term` and remembers it, and one that recalls it."""
    if term.literal is not None:
        return term, term
    variable = Variable(term.type, scope.depth)

    def run(lanes):
        variable.write(lanes, values := term.run(lanes))
        return values

    return Term(term.type, run), Term(term.type, variable.read)


def _comparison(left, ops, rights, scope):
    right, again = kept(expression(rights[0], scope), scope)
    first = mapped("bool", _COMPARISONS[type(ops[0])], *comparable(left, right))
    return _choice(first, _comparison(again, ops[1:], rights[1:], scope), literal(False)) if ops[1:] else first


def place(node, scope):
    """`a[i, j]` as a Term for (array, indices), checked against the shape. Its type is that of the view."""
    array = expression(node.value, scope)
    indices = [expression(index, scope) for index in getattr(node.slice, "elts", [node.slice])]
    if not isinstance(array.type, ArrayType) or any(index.type in (*FLOATS, float) for index in indices):
        raise IllTyped("indexing")
    from_end = [index.literal is not None for index in indices]

    def check(values, *at):
        for index, length, wraps in zip(at, values.shape, from_end, strict=False):
            if not (-length if wraps else 0) <= index < length:
                raise Raised(("IndexError", node.lineno, (index, length)))
        return values, tuple(map(int, at))

    return mapped(replace(array.type, rank=array.type.rank - len(indices)), check, array, *indices)


def _load(where, scope):
    if where.type.rank:
        return mapped(where.type, lambda pair: pair[0][pair[1]], where)
    return element(where, scope)


def element(where, scope):
    if scope.region:
        scope.region.loaded.add(where.type)
    return mapped(where.type.element, lambda pair: pair[0].item(pair[1]), where)


def _call(name, node, scope):
    if name in ("bitcast", "local", "zeros"):
        term, type = expression(node.args[0], scope), type_named(node.args[1])
        if name == "bitcast":
            return mapped(type, arithmetic.bitcast(term.type, type), term)
        made = ArrayType(type, len(term.type) if isinstance(term.type, tuple) else 1)
        return mapped(made, lambda shape: np.zeros(shape, DTYPES[type]), term)
    terms = [expression(argument, scope) for argument in node.args]
    if name in scope.functions:
        return call(scope.functions[name], terms, scope)
    if name in lane_operations.NAMES:
        return lane_operations.lane_operation(name, terms, scope)
    if isinstance(node.func, ast.Name) and (type := type_named(node.func)):
        return converted(terms[0], type)
    match name:
        case "len":
            return mapped("i64", len, *terms)
        case "popcount" | "clz" | "ctz":
            return mapped("i32", arithmetic.bit_count(name, terms[0].type), *terms)
        case "isnan" | "isinf" | "isfinite":
            return mapped("bool", getattr(math, name), *terms)
        case "min" | "max" if len(terms) > 2:
            terms = [converted(term, widened(common_type(terms))) for term in terms]
            return apply(name, [apply(name, terms[:2], node.lineno), *terms[2:]], node.lineno)
    return apply(name, terms, node.lineno)


def call(function, arguments, scope):
    inner = replace(scope, variables={}, results=[], exits={})
    bindings = []
    for parameter, term in zip(function.args.args, arguments, strict=True):
        stated = isinstance(parameter.annotation, ast.Name) and type_named(parameter.annotation)
        term = assignable(term, stated) if stated else settled(term)
        inner.variables[parameter.arg] = Variable(term.type, scope.depth)
        bindings.append((inner.variables[parameter.arg], term))
    body = scope.check_body(function, inner)

    def run(lanes):
        for variable, term in bindings:
            variable.write(lanes, term.run(lanes))
        return body.run(lanes)

    return Term(body.type, run)
