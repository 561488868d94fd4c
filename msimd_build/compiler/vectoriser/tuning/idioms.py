"""Spells out vector operations that LLVM would take apart lane by lane, or do the long way."""

import math
from dataclasses import replace

from msimd_build.compiler.analyses.ranges import fits, range_of
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const, make
from msimd_build.compiler.tree.types import F32, F64, I32, Type
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import rewrite


def idiom(machine: Machine, value: Value) -> Value | None:
    match value:
        case Value("min" | "max", (a, b)) if value.type.is_float and machine.is_x86:
            return _extreme(value.op, a, b, is_exact=value.detail is None)
        case Value("convert", (source,)) if source.type.is_float and value.type.is_integer and value.detail is None:
            return _saturating(machine, source, value.type) if value.type.shape else None
        case Value("quot" | "rem", (a, b)) if value.type.shape and b.op != "const":
            return _division(value.op, a, b)
    return None


def _extreme(op: str, a: Value, b: Value, is_exact: bool) -> Value | None:
    """x86's instruction gives its second operand for a NaN or for two zeros, which often will do."""
    is_better = "lt" if op == "min" else "gt"
    if not is_exact or (b.constant and not math.isnan(b.constant)):
        return ops.select(ops.compare(is_better, b, a), b, a)
    if b.constant == 0:
        wins_ties = (math.copysign(1, b.constant) < 0) == (op == "min")
        return ops.select(ops.compare(is_better[0] + "e" if wins_ties else is_better, b, a), b, a)
    if not a.type.shape:
        return None
    # Taken both ways round, the results differ only for zeros, where the sign bits settle it, and NaN.
    bits = a.type.as_unsigned()
    one, other = (ops.bitcast(ops.select(ops.compare(is_better, x, y), x, y), bits) for x, y in ((a, b), (b, a)))
    either = ops.or_(one, other)  # a NaN's bits survive this
    if op == "max":
        either = ops.xor(either, ops.and_(ops.xor(one, other), 1 << bits.bits - 1))
    return ops.bitcast(either, a.type)


def truncated(value: Value, type: Type) -> Value:
    return make("convert", type.shaped(value.type.shape), (value,), "in range")


def _saturating(machine: Machine, x: Value, type: Type) -> Value | None:
    if machine.has("neon") and type.bits < x.type.bits:
        # It saturates by itself in lanes of the same size, and integers can then be packed for a store.
        whole = ops.convert(x, x.type.as_signed() if type.is_signed else x.type.as_unsigned())
        return ops.convert(ops.maximum(ops.minimum(whole, type.highest), type.lowest), type)
    if not machine.is_x86 or (type.bits == 64 and not machine.has_mask_registers):
        return None
    low, high = const(x.type, type.lowest), const(x.type, type.highest)
    raised = ops.select(ops.gt(x, low), x, low)  # and so is a NaN
    if high.detail == type.highest:
        lowered = ops.select(ops.lt(raised, high), raised, high)
        result = truncated(lowered, I32 if type.bits < 32 else type)
    else:
        result = ops.select(ops.lt(raised, high), truncated(raised, type), type.highest)
    return ops.convert(ops.select(ops.eq(x, x), result, 0) if type.is_signed else result, type)


def _division(op: str, a: Value, b: Value) -> Value:
    """No CPU here divides vectors of integers. A float with bits to spare gives the same quotient."""
    size = max(abs(end) for side in (a, b) for end in range_of(side))
    if size > 2**32:
        return make(op, a.type, (a, ops.select(ops.ne(b, 0), b, 1)))  # a lane that is off may hold 0
    real = F32 if size < 2**16 + 1 else F64
    top, bottom = (ops.convert(ops.convert(side, I32) if fits(side, I32) else side, real) for side in (a, b))
    quotient = ops.convert(truncated(ops.apply("div", top, bottom), I32 if size < 2**31 else a.type), a.type)
    return quotient if op == "quot" else ops.sub(a, ops.mul(quotient, b))


def whole_stores(machine: Machine, body: s.Body) -> s.Body:
    """Packs several registers into one before a store that narrows them, where that is not one instruction each."""

    def pack(statement: s.Statement) -> s.Body | None:
        match statement:
            case s.Store(address, Value("convert", (source,)) as value, None) if value.type.shape:
                lanes = min(machine.integer_bits // value.type.bits, value.type.shape.width)
                narrows = source.type.is_integer and value.type.bits < source.type.bits
                if narrows and not address.type.shape and lanes > value.type.shape.lanes:
                    return [replace(statement, value=ops.convert(vectors.reshape(source, lanes), value.type.scalar))]
        return None

    return body if machine.has_mask_registers else rewrite(body, pack)
