"""Constant folding and the identities that hold to the bit."""

import math
import operator
from collections.abc import Callable
from typing import Any

from msimd_build.compiler.ir.details import Detail
from msimd_build.compiler.ir.types import I64, Type
from msimd_build.compiler.ir.values import Value, node
from msimd_build.lang._scalars import rounded

_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne"}
_ON_ANY_NUMBER: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "div": lambda a, b: a / b if b else None,
    "complex": complex,
    "real": lambda number: number.real,
    "imag": lambda number: number.imag,
}
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **_ON_ANY_NUMBER,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << b if 0 <= b < 64 else None,
    "shr": lambda a, b: a >> b if 0 <= b < 64 else None,
    "quot": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else None,
    "rem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1) if b else None,
    "floordiv": lambda a, b: a // b if b else None,
    "mod": lambda a, b: a % b if b else None,
    "count": lambda low, high, step: min(max(-((low - high) // step), 0), I64.highest) if step > 0 else None,
    "inside": lambda index, length: 0 <= index < length,
}


def const(type: Type, number: Any) -> Value:
    """The number, wrapped or rounded to the type."""
    if type.is_bool:
        number = bool(number)
    elif type.is_complex:
        number = complex(const(type.part, number.real).constant, const(type.part, number.imag).constant)
    elif not type.is_float:
        number = type.wrap(int(number))
    else:
        number = float(number) if type.bits == 64 else rounded(number, str(type.scalar))
    return node("const", type, (), number)


def make(op: str, type: Type, args: tuple[Value, ...] = (), detail: Detail = None) -> Value:
    """The simplest value equal to this operation."""
    if args and args[0].op == "const" and (op in _COMMUTATIVE or (op in ("min", "max") and not type.is_float)):
        args = args[::-1]
    if args and args[0].op == "const" and all(arg.op == "const" for arg in args):
        number = _evaluate(op, type, args)
        if number is not None:
            return const(type, number)
    return _simplify(op, type, args) or node(op, type, args, detail)


def _evaluate(op: str, type: Type, args: tuple[Value, ...]) -> Any:
    source, number = args[0].type, args[0].constant
    if op == "convert" and source.is_float and type.is_integer:
        return 0 if math.isnan(number) else int(max(type.lowest, min(number, type.highest)))
    if op in ("convert", "splat"):
        return number
    function = (_ON_ANY_NUMBER if source.is_float else _ON_INTEGERS).get(op)
    return function(*[arg.constant for arg in args]) if function else None


def _simplify(op: str, type: Type, args: tuple[Value, ...]) -> Value | None:
    match op, args:
        case "select", (Value("const") as condition, yes, no):
            return yes if condition.constant else no
        case "select", (_, yes, no) if yes is no:
            return yes
        case "select", (condition, yes, Value("const") as no) if condition.type == type and not no.constant:
            return make("and", type, (condition, yes))
        case "select", (condition, Value("const") as yes, no) if condition.type == type and yes.constant:
            return make("or", type, (condition, no))
        case "select", (Value("xor", (condition, Value("const"))), yes, no):
            return make("select", type, (condition, no, yes))
        case (("convert" | "bitcast"), (value,)) if value.type == type:
            return value
        case "convert", (Value("convert", (value,)) as middle,) if _is_lossless(value.type, middle.type):
            return make("convert", type, (value,))
        case "bitcast", (Value("bitcast", (value,)),):
            return make("bitcast", type, (value,))
        case (("real" | "imag"), (Value("complex", parts),)):
            return parts[op == "imag"]
        case "complex", (Value("real", (whole,)), Value("imag", (other,))) if whole is other:
            return whole
        case "abs", (value,) if type.kind == "u":
            return value
        case "neg", (Value("neg", (value,)),):
            return value
        case "offset", (pointer, count) if count.constant == 0 and pointer.type == type:
            return pointer
        case (("lshift" | "rshift"), (value, Value("const") as amount)) if 0 <= amount.constant < type.bits:
            return make("shl" if op == "lshift" else "shr", type, (value, const(type, amount.constant)))
        case (("floordiv" | "mod"), (value, Value("const", constant=n))) if n > 0 and n.bit_count() == 1:
            if op == "mod":
                return make("and", type, (value, const(type, n - 1)))
            return make("shr", type, (value, const(type, n.bit_length() - 1)))
        case "count", (Value("const", constant=0), high, Value("const", constant=1)):
            return make("max", type, (high, const(type, 0)))
        case "broadcast", (a, b):
            return _simplify_broadcast(a, b) or _simplify_broadcast(b, a)
        case "stretch", (index, length):
            return _simplify_stretch(index, length)
        case _, (a, b) if not a.type.is_float:
            return _simplify_integers(op, type, a, b)
    return None


def broadcast_parts(length: Value) -> frozenset[Value]:
    """The lengths that were broadcast to give this one. Each is equal to it, or is 1."""
    found = [length]
    for each in found:
        found += [arg for arg in each.args if arg not in found] if each.op == "broadcast" else []
    return frozenset(each for each in found if each.op != "broadcast")


def _simplify_broadcast(a: Value, b: Value) -> Value | None:
    wins = b.constant == 1 or a.constant not in (None, 1) or broadcast_parts(b) <= broadcast_parts(a)
    return a if wins else None


def _simplify_stretch(index: Value, length: Value) -> Value | None:
    if length.op == "const" or index.constant == 0:
        return const(I64, 0) if length.constant == 1 else index
    if index.op == "stretch" and broadcast_parts(length) <= broadcast_parts(index.args[1]):
        return make("stretch", I64, (index.args[0], length))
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
    ones = b.constant == type.wrap(-1)
    match op, b.constant:
        case (("add" | "sub" | "or" | "xor" | "shl" | "shr"), 0) | (("mul" | "quot"), 1):
            return a
        case (("mul" | "and"), 0) | ("rem", 1):
            return const(type, 0)
        case "and", _ if ones:
            return a
        case "or", _ if ones:
            return b
        case "sub", _:
            return make("add", type, (a, const(type, -b.constant)))
        case (("add" | "mul" | "xor"), _) if a.op == op and a.args[1].op == "const":
            return make(op, type, (a.args[0], make(op, type, (a.args[1], b))))
    return None
