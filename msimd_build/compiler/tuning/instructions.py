"""Spells out the operations that LLVM would take apart lane by lane, or do the long way."""

from dataclasses import replace
from functools import partial

from msimd_build.compiler.analyses.ranges import fits, range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import F32, F64, I32, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import rewrite, with_values
from msimd_build.compiler.machine import Machine


def select_instructions(function: s.Function, machine: Machine) -> s.Function:
    return with_values(function, ops.Rewriter(rule=partial(_spelt_out, machine)))


def _spelt_out(machine: Machine, value: Value) -> Value | None:
    match value:
        case Value("min" | "max" as op, (a, b)) if value.type.is_float:
            return ops.select(ops.lt(b, a) if op == "min" else ops.gt(b, a), b, a)  # one instruction on x86
        case Value("convert", (source,)) if source.type.is_float and value.type.is_integer and value.detail is None:
            return _saturating(machine, source, value.type) if value.type.shape else None
        case Value("quot" | "rem", (a, b)) if value.type.shape and b.op != "const":
            return _division(value.op, a, b)
    return None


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
    if high.constant == type.highest:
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


def pack_stores(function: s.Function, machine: Machine) -> s.Function:
    """Packs several registers into one before a store that narrows them, where that is not one instruction each."""

    def pack(statement: s.Statement) -> s.Body | None:
        match statement:
            case s.Store(address, Value("convert", (source,)) as value, None) if value.type.shape:
                lanes = min(machine.integer_bits // value.type.bits, value.type.shape.width)
                narrows = source.type.is_integer and value.type.bits < source.type.bits
                if narrows and not address.type.shape and lanes > value.type.shape.lanes:
                    return [replace(statement, value=ops.convert(vectors.reshape(source, lanes), value.type.scalar))]
        return None

    return function if machine.has_mask_registers else replace(function, body=rewrite(function.body, pack))
