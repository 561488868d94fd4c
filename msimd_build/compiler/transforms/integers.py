"""Lowers the language's integer operations to the machine's, with only the guards that their operands' ranges need."""

from msimd_build.compiler.analyses.ranges import exact_range, is_non_negative, may_be, range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64, U64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import with_values


def lower_integers(function: s.Function) -> s.Function:
    return with_values(function, ops.Rewriter(rule=_lowered))


def _lowered(value: Value) -> Value | None:
    match value:
        case Value("floordiv" | "mod" as op, (a, b)):
            return _divide(op, a, b)
        case Value("lshift" | "rshift" as op, (shifted, amount)):
            return _shift("shl" if op == "lshift" else "shr", shifted, amount)
        case Value("count", (low, high, step)):
            return trip_count(low, high, step)
        case Value("broadcast", (a, b)):
            return ops.select(ops.eq(a, 1), b, a)
        case Value("stretch", (index, length)):
            return ops.mul(index, ops.convert(ops.ne(length, 1), I64))
    return None


def _shift(op: str, value: Value, amount: Value) -> Value:
    bits = value.type.bits
    low, high = range_of(amount)
    if low >= 0 and high < bits:
        return ops.apply(op, value, ops.convert(amount, value.type))
    unsigned = ops.convert(amount, amount.type.as_unsigned())
    clamped = ops.apply(op, value, ops.convert(ops.minimum(unsigned, bits - 1), value.type))
    if op == "shr" and value.type.is_signed:
        return clamped
    return ops.select(ops.lt(unsigned, bits), clamped, 0)


def _divide(op: str, a: Value, b: Value) -> Value:
    """Rounds down, as Python does."""
    if may_be(b, 0):  # a check has seen to that, but lanes that are switched off still divide
        b = ops.maximum(b, 1) if is_non_negative(b) else ops.select(ops.ne(b, 0), b, 1)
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


def trip_count(low: Value, high: Value, step: Value = ops.ONE) -> Value:
    """A count past the largest i64 saturates."""
    distance = ops.sub(high, low)
    exact = exact_range(distance)
    if step is ops.ONE and exact and I64.holds(*exact):
        return distance if range_of(distance)[0] >= 0 else ops.maximum(distance, 0)
    steps = ops.quot(ops.convert(ops.sub(distance, 1), U64), ops.maximum(ops.convert(step, U64), 1))
    return ops.select(ops.lt(low, high), ops.add(ops.convert(ops.minimum(steps, I64.highest - 1), I64), 1), 0)
