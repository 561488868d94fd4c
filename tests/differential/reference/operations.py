"""Operators and built-in functions on Terms: `scalars.py` gives the type, and `arithmetic.py` the value."""

import ast
import functools
import math
import operator
from dataclasses import replace

from differential.reference import arithmetic, maths, scalars
from differential.reference.arithmetic import IllTyped, operation
from differential.reference.scalars import named
from differential.reference.values import Raised, converted, exact, literal, mapped, settled

SYMBOLS = {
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
    ast.USub: "negate",
    ast.UAdd: "plus",
    ast.Invert: "invert",
}
COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
ROUNDINGS = ("floor", "ceil", "trunc", "round")
_FOLDED = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def _refuse_literals(*terms):
    """The compiler works these out as Python would, and drops a branch that they rule out. The reference does not."""
    if all(term.literal is not None for term in terms):
        raise IllTyped("arithmetic on literals alone")


def unary(name, term):
    if term.literal is not None:
        return literal(
            {"negate": operator.neg, "plus": operator.pos, "invert": operator.invert, "abs": abs}[name](term.literal)
        )
    type = scalars.unary(name, term.type)
    return mapped(type, operation(name, type.held), converted(term, type))


def binary(symbol, a, b, line):
    if symbol in _FOLDED and None not in (a.literal, b.literal):
        return mapped(scalars.of_literal(_FOLDED[symbol](a.literal, b.literal)), _FOLDED[symbol], a, b)
    _refuse_literals(a, b)
    type = scalars.binary(symbol, a.type, b.type)
    if (running := a.type.running or b.type.running) and symbol in ("+", "-", "*"):
        # A term of a float reduction is converted to the variable's type first.
        terms = (converted(term, named(running.held)) for term in (a, b))
        type = replace(type, running=running._replace(operator="*" if symbol == "*" else "+"))
        return mapped(type, operation(symbol, running.held), *terms)
    if symbol == "**" and type.is_float:
        return _float_power(converted(a, type), b)
    function = operation(symbol, type.held)
    if symbol in ("<<", ">>"):
        return mapped(type, function, converted(a, type), exact(b))

    def checked(x, y):
        if y < 0 if symbol == "**" else y == 0:
            raise Raised(("ValueError" if symbol == "**" else "ZeroDivisionError", line, ()))
        return function(x, y)

    may_raise = symbol in ("//", "%", "**") and not type.is_float
    return mapped(type, checked if may_raise else function, converted(a, type), converted(b, type))


def _float_power(base, exponent):
    type = base.type
    times, over = operation("*", type.held), operation("/", type.held)
    written_out = {
        -1: lambda x: over(1.0, x),
        0: lambda x: 1.0,
        0.5: operation("root", type.held),
        1: lambda x: x,
        2: lambda x: times(x, x),
        3: lambda x: times(times(x, x), x),
    }
    if exponent.literal in written_out:
        return mapped(type, written_out[exponent.literal], base)
    return mapped(type, maths.function("pow", type.held), base, converted(exponent, type))


def comparison(op, a, b):
    _refuse_literals(a, b)
    result = scalars.truth_of(a.type, b.type)
    if a.type.is_float or b.type.is_float:
        type = scalars.binary("+", a.type, b.type)
        return mapped(result, op, converted(a, type), converted(b, type))
    return mapped(result, op, exact(a), exact(b))


def cast(name, term, line):
    type = scalars.of_cast(name, term.type)
    if name != "int" or term.type.held != "u64":
        return converted(term, type)

    def checked(x):
        if x >> 63:
            raise Raised(("OverflowError", line, ()))
        return x

    return mapped(type, checked, term)


def builtin(name, terms):
    _refuse_literals(*terms)
    first = terms[0]
    match name:
        case "abs":
            return unary(name, first)
        case "min" | "max":
            type = replace(scalars.joined([term.type for term in terms]), is_extreme=True)
            return mapped(type, {"min": min, "max": max}[name], *(converted(term, type) for term in terms))
        case "popcount" | "clz" | "ctz" if not first.type.is_float and first.type.held != "bool":
            return mapped(named("u8"), arithmetic.bit_count(name, first.type.held), settled(first))
        case "isnan" | "isinf" | "isfinite":
            return mapped(named("truth"), getattr(math, name), first)
        case _ if name in ROUNDINGS:
            type = scalars.of_rounding(first.type)
            if not first.type.is_float:
                return converted(first, type)
            rounding = operation(name, first.type.held)
            return mapped(type, lambda x: rounding(x) + 0.0, first)
    type = scalars.of_maths(*(term.type for term in terms))
    find = maths.function if name in (*maths.UNARY, *maths.BINARY) else operation
    return mapped(type, find(name, type.held), *map(functools.partial(converted, type=type), terms))
