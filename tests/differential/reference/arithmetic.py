"""The language's scalar types and operations, on Python's own numbers. A type is its name."""

import ctypes
import math
import operator
import struct
from fractions import Fraction

import numpy as np

INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
FLOATS = ("f32", "f64")
TYPES = (*INTEGERS, *FLOATS, "bool")
DTYPES = {type: np.dtype(type if type == "bool" else f"{type[0]}{int(type[1:]) // 8}") for type in TYPES}
BITS = {type: dtype.itemsize * 8 for type, dtype in DTYPES.items()}
LIMITS = {type: (np.iinfo(DTYPES[type]).min, np.iinfo(DTYPES[type]).max) for type in INTEGERS} | {"bool": (0, 1)}


class IllTyped(Exception):
    """The program breaks a rule of the language, or leaves the part of it that the reference knows."""


def single(x):
    return ctypes.c_float(x).value


def _nearest(exact, type):
    """An int or Fraction as a float, rounded once."""
    try:
        double = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    if type == "f64":
        return double
    if double != exact and not struct.pack("<d", double)[0] & 1:  # rounding to odd makes a second rounding harmless
        double = math.nextafter(double, math.inf if exact > double else -math.inf)
    return single(double)


def fitting(type):
    """What brings an operation's result into the type: wrapping, or rounding a double."""
    if type not in INTEGERS:
        return {"f32": single, "f64": float, "bool": bool}[type]
    low, high = LIMITS[type]
    return lambda x: ((x - low) & (high - low)) + low


def conversion(source, type):
    if source in FLOATS and type in INTEGERS:
        low, high = LIMITS[type]
        return lambda x: 0 if math.isnan(x) else int(max(low, min(high, x)))
    if source in INTEGERS and type in FLOATS:
        return lambda x: _nearest(x, type)
    return fitting(type)


def _by_numpy(function, type):
    scalar = DTYPES[type].type

    def compute(*operands):
        with np.errstate(all="ignore"):
            return float(function(*map(scalar, operands)))

    return compute


def _canonical(x):
    return math.nan if math.isnan(x) else x


def _fma(type, a, b, c):
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    return _nearest(Fraction(a) * Fraction(b) + Fraction(c), type) if math.isfinite(c) else c


def _float_operations(type):
    """Doubles are wide enough that + - * and sqrt of f32 may be rounded twice."""
    return {
        "/": _by_numpy(np.divide, type),
        "//": _by_numpy(np.floor_divide, type),
        "%": _by_numpy(np.remainder, type),
        "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
        "floor": _by_numpy(np.floor, type),
        "ceil": _by_numpy(np.ceil, type),
        "trunc": _by_numpy(np.trunc, type),
        "round": _by_numpy(np.rint, type),
        "root": lambda x: math.inf if math.isinf(x) else math.sqrt(x) + 0.0 if x >= 0 else math.nan,  # x ** 0.5
        "fabs": abs,
        "copysign": lambda a, b: math.copysign(a, _canonical(b)),
        "fma": lambda a, b, c: _fma(type, a, b, c),
    }


def _integer_operations(type):
    bits = BITS[type]
    return {
        "//": operator.floordiv,
        "%": operator.mod,
        "**": lambda a, b: pow(a, b, 1 << bits),
        "<<": lambda a, b: a << b if 0 <= b < bits else 0,
        ">>": lambda a, b: a >> (b if 0 <= b < bits else bits),
        "&": operator.and_,
        "|": operator.or_,
        "^": operator.xor,
        "invert": operator.not_ if type == "bool" else operator.invert,
    }


_COMMON = {"+": operator.add, "-": operator.sub, "*": operator.mul, "negate": operator.neg, "plus": operator.pos}
_COMMON |= {"abs": abs, "min": min, "max": max}
_OPERATIONS = {type: _COMMON | (_float_operations if type in FLOATS else _integer_operations)(type) for type in TYPES}


def operation(name, type):
    """The function for an operation whose operands and result all have one type."""
    if name not in _OPERATIONS[type]:
        raise IllTyped(f"{name} of {type}")
    exact, fit = _OPERATIONS[type][name], fitting(type)
    return lambda *operands: fit(exact(*operands))


def bit_count(name, type):
    bits = BITS[type]
    count = {
        "popcount": int.bit_count,
        "clz": lambda x: bits - x.bit_length(),
        "ctz": lambda x: (x & -x).bit_length() - 1 if x else bits,
    }[name]
    return lambda x: count(x % (1 << bits))


def bitcast(source, type):
    if BITS[source] != BITS[type]:
        raise IllTyped(f"bitcast of {source} to {type}")
    return lambda x: np.array(_canonical(x), DTYPES[source]).view(DTYPES[type]).item()


def halving_sum(terms, combine):
    while len(terms) > 1:
        half = len(terms) // 2
        terms = list(map(combine, terms[:half], terms[half:]))
    return terms[0]


def doubling_scan(terms, combine):
    distance = 1
    while distance < len(terms):
        terms = terms[:distance] + list(map(combine, terms[distance:], terms))
        distance *= 2
    return terms
