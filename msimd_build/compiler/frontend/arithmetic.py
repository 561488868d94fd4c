"""The operators, by the language's rules. Every value built here is defined for every input."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msimd_build.compiler.analyses.ranges import exact_range
from msimd_build.compiler.frontend import complexes, dtypes, limits
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Literal, Number, Operand, Scalar, TypeName, strong, weak
from msimd_build.compiler.frontend.promotion import (
    arithmetic_type,
    bitwise_type,
    cast,
    computed,
    float_type,
    not_for_complex,
    number,
    numpy_types,
    value_of,
)
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import LibraryFunction
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import F64, I32, I64, U32, U64
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error

OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("div", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("mod", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("lshift", operator.lshift),
    ast.RShift: ("rshift", operator.rshift),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
    ast.Lt: ("lt", operator.lt),
    ast.LtE: ("le", operator.le),
    ast.Gt: ("gt", operator.gt),
    ast.GtE: ("ge", operator.ge),
    ast.Eq: ("eq", operator.eq),
    ast.NotEq: ("ne", operator.ne),
}


def fold(function: Callable[..., Any], *operands: Literal) -> Literal:
    """Literals combine as they do in Python."""
    try:
        result = function(*[operand.number for operand in operands])
    except (ArithmeticError, ValueError, TypeError) as problem:
        raise error(f"this constant cannot be computed: {problem}") from None
    if isinstance(result, complex):
        raise error("this power of a negative number is complex", "make the base complex, as in `complex(-1) ** 0.5`")
    if isinstance(result, int) and result.bit_length() > limits.LITERAL_BITS:
        raise error(f"this constant has more than {limits.LITERAL_BITS} bits")
    return Literal(result)


def binary(frame: Frame, symbol: ast.operator, left: Operand, right: Operand) -> Number:
    if type(symbol) not in OPERATORS:
        raise error("kernels have no `@` operator", "write the product as loops, with a `foreach` for the sum")
    op, function = OPERATORS[type(symbol)]
    a, b = number(left), number(right)
    if complexes.are_involved(a, b):
        return complexes.binary(frame, op, a, b)
    if op in ("and", "or", "xor", "lshift", "rshift") and (a.type.is_float or b.type.is_float):
        raise error("bit operators need integers", "to get at a float's bits, use `bitcast(x, u32)`")
    if isinstance(a, Literal) and isinstance(b, Literal):
        if op in ("pow", "lshift") and isinstance(a.number, int) and isinstance(b.number, int):
            # Past the limit, only the exponent's parity can matter, so spare ourselves the work.
            b = Literal(min(b.number, limits.LITERAL_BITS + 2 + b.number % 2))
        return fold(function, a, b)
    result = _binary(frame, op, a, b)
    if result.type.is_bool:
        return _boolean(result, a, b)
    if op == "div":
        kinds = frozenset(each if each.type.is_float else each._replace(type=F64) for each in numpy_types(a, b))
        return Scalar(result, kinds, is_computed=True)
    if op in ("add", "sub", "mul"):
        _refuse_late_widening(result, a, b)
    may_wrap = result.type == U32 and op in ("add", "sub", "mul", "pow", "lshift") and result.op != "const"
    is_exact = may_wrap and (exact := exact_range(result)) and U32.holds(*exact)
    return replace(computed(result, a, b), may_have_wrapped=may_wrap and not is_exact)


def _binary(frame: Frame, op: str, a: Number, b: Number) -> Value:
    if op in ("lshift", "rshift"):
        return _shift(op, a, b)
    type = (bitwise_type if op in ("and", "or", "xor") else float_type if op == "div" else arithmetic_type)(a, b)
    x, y = cast(a, type), cast(b, type)
    if op == "pow":
        return power(frame, x, y, b)
    if op in ("floordiv", "mod"):
        if type.is_float:
            return library_call(frame, op, x, y)
        frame.check(ops.ne(y, 0), "ZeroDivisionError", "integer division by zero")
    return ops.apply(op, x, y, mode=frame.mode)


def _shift(op: str, a: Number, b: Number) -> Value:
    if isinstance(a, Scalar) and U64 in (a.type, b.type):
        type = I64 if a.type.is_signed else U64
    elif op == "lshift" and a.type == I32 and numpy_types(a, b) == {dtypes.DType(I32)}:
        type = I32
    else:
        type = arithmetic_type(a, b)
    amount = cast(b, U64 if b.type == U64 or (isinstance(b, Literal) and b.number > I64.highest) else I64)
    return make(op, type, (cast(a, type), amount))


def _refuse_late_widening(result: Value, *operands: Number) -> None:
    """NumPy would wrap before widening, and Numba would not. Hashes want one and sums the other."""
    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    has_long = result.type.is_integer and any(dtype.type.bits == 64 for each in scalars for dtype in each.dtypes)
    if has_long and any(each.may_have_wrapped for each in scalars):
        raise error(
            "this combines a 64-bit integer with a u32 result that may already have wrapped",
            "write `u32(a * b)` to wrap it, or `i64(a) * b` to keep every bit",
        )


def library_call(frame: Frame, name: str, *arguments: Value) -> Value:
    """It is long, so it is computed here rather than in each branch or loop that uses it."""
    value = make("library", arguments[0].type, arguments, LibraryFunction(name, frame.options.fastmath))
    frame.emit(s.Pin(value))
    return value


def unary(symbol: ast.unaryop, operand: Operand) -> Number:
    a = number(operand)
    if isinstance(symbol, ast.Invert) and a.type.part.is_float:
        raise error("`~` needs an integer")
    if isinstance(symbol, ast.Invert) and a.type.is_bool:
        if not dtypes.are_held_by(a.dtypes, a.type):
            raise error("`~` on Python's own bool gives -1 or -2, unlike NumPy's", "write `not`")
        return strong(ops.not_(value_of(a)))
    if isinstance(a, Literal):
        functions = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: lambda n: -1 - n}
        return fold(functions[type(symbol)], a)  # type: ignore[arg-type]
    if isinstance(symbol, ast.Invert):
        return computed(ops.not_(cast(a, bitwise_type(a))), a)
    if isinstance(symbol, ast.UAdd) and a.type.kind in ("u", "c"):
        return a
    if a.type.is_complex:
        return complexes.negative(a)
    x = cast(a, arithmetic_type(a))
    return computed(ops.negate(x) if isinstance(symbol, ast.USub) else x, a)


def compare(symbol: ast.cmpop, left: Operand, right: Operand) -> Number:
    op, function = OPERATORS[type(symbol)]
    a, b = number(left), number(right)
    if isinstance(a, Literal) and isinstance(b, Literal):
        return fold(function, a, b)
    if complexes.are_involved(a, b) and op in ("eq", "ne"):
        return complexes.are_equal(a, b).with_values(lambda value: value if op == "eq" else ops.not_(value))
    if complexes.are_involved(a, b):
        raise not_for_complex()
    signed = [side for side in (a, b) if side.type.is_signed and (isinstance(side, Scalar) or side.number < 0)]
    if signed and U64 in (a.type, b.type):
        when_negative = function(-1, 0) if signed[0] is a else function(0, -1)
        x, y = (ops.convert(value_of(side), U64) for side in (a, b))
        return _boolean(ops.select(ops.ge(value_of(signed[0]), 0), ops.compare(op, x, y), when_negative), a, b)
    common = arithmetic_type(a, b)
    return _boolean(ops.compare(op, cast(a, common), cast(b, common)), a, b)


def _boolean(value: Value, *operands: Number) -> Scalar:
    kinds = dtypes.promoted(operand.dtypes for operand in operands)
    return Scalar(value, frozenset(dtypes.DType(value.type, each.is_weak) for each in kinds))


def convert(frame: Frame, name: TypeName, operand: Number) -> Scalar:
    """What calling a type does."""
    if name.type.part.is_float and isinstance(operand, Literal) and abs(operand.number) < 1:
        value = const(name.type, operand.number)  # it may round to 0, since the author asks for that
    else:
        value = cast(operand, name.type)
    if not name.is_weak:
        return replace(strong(value), is_cast=True)
    if name.type == I64 and operand.type == U64:
        message = "%u is too large for an `int`, which is an i64 here"
        frame.check(ops.le(value_of(operand), I64.highest), "OverflowError", message, value_of(operand))
    return weak(value)


def power(frame: Frame, base: Value, exponent: Value, written: Number) -> Value:
    n = written.number if isinstance(written, Literal) else math.nan
    if not base.type.is_float:
        if n >= 0:
            return _multiply_out(frame, base, int(n))
        frame.check(ops.ge(exponent, 0), "ValueError", "an integer cannot be raised to a negative power")
        return library_call(frame, "integer_power", base, exponent)
    if n == 0.5:
        root = ops.apply("sqrt", base, mode=frame.mode)
        # They differ at -0 and at minus infinity.
        return root if frame.mode else ops.select(ops.ne(base, -math.inf), ops.add(root, 0), math.inf)
    # Further plain multiplications would break the bound that pow keeps.
    if n in (range(-16, 17) if frame.options.fastmath else range(-1, 4)):
        product = _multiply_out(frame, base, abs(int(n)))
        return product if n >= 0 else ops.apply("div", const(base.type, 1), product, mode=frame.mode)
    return library_call(frame, "whole_power" if n in range(-16, 17) else "pow", base, exponent)


def _multiply_out(frame: Frame, base: Value, exponent: int) -> Value:
    result = base if exponent else const(base.type, 1)
    for digit in f"{exponent:b}"[1:]:
        result = ops.apply("mul", result, result, mode=frame.mode)
        if digit == "1":
            result = ops.apply("mul", result, base, mode=frame.mode)
    return result
