"""The type of each scalar expression and variable, by the manual's "Variables" and "Arithmetic"."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from differential.reference.arithmetic import BITS, DTYPES, FLOATS, INTEGERS, LIMITS, IllTyped, single

# Python's own numbers, which NumPy calls weak, and the types that hold them.
WEAK = {"int": "i64", "float": "f64", "truth": "bool"}
UNSIGNED = ("bool", "u8", "u16", "u32", "u64")
_NAMES = {dtype: name for name, dtype in DTYPES.items()}


class Running(NamedTuple):
    """Marks a value as the total so far of a variable that a `foreach` or `parallel` may be reducing."""

    variable: str
    held: str
    operator: str | None = None


@dataclass(frozen=True)
class Scalar:
    held: str  # the type that it is computed in
    numpy: frozenset  # the types that it may have in CPython
    literal: int | float | None = None
    is_cast: bool = False  # or annotated
    is_arithmetic: bool = False  # the direct result of an operator
    is_extreme: bool = False  # that of `min` or `max`
    may_wrap: bool = False
    rounded_from: str | None = None  # the float type in which a result of `floor` and the like still is
    running: Running | None = None

    @property
    def is_float(self):
        return self.held in FLOATS

    @property
    def is_weak(self):
        return self.numpy <= WEAK.keys()

    @property
    def keeps_type(self):
        return self.is_cast or BITS[self.held] == 32


@functools.cache
def named(name):
    return Scalar(WEAK.get(name, name), frozenset([name]))


def of_literal(value):
    return replace(named(type(value).__name__), literal=value)


def of_cast(name, source):
    if name in ("int", "float", "bool"):
        return named("truth" if name == "bool" else name)
    return replace(named(name), is_cast=True, running=source.running)


def declared(name, source):
    """What an annotation makes of a value."""
    held = WEAK.get(name, name)
    if held not in FLOATS and (source.is_float or (held == "bool" and source.held != "bool")):
        raise IllTyped(f"{source.held} is assigned to {name}")
    weak = "truth" if name == "bool" else name
    return replace(named(weak if source.is_weak else held), is_cast=True, running=source.running)


def as_value(type):
    """A literal that meets nothing is one of Python's numbers."""
    if type.literal is not None and not fits(type.literal, type.held):
        raise IllTyped(f"{type.literal} does not fit {type.held}")
    return replace(type, literal=None, is_arithmetic=False, is_extreme=False, may_wrap=False)


def fits(number, held):
    if held not in FLOATS:
        return isinstance(number, int) and held != "bool" and LIMITS[held][0] <= number <= LIMITS[held][1]
    return held == "f64" or not 0 < abs(number) < math.inf or 0 < abs(single(number)) < math.inf


@functools.cache
def _promoted(a, b):
    """NumPy 2's type for a sum."""
    if a in WEAK and b in WEAK:
        return "float" if "float" in (a, b) else "int"
    samples = {"int": 0, "float": 0.0, "truth": False}
    return _NAMES[np.result_type(*(samples.get(name, DTYPES.get(name)) for name in (a, b)))]


def _possible(a, b):
    names = itertools.starmap(_promoted, itertools.product(a.numpy, b.numpy))
    literals = [each.literal for each in (a, b) if isinstance(each.literal, int)]
    return frozenset(_with_room(name, *literals) if literals and name in INTEGERS else name for name in names)


def _with_room(name, literal):
    """Where NumPy would raise, because a literal does not fit, the result counts as a type that holds both."""
    wider = (each for each in (name, "i16", "i32") if fits(literal, each) and _holds(each, name))
    return next(wider, name if name == "u64" else "i64")


def _common(a, b):
    held = _promoted(a, b)
    if held in FLOATS and a not in FLOATS and b not in FLOATS:
        raise IllTyped(f"{a} with {b}")
    return held


def _holds(held, other):
    return other not in WEAK and _promoted(held, other) == held


def _computed(held, numpy):
    return named("f32") if held == "f32" else Scalar(held, numpy)


def _float_type(a, b):
    if "f32" not in (a.held, b.held):
        return "f64"
    other = b if a.held == "f32" else a
    if other.literal is not None:
        return "f32"
    if other.is_float:
        return other.held
    return "f32" if all(_holds("f32", name) for name in _possible(a, b)) else "f64"


def _integer_type(a, b):
    for one, other in ((a, b), (b, a)):
        if one.held == "u64":
            if other.held in UNSIGNED or other.literal is not None or other.numpy <= {*UNSIGNED, "truth"}:
                return "u64"
            raise IllTyped("u64 with a signed type")
    for one, other in ((a, b), (b, a)):
        if one.held == "u32" and (other.held in UNSIGNED or (other.literal is not None and fits(other.literal, "u32"))):
            return "u32"
    return "i64"


def _in_numpy_type(a, b):
    """The type of a bitwise operation, if it is NumPy's."""
    values = [each for each in (a, b) if each.literal is None]
    if any(each.numpy != {each.held} for each in values):
        return None
    held = _common(values[0].held, values[-1].held)
    return held if all(each.literal is None or fits(each.literal, held) for each in (a, b)) else None


def binary(symbol, a, b):
    return replace(_binary(symbol, a, b), is_arithmetic=True)


def _binary(symbol, a, b):
    numpy = _possible(a, b)
    if symbol == "/":
        numpy = frozenset("float" if name in WEAK else name if name in FLOATS else "f64" for name in numpy)
    if a.is_float or b.is_float or symbol == "/":
        return _computed(_float_type(a, b), numpy)
    if symbol in ("&", "|", "^") and a.held == b.held == "bool":
        return truth_of(a, b)
    if symbol in ("<<", ">>") and "u64" in (a.held, b.held) and "f64" in numpy:
        return named("u64" if a.held == "u64" else "i64")
    if symbol in ("<<", ">>") and "u64" in (a.held, b.held):
        is_signed = a.held != "u64" and a.literal is None and not a.numpy <= {*UNSIGNED, "truth"}
        return Scalar("i64" if is_signed else "u64", numpy)
    if symbol in ("&", "|", "^") and (held := _in_numpy_type(a, b)) and held != "bool":
        return named(held)
    if symbol == "<<" and a.held == "i32" and numpy == {"i32"}:
        return named("i32")
    held = _integer_type(a, b)
    is_wide = not numpy <= {"u32"} or "int" in a.numpy | b.numpy
    if symbol in ("+", "-", "*") and held != "u32" and is_wide and (a.may_wrap or b.may_wrap):
        raise IllTyped("a u32 that may have wrapped meets a 64-bit integer")
    return Scalar(held, numpy, may_wrap=held == "u32" and symbol in ("+", "-", "*", "**", "<<"))


def unary(name, a):
    if name == "invert" and a.held == "bool":
        if a.numpy != {"bool"}:
            raise IllTyped("~ of a Python bool")
        return named("bool")
    numpy = frozenset("int" if each == "truth" else each for each in a.numpy)
    stays = a.is_float or a.held in ("u32", "u64")
    stays |= a.numpy == {a.held} if name == "invert" else name != "negate" and a.held in ("u8", "u16")
    may_wrap = a.held == "u32" and (a.may_wrap or name == "negate")
    return Scalar(a.held if stays else "i64", numpy, is_arithmetic=True, may_wrap=may_wrap)


def truth_of(a, b):
    """The type of a comparison."""
    pairs = itertools.product(a.numpy, b.numpy)
    return Scalar("bool", frozenset("truth" if x in WEAK and y in WEAK else "bool" for x, y in pairs))


def of_maths(*operands):
    widest = functools.reduce(lambda a, b: binary("/", a, b), sorted(operands, key=lambda each: each.held != "f32"))
    return named("f32" if widest.held == "f32" else "float")


def of_rounding(a):
    if a.is_float or a.rounded_from:
        return replace(named("int"), rounded_from=a.rounded_from or a.held)
    return named("u64" if a.held == "u64" else "int")


def joined(types):
    values = [each for each in types if each.literal is None]
    if values and all(each == values[0] for each in types):
        return as_value(values[0])
    result = _join_values(values) if values else None
    others = [as_value(each) for each in types if each.literal is not None and not _adopts(each.literal, result)]
    return _join_values([result, *others] if result else others)


def _adopts(number, type):
    if type and type.rounded_from:
        return isinstance(number, int) and (single(number) if type.rounded_from == "f32" else float(number)) == number
    if not (type and (type.keeps_type or type.is_float or type.held == "u64")):
        return False
    return fits(number, type.held) and not (type.held == "f32" and isinstance(number, int) and single(number) != number)


def _join_values(types):
    held = functools.reduce(_common, (each.held for each in types))
    sources = {each.rounded_from for each in types}
    marks = [each.running for each in types if each.running]
    return replace(
        Scalar(held, frozenset().union(*(each.numpy for each in types))),
        is_cast=all(each.is_cast for each in [each for each in types if each.held == held] or types),
        rounded_from=None if None in sources else max(sources),
        running=max(marks, key=lambda mark: mark.operator is not None, default=None),
    )


def assigned(before, value):
    """The type of a variable with no annotation, from the one that it had, if any, and that of its new value."""
    if not (isinstance(before, Scalar) and before.keeps_type):
        return as_value(value)
    if value.literal is not None:
        return value
    narrows = before.is_float == value.is_float and not _holds(before.held, value.held)
    narrows &= (value.is_arithmetic or (before.held in UNSIGNED and not value.is_extreme)) and before.held != "bool"
    if narrows and all(_holds(before.held, name) for name in value.numpy):
        return replace(named(before.held), is_cast=before.is_cast, running=value.running)
    return replace(as_value(value), is_cast=value.is_cast or (before.is_cast and before.held == value.held))
