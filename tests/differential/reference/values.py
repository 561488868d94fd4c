"""What the reference's passes share.

Source is checked once, which fixes every type, and becomes closures. A closure runs on a list of lanes. That list
has one member, unless lane operations or barriers make iterations run in step. A lane is a tuple of dictionaries
that map variables to values: the kernel's, then one for each `parallel` or `foreach` that it is inside.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from differential.reference.arithmetic import FLOATS, LIMITS, IllTyped, conversion, joined, widened


@dataclass(frozen=True)
class ArrayType:
    element: str
    rank: int


@dataclass(frozen=True)
class Term:
    """An expression. Its type is a name, an ArrayType or a tuple of types; a literal's is `int` or `float`."""

    type: object
    run: Callable  # lanes -> a value for each
    literal: int | float | None = None


@dataclass(frozen=True, eq=False)
class Variable:
    type: object
    depth: int

    def read(self, lanes):
        return [lane[self.depth][self] for lane in lanes]

    def write(self, lanes, values):
        for lane, value in zip(lanes, values, strict=True):
            lane[self.depth][self] = value


@dataclass
class Region:
    """What the body of a `foreach` or `workgroup` was seen to do."""

    loaded: set = field(default_factory=set)
    stored: set = field(default_factory=set)
    uses_lanes: bool = False
    has_barriers: bool = False
    end_stretch: Callable | None = None


@dataclass
class Scope:
    functions: dict
    tables: dict
    width: int | None
    check_body: Callable  # (function's node, scope) -> Term, for calls
    variables: dict = field(default_factory=dict)
    depth: int = 0
    region: Region | None = None
    results: list = field(default_factory=list)  # the types that `return` statements give
    exits: dict = field(default_factory=dict)  # where `break`, `continue` and `return` leave their lanes


class Raised(Exception):
    """The kernel raises. Each of `errors` is an acceptable (class name, line, details); if empty, any error is."""

    def __init__(self, *errors):
        super().__init__(*errors)
        self.errors = errors


def constant(value, type):
    return Term(type, lambda lanes: [value] * len(lanes))


def literal(value):
    if isinstance(value, bool):
        return constant(value, "bool")
    return Term(type(value), lambda lanes: [value] * len(lanes), value)


def mapped(type, function, *terms):
    runs = [term.run for term in terms]
    return Term(type, lambda lanes: list(map(function, *[run(lanes) for run in runs])))


def converted(term, type):
    if term.type == type:
        return term
    if not isinstance(term.type, str) and term.literal is None:
        raise IllTyped(f"{term.type} is not a number")
    if term.literal is None:
        return mapped(type, conversion(term.type, type), term)
    if term.type is int and type not in (*FLOATS, "bool") and not LIMITS[type][0] <= term.literal <= LIMITS[type][1]:
        raise IllTyped(f"{term.literal} does not fit {type}")
    return constant(conversion("i64" if term.type is int else "f64", type)(term.literal), type)


def settled(term):
    """A literal that meets no other operand."""
    return term if term.literal is None else converted(term, "i64" if term.type is int else "f64")


def common_type(terms):
    types = [term.type for term in terms if term.literal is None] or [settled(term).type for term in terms]
    type = types[0]
    for other in types[1:]:
        type = joined(type, other)
    if any(term.type is float for term in terms) and type not in FLOATS:
        return "f64"
    return widened(type) if any(term.type is int for term in terms) else type


def comparable(a, b):
    """Integers are compared as they are."""
    if a.type in (*FLOATS, float) or b.type in (*FLOATS, float):
        type = common_type([a, b])
        return converted(a, type), converted(b, type)
    return a, b


def assignable(term, type):
    if term.type in (*FLOATS, float) and type not in FLOATS:
        raise IllTyped(f"a float is assigned to {type}")
    return converted(term, type)
