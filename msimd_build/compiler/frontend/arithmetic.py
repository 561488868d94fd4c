"""The operators, by the language's rules. Every value built here is defined for every input."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from msimd_build.compiler.analyses.ranges import is_non_negative, may_be, range_of
from msimd_build.compiler.frontend import library, limits
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Group, Literal, Operand, Scalar, TypeName
from msimd_build.compiler.frontend.promotion import Number, cast, common_type, number, truth, type_of, unify, widened
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import BOOL, F64, U64
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import error

OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("div", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("mod", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("shl", operator.lshift),
    ast.RShift: ("shr", operator.rshift),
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
_BITWISE = ("and", "or", "xor", "shl", "shr")


def fold(function: Callable[..., Any], *operands: Literal) -> Literal:
    """Literals combine as they do in Python."""
    try:
        result = function(*[operand.number for operand in operands])
    except (ArithmeticError, ValueError, TypeError) as problem:
        raise error(f"this constant cannot be computed: {problem}") from None
    if isinstance(result, complex):
        raise error("this constant is a complex number, and kernels have none")
    if isinstance(result, int) and result.bit_length() > limits.LITERAL_BITS:
        raise error(f"this constant has more than {limits.LITERAL_BITS} bits")
    return Literal(result)


def binary(frame: Frame, symbol: ast.operator, left: Operand, right: Operand) -> Number:
    if type(symbol) not in OPERATORS:
        raise error("kernels have no `@` operator", "write the product as loops, with a `foreach` for the sum")
    op, function = OPERATORS[type(symbol)]
    a, b = number(left), number(right)
    if op in _BITWISE and (type_of(a).is_float or type_of(b).is_float):
        raise error("bit operators need integers", "to get at a float's bits, use `bitcast(x, u32)`")
    if isinstance(a, Literal) and isinstance(b, Literal):
        if op in ("pow", "shl") and isinstance(a.number, int) and isinstance(b.number, int):
            # Past the limit, only the exponent's parity can matter, so spare ourselves the work.
            b = Literal(min(b.number, limits.LITERAL_BITS + 2 + b.number % 2))
        return fold(function, a, b)
    if op in ("and", "or", "xor") and common_type(a, b).is_bool:
        return Scalar(ops.apply(op, cast(a, BOOL), cast(b, BOOL)))
    if op == "div":
        return Scalar(ops.apply(op, *as_floats(a, b), mode=frame.mode))
    x, y = unify(a, b)
    if op == "pow":
        return Scalar(power(frame, x, y, b))
    if op in ("shl", "shr"):
        return Scalar(_shift(op, x, y))
    if op in ("floordiv", "mod"):
        return Scalar(library.call(frame, op, x, y) if x.type.is_float else _divide(frame, op, x, y))
    return Scalar(ops.apply(op, x, y, mode=frame.mode))


def as_floats(*operands: Number) -> list[Value]:
    """For `/` and the maths functions, which take integers as f64."""
    has_float = any(type_of(operand).is_float for operand in operands)
    type = common_type(*operands) if has_float else F64
    return [cast(operand, type) for operand in operands]


def unary(symbol: ast.unaryop, operand: Operand) -> Number:
    a = number(operand)
    if isinstance(symbol, ast.Invert) and type_of(a).is_float:
        raise error("`~` needs an integer")
    if isinstance(symbol, ast.Invert) and type_of(a).is_bool:
        raise error("`~` on a bool is one thing to Python and another to NumPy", "write `not`")
    if isinstance(a, Literal):
        functions = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: lambda n: -1 - n}
        return fold(functions[type(symbol)], a)  # type: ignore[arg-type]
    x = cast(a, widened(a.value.type))
    return Scalar(
        ops.negate(x) if isinstance(symbol, ast.USub) else ops.not_(x) if isinstance(symbol, ast.Invert) else x
    )


def compare(symbol: ast.cmpop, left: Operand, right: Operand) -> Number:
    if isinstance(left, TypeName) and isinstance(right, TypeName) and isinstance(symbol, ast.Eq | ast.NotEq):
        return Literal((left == right) == isinstance(symbol, ast.Eq))
    if isinstance(left, Group) and isinstance(right, Group) and isinstance(symbol, ast.Eq | ast.NotEq):
        is_even = len(left.items) == len(right.items)
        pairs = zip(left.items, right.items, strict=False)
        differences = [compare(ast.NotEq(), *pair) for pair in pairs] if is_even else [Literal(True)]
        return _any(differences, negate=isinstance(symbol, ast.Eq))
    if isinstance(symbol, ast.In | ast.NotIn):
        if not isinstance(right, Group):
            raise error(f"`in` can search a tuple, but not {right.describe()}", "search it with a loop")
        return _any([compare(ast.Eq(), left, item) for item in right.items], negate=isinstance(symbol, ast.NotIn))
    if type(symbol) not in OPERATORS:
        raise error("kernels have no `is`", "compare numbers with `==`; no argument is ever None")
    op, function = OPERATORS[type(symbol)]
    a, b = number(left), number(right)
    if isinstance(a, Literal) and isinstance(b, Literal):
        return fold(function, a, b)
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        signed = [side.value for side in (a, b) if side.value.type.is_signed]
        if signed and U64 in (a.value.type, b.value.type):
            when_negative = function(-1, 0) if signed[0] is a.value else function(0, -1)
            as_unsigned = ops.compare(op, cast(a, U64), cast(b, U64))
            return Scalar(ops.select(ops.ge(signed[0], 0), as_unsigned, when_negative))
    return Scalar(ops.compare(op, *unify(a, b)))


def _any(tests: Sequence[Number], negate: bool) -> Number:
    if all(isinstance(test, Literal) for test in tests):
        return Literal((Literal(True) in tests) != negate)
    found = ops.balanced(ops.or_, [truth(test) for test in tests])
    return Scalar(ops.not_(found) if negate else found)


def _shift(op: str, value: Value, amount: Value) -> Value:
    bits = value.type.bits
    low, high = range_of(amount)
    if low >= 0 and high < bits:
        return ops.apply(op, value, amount)
    unsigned = ops.convert(amount, amount.type.as_unsigned())
    clamped = ops.apply(op, value, ops.convert(ops.minimum(unsigned, bits - 1), amount.type))
    if op == "shr" and value.type.is_signed:
        return clamped
    return ops.select(ops.lt(unsigned, bits), clamped, 0)


def _divide(frame: Frame, op: str, a: Value, b: Value) -> Value:
    """Rounds down, as Python does."""
    if may_be(b, 0):
        frame.check(ops.ne(b, 0), "ZeroDivisionError", "integer division by zero")
        # Lanes that are switched off still divide.
        b = ops.maximum(b, 1) if is_non_negative(b) else ops.select(ops.ne(b, 0), b, 1)
    if b.constant and b.constant > 0 and b.constant.bit_count() == 1:
        return ops.shr(a, b.constant.bit_length() - 1) if op == "floordiv" else ops.and_(a, b.constant - 1)
    if range_of(b)[0] > 0:
        # For a negative a, floor(a / b) is ~(~a / b), and the cheaper unsigned division does.
        sign = const(a.type, 0) if is_non_negative(a) else ops.shr(a, a.type.bits - 1)
        top, bottom = (ops.convert(side, a.type.as_unsigned()) for side in (ops.xor(a, sign), b))
        if op == "floordiv":
            return ops.xor(ops.convert(ops.quot(top, bottom), a.type), sign)
        return ops.add(ops.xor(ops.convert(ops.rem(top, bottom), a.type), sign), ops.and_(sign, b))
    overflows = ops.eq(b, -1)
    divisor = ops.select(ops.not_(overflows), b, 1)
    remainder = ops.rem(a, divisor)
    rounded_up = ops.and_(ops.ne(remainder, 0), ops.lt(ops.xor(remainder, b), 0))
    if op == "mod":
        return ops.select(rounded_up, ops.add(remainder, b), remainder)
    return ops.select(overflows, ops.negate(a), ops.sub(ops.quot(a, divisor), ops.convert(rounded_up, a.type)))


def power(frame: Frame, base: Value, exponent: Value, written: Number) -> Value:
    n = written.number if isinstance(written, Literal) else math.nan
    if not base.type.is_float:
        if n >= 0:
            return _multiply_out(frame, base, int(n))
        frame.check(ops.ge(exponent, 0), "ValueError", "an integer cannot be raised to a negative power")
        return library.call(frame, "integer_power", base, exponent)
    if n == 0.5:
        return ops.apply("sqrt", base, mode=frame.mode)
    # Further multiplications would break the bound that pow keeps.
    if n in (range(-16, 17) if frame.options.fastmath else range(-1, 4)):
        product = _multiply_out(frame, base, abs(int(n)))
        return product if n >= 0 else ops.apply("div", const(base.type, 1), product, mode=frame.mode)
    return library.call(frame, "pow", base, exponent)


def _multiply_out(frame: Frame, base: Value, exponent: int) -> Value:
    result = base if exponent else const(base.type, 1)
    for digit in f"{exponent:b}"[1:]:
        result = ops.apply("mul", result, result, mode=frame.mode)
        if digit == "1":
            result = ops.apply("mul", result, base, mode=frame.mode)
    return result
