"""What the reference's passes share.

Source is checked, which fixes every type, and becomes closures. A closure runs on a list of lanes. That list
has one member, unless lane operations or barriers make iterations run in step. A lane is a tuple of dictionaries
that map variables to values: the kernel's, then one for each `parallel` or `foreach` that it is inside.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from differential.reference import scalars
from differential.reference.arithmetic import FLOATS, IllTyped, conversion
from differential.reference.scalars import Scalar, named


@dataclass(frozen=True)
class ArrayType:
    element: str
    rank: int


@dataclass(frozen=True)
class Term:
    """An expression. Its type is a Scalar, an ArrayType or a tuple of types."""

    type: object
    run: Callable  # lanes -> a value for each

    @property
    def literal(self):
        return getattr(self.type, "literal", None)


@dataclass(frozen=True, eq=False)
class Variable:
    depth: int
    annotation: str | None = None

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
    options: dict  # the kernel's
    bindings: dict  # the type that each TypeVar stands for
    check_body: Callable  # (function's node, scope) -> Term, for calls
    noted: dict = field(default_factory=dict)  # each expression's node, and its type
    variables: dict = field(default_factory=dict)
    types: dict | None = field(default_factory=dict)  # of the variables that are set here; None where nothing reaches
    depth: int = 0
    region: Region | None = None
    exits: dict = field(default_factory=dict)  # where `break`, `continue` and `return` lead


class Raised(Exception):
    """The kernel raises. Each of `errors` is an acceptable (class name, line, details); if empty, any error is."""

    def __init__(self, *errors):
        super().__init__(*errors)
        self.errors = errors


def constant(value, type):
    return Term(type, lambda lanes: [value] * len(lanes))


def literal(value):
    return constant(value, named("truth") if isinstance(value, bool) else scalars.of_literal(value))


def mapped(type, function, *terms):
    runs = [term.run for term in terms]
    return Term(type, lambda lanes: list(map(function, *[run(lanes) for run in runs])))


def converter(source, type):
    """The function that takes a value from one type to another, or None if it stays as it is."""
    if isinstance(source, tuple):
        parts = [converter(*pair) or (lambda value: value) for pair in zip(source, type, strict=True)]
        return lambda values: tuple(part(value) for part, value in zip(parts, values, strict=True))
    if not isinstance(source, Scalar) or not isinstance(type, Scalar):
        if source != type:
            raise IllTyped(f"{source} is not {type}")
        return None
    start, end = source.rounded_from or source.held, type.rounded_from or type.held
    if source.literal is not None and type.literal is None:
        if (end in FLOATS or not source.is_float) and end != "bool" and not scalars.fits(source.literal, end):
            raise IllTyped(f"{source.literal} does not fit {end}")
        return conversion(start, end)
    return None if start == end else conversion(start, end)


def converted(term, type):
    function = converter(term.type, type)
    return mapped(type, function, term) if function else Term(type, term.run)


def settled(term):
    """As a plain number: no longer a literal, nor an integer that is still in a float."""
    return converted(term, _settled(term.type))


def _settled(type):
    if isinstance(type, tuple):
        return tuple(map(_settled, type))
    return replace(scalars.as_value(type), rounded_from=None) if isinstance(type, Scalar) else type


def exact(term):
    """An integer as it is, even a literal that no type holds."""
    return term if term.literal is not None else settled(term)


def joined(types):
    if all(isinstance(type, Scalar) for type in types):
        return scalars.joined(types)
    if all(isinstance(type, tuple) for type in types):
        return tuple(map(joined, zip(*types, strict=True)))
    if len(set(types)) > 1:
        raise IllTyped(f"{types} do not join")
    return types[0]


def declared(term, annotation):
    return converted(term, scalars.declared(annotation, term.type))
