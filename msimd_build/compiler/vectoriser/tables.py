"""Looks a small constant table up by a shuffle of registers, which is many times faster than a gather."""

from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree.memory import Access, Table
from msimd_build.compiler.tree.types import U8, Type
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.vectoriser.widening import Widening

_MOST_SHUFFLES = 4
_BYTE_SHUFFLES = {16: "llvm.x86.ssse3.pshuf.b.128", 32: "llvm.x86.avx2.pshuf.b", 64: "llvm.x86.avx512.pshuf.b.512"}
_WORD_SHUFFLES = {8: "llvm.x86.avx2.permd", 16: "llvm.x86.avx512.permvar.si.512"}


def shuffled_type(machine: Machine, access: Access) -> Type | None:
    """The type in which registers would hold the access's table, if it is one that they can."""
    if access.pointer.op != "table":
        return None
    table: Table = access.pointer.detail
    numbers = [item.detail for item in table.items]
    fits_bytes = not table.element.is_float and all(0 <= number < 256 for number in numbers)
    if fits_bytes and (machine.has("ssse3") or machine.has("neon")) and 0 < len(numbers) <= 16 * _MOST_SHUFFLES:
        return U8
    if (
        table.element.bits == 32
        and machine.has("avx2")
        and 0 < len(numbers) <= machine.integer_bits // 32 * _MOST_SHUFFLES
    ):
        return table.element
    return None


def look_up(machine: Machine, access: Access, widen: Widening) -> Value | None:
    type, lanes = shuffled_type(machine, access), widen.shape.lanes
    if not type or widen.shape.width * type.bits < (128 if type == U8 else machine.integer_bits):
        return None
    size = 16 if type == U8 else machine.integer_bits // 32
    own_lanes = min(machine.integer_bits // type.bits, widen.shape.width)
    index = vectors.reshape(ops.convert(widen(access.position()), type.as_unsigned()), own_lanes)
    items = [item.detail for item in access.pointer.detail.items]
    found = None
    for start in range(0, len(items), size):
        row = (items[start : start + size] + items[:1] * size)[:size] * (own_lanes // size)
        registers = vectors.numbers(type, row)
        picked = _shuffle(machine, registers, ops.and_(index, size - 1))
        found = ops.select(ops.lt(index, start), found, picked) if found else picked
    assert found
    return ops.convert(vectors.reshape(found, lanes), access.element)


def _shuffle(machine: Machine, registers: Value, index: Value) -> Value:
    lanes = index.type.vector_shape.lanes
    if registers.type.bits == 8:
        intrinsic = _BYTE_SHUFFLES[lanes] if machine.is_x86 else "llvm.aarch64.neon.tbl1.{0}"
        return vectors.native(intrinsic, index.type, registers, index)
    words = vectors.native(_WORD_SHUFFLES[lanes], index.type, ops.bitcast(registers, index.type.scalar), index)
    return ops.bitcast(words, registers.type)
