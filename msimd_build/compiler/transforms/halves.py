"""Converts between an f32 and the bits of an f16 or a bf16, with the same results whether or not the target helps."""

import struct

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import BF16, F32, F64, I32, U16, U32, Type
from msimd_build.compiler.ir.values import Value

_REBIAS = (127 - 15) << 23  # between the exponents of an f32 and an f16
_HALF_INFINITY, _HALF_LEAST_NORMAL = 0x7C00, 0x400


class Halves:
    def __init__(self, has_instructions: bool) -> None:
        self._has_instructions = has_instructions
        self._bits: dict[tuple[Value, Type], Value] = {}  # so that a number that came from bits goes back for nothing

    def number(self, bits: Value, type: Type) -> Value:
        """The f32 that a u16 stands for."""
        if type == BF16:
            number = ops.bitcast(ops.shl(ops.convert(bits, U32), 16), F32)
        else:
            number = make("from_half", F32, (bits,)) if self._has_instructions else _from_half(ops.convert(bits, U32))
        self._bits[number, type] = bits
        return number

    def bits(self, number: Value, type: Type) -> Value:
        """The u16 of the nearest to an f32, with ties to even."""
        if number.op == "const":
            nearest = const(type, number.constant).constant
            packed = struct.pack(">f" if type == BF16 else ">e", nearest)
            return const(U16, int.from_bytes(packed[:2]))
        if known := self._bits.get((number, type)):
            return known
        if type == BF16:
            return ops.convert(
                ops.select(ops.eq(number, number), _shortened(ops.bitcast(number, U32), 16), 0x7FC0), U16
            )
        return make("to_half", U16, (number,)) if self._has_instructions else ops.convert(_to_half(number), U16)

    def rounded(self, number: Value, type: Type) -> Value:
        """Any number, as the f32 that is equal to the nearest of the type."""
        is_exact = number.type == F32 or number.type.bits <= 16
        single = ops.convert(number, F32) if is_exact else _rounded_to_odd(ops.convert(number, F64))
        return self.number(self.bits(single, type), type)


def _shortened(bits: Value, dropped: int) -> Value:
    odd = ops.and_(ops.shr(bits, dropped), 1)
    return ops.shr(ops.add(ops.add(bits, odd), (1 << dropped - 1) - 1), dropped)


def _from_half(bits: Value) -> Value:
    size = ops.and_(bits, 0x7FFF)
    rebias = ops.select(ops.lt(size, _HALF_INFINITY), const(U32, _REBIAS), 2 * _REBIAS)
    subnormal = ops.mul(ops.convert(ops.convert(size, I32), F32), 2.0**-24)
    wide = ops.add(ops.shl(size, 13), rebias)
    wide = ops.select(ops.lt(size, _HALF_LEAST_NORMAL), ops.bitcast(subnormal, U32), wide)
    return ops.bitcast(ops.or_(wide, ops.shl(ops.xor(bits, size), 16)), F32)


def _to_half(number: Value) -> Value:
    magnitude = ops.apply("abs", number)
    size = ops.bitcast(magnitude, U32)
    normal = ops.minimum(_shortened(ops.sub(size, _REBIAS), 13), _HALF_INFINITY)
    # The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
    subnormal = ops.and_(ops.bitcast(ops.add(magnitude, 0.5), U32), 0x7FF)
    short = ops.select(ops.eq(number, number), ops.select(ops.lt(magnitude, 2.0**-14), subnormal, normal), 0x7E00)
    return ops.or_(short, ops.and_(ops.shr(ops.bitcast(number, U32), 16), 0x8000))


def _rounded_to_odd(number: Value) -> Value:
    """An f32 whose last bit is set if anything was lost, so that rounding it again is as good as rounding once."""
    single = ops.convert(number, F32)
    given, kept = ops.apply("abs", number), ops.apply("abs", ops.convert(single, F64))
    truncated = ops.sub(ops.bitcast(single, U32), ops.convert(ops.gt(kept, given), U32))
    return ops.bitcast(ops.or_(truncated, ops.convert(ops.ne(kept, given), U32)), F32)
