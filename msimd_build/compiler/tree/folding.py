"""Constant folding and the identities that hold to the bit."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import Value, node

_F32_OVERFLOW = float.fromhex("0x1.ffffffp127")
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne", "min", "max"}
_ON_ANY_NUMBER: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "div": lambda a, b: a / b if b else None,
}
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **_ON_ANY_NUMBER,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "shl": lambda a, b: a << b if 0 <= b < 64 else None,
    "shr": lambda a, b: a >> b if 0 <= b < 64 else None,
    "quot": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else None,
    "rem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1) if b else None,
    "inside": lambda index, length: 0 <= index < length,
}


def const(type: Type, number: float) -> Value:
    """The number, wrapped or rounded to the type."""
    if type.is_bool:
        number = bool(number)
    elif not type.is_float:
        number = type.wrap(int(number))
    elif type.bits == 64:
        number = float(number)
    else:
        number = math.copysign(math.inf, number) if abs(number) >= _F32_OVERFLOW else _nearest_f32(number)
    return node("const", type, (), number)


def _nearest_f32(number: float) -> float:
    if isinstance(number, int) and (excess := number.bit_length() - 53) > 0:
        # Round to odd on the way through a double, which would otherwise round twice.
        number = (number >> excess | (number % (1 << excess) != 0)) << excess
    return float(struct.unpack("f", struct.pack("f", number))[0])


def make(op: str, type: Type, args: tuple[Value, ...] = (), detail: Any = None) -> Value:
    """The simplest value equal to this operation."""
    if op in _COMMUTATIVE and args[0].op == "const":
        args = args[::-1]
    if args and args[0].op == "const" and all(arg.op == "const" for arg in args):
        number = _evaluate(op, type, args)
        if number is not None:
            return const(type, number)
    return _simplify(op, type, args) or node(op, type, args, detail)


def _evaluate(op: str, type: Type, args: tuple[Value, ...]) -> Any:
    source, number = args[0].type, args[0].detail
    if op == "convert" and source.is_float and type.is_integer:
        return 0 if math.isnan(number) else int(max(type.lowest, min(number, type.highest)))
    if op in ("convert", "splat"):
        return number
    function = (_ON_ANY_NUMBER if source.is_float else _ON_INTEGERS).get(op)
    return function(*[arg.detail for arg in args]) if function else None


def _simplify(op: str, type: Type, args: tuple[Value, ...]) -> Value | None:
    match op, args:
        case "select", (Value("const") as condition, yes, no):
            return yes if condition.detail else no
        case "select", (_, yes, no) if yes is no:
            return yes
        case "select", (condition, yes, Value("const") as no) if condition.type == type and not no.detail:
            return make("and", type, (condition, yes))
        case "select", (condition, Value("const") as yes, no) if condition.type == type and yes.detail:
            return make("or", type, (condition, no))
        case "select", (Value("xor", (condition, Value("const"))), yes, no):
            return make("select", type, (condition, no, yes))
        case (("convert" | "bitcast"), (value,)) if value.type == type:
            return value
        case "convert", (Value("convert", (value,)) as middle,) if _is_lossless(value.type, middle.type):
            return make("convert", type, (value,))
        case "bitcast", (Value("bitcast", (value,)),):
            return make("bitcast", type, (value,))
        case "abs", (value,) if type.kind == "u":
            return value
        case "neg", (Value("neg", (value,)),):
            return value
        case "offset", (pointer, count) if count.constant == 0 and pointer.type == type:
            return pointer
        case _, (a, b) if not a.type.is_float:
            return _simplify_integers(op, type, a, b)
    return None


def _is_lossless(source: Type, middle: Type) -> bool:
    return not source.is_float and not middle.is_float and middle.holds(source.lowest, source.highest)


def _simplify_integers(op: str, type: Type, a: Value, b: Value) -> Value | None:
    if a is b:
        if op in ("and", "or", "min", "max"):
            return a
        if op in ("sub", "xor", "lt", "ne", "le", "eq"):
            return const(type, op in ("le", "eq"))
    if b.op != "const":
        return None
    ones = b.detail == type.wrap(-1)
    match op, b.detail:
        case (("add" | "sub" | "or" | "xor" | "shl" | "shr"), 0) | (("mul" | "quot"), 1):
            return a
        case (("mul" | "and"), 0) | ("rem", 1):
            return const(type, 0)
        case "and", _ if ones:
            return a
        case "or", _ if ones:
            return b
        case "sub", _:
            return make("add", type, (a, const(type, -b.detail)))
        case (("add" | "mul" | "xor"), _) if a.op == op and a.args[1].op == "const":
            return make(op, type, (a.args[0], make(op, type, (a.args[1], b))))
    return None
