"""Integer sums. Only the total counts, so instructions that add neighbouring lanes as they widen them will do."""

from collections.abc import Callable

from msimd_build.compiler.analyses.ranges import fits, range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import BOOL, I8, I16, I32, U8, U16, U32, U64, Shape, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tuning.narrowing import natural_bits, type_holding, unconverted

# Gives the running sum of the asked type, which starts from zero.
SoFar = Callable[[Type], Value]

_PSADBW = {128: "llvm.x86.sse2.psad.bw", 256: "llvm.x86.avx2.psad.bw", 512: "llvm.x86.avx512.psad.bw.512"}
_PMADDWD = {128: "llvm.x86.sse2.pmadd.wd", 256: "llvm.x86.avx2.pmadd.wd", 512: "llvm.x86.avx512.pmaddw.d.512"}


def add(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value:
    """A new running sum. Its lanes, added up and converted, are the old total plus the active lanes of `value`."""
    for idiom in (_count, _bit_counts, _byte_products, _byte_sums, _pair_sums, _word_products):
        if total := idiom(machine, value, mask, so_far):
            return total
    return _widen_late(machine, ops.select(mask, value, 0), value.type.scalar, so_far)


def _widen_late(
    machine: Machine, value: Value, total: Type, so_far: SoFar, bounds: tuple[int, int] | None = None
) -> Value:
    """Adds the parts up in the narrowest lanes that cannot overflow, and widens only their sum."""
    lanes, parts = value.type.vector_shape
    low, high = bounds or range_of(value)
    narrow = type_holding((low * parts, high * parts), max(machine.vector_bits // lanes, natural_bits(value)))
    terms = ops.convert(value, narrow if narrow and narrow.bits < total.bits else total)
    if machine.has("neon") and terms.type.bits == total.bits and parts * _bits(terms) <= 8 * machine.vector_bits:
        return ops.add(so_far(terms.type), terms)  # its products and differences accumulate free, but take a while
    merged = ops.convert(ops.balanced(ops.add, vectors.parts(terms)), total)
    return ops.add(so_far(merged.type), merged)


def _count(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    """Counts a mask's bits, where widening it would take several registers."""
    term, shape = unconverted(value), value.type.vector_shape
    if term.op == "select" and (term.args[1].constant, term.args[2].constant) == (1, 0):
        term = term.args[0]
    if not machine.has("popcnt") or shape.lanes * value.type.bits <= machine.vector_bits:
        return None
    if not term.type.is_bool and term.op != "const":
        return None
    counted, weight = (ops.and_(mask, term), 1) if term.type.is_bool else (mask, term.constant)
    count = ops.balanced(ops.add, [ops.apply("popcount", vectors.bits(part)) for part in vectors.parts(counted)])
    return ops.add(so_far(U64), ops.mul(count, weight))


def _in_registers(machine: Machine, value: Value, type: Type) -> Value | None:
    """The value as `type`, in parts that each fill a register, if it comes from such lanes and has enough."""
    bits = min(machine.integer_bits, value.type.vector_shape.width * type.bits)
    if not fits(value, type) or natural_bits(value) > type.bits or bits < 128:
        return None
    return vectors.reshape(ops.convert(value, type), bits // type.bits)


def _bits(vector: Value) -> int:
    return vector.type.vector_shape.lanes * vector.type.bits


def _merged_type(vector: Value, element: Type) -> Type:
    return element.shaped(Shape(_bits(vector) // element.bits, vector.type.vector_shape.parts))


def _factors(machine: Machine, value: Value, mask: Value, types: tuple[Type, Type]) -> tuple[Value, Value] | None:
    product = unconverted(value)
    if product.op != "mul" or (product.type.bits < value.type.bits and product.type.bits < 32):
        return None
    for a, b in (product.args, product.args[::-1]):
        left, right = _in_registers(machine, ops.select(mask, a, 0), types[0]), _in_registers(machine, b, types[1])
        if left and right:
            return left, right
    return None


def _dot_types(machine: Machine) -> list[tuple[Type, Type]]:
    """The kinds of bytes that `_dot` can multiply."""
    if machine.is_x86:
        has_vnni = machine.has("avx512vnni", "avx512vl") or (machine.has("avxvnni") and machine.integer_bits < 512)
        return [(U8, I8)] * has_vnni
    return [(I8, I8), (U8, U8)] * machine.has("dotprod") + [(U8, I8)] * machine.has("i8mm")


def _dot(machine: Machine, onto: Value, a: Value, b: Value) -> Value:
    """vpdpbusd, sdot, udot and usdot add four products of bytes into each lane."""
    prefix = {(I8, I8): "s", (U8, U8): "u", (U8, I8): "us"}[a.type.scalar, b.type.scalar]
    name = f"x86.avx512.vpdpbusd.{_bits(a)}" if machine.is_x86 else f"aarch64.neon.{prefix}dot.{{0}}.{{2}}"
    return vectors.native(f"llvm.{name}", onto.type, onto, a, b)


def _dot_of_any_signs(machine: Machine, onto: Value, a: Value, b: Value) -> Value:
    """With its top bit flipped, a byte reads as the other kind, plus a constant whose products can be taken off."""
    for x, y in ((a, b), (b, a)):
        if (x.type.scalar, y.type.scalar) in _dot_types(machine):
            return _dot(machine, onto, x, y)
    bias = const(a.type.as_unsigned() if a.type.is_signed else a.type.as_signed(), 0x80)
    excess = _dot_of_any_signs(machine, const(onto.type, 0), bias, b)
    return _dot_of_any_signs(machine, ops.sub(onto, excess), ops.xor(ops.convert(a, bias.type), bias), b)


def _add_dot(machine: Machine, a: Value, b: Value, total: Type, so_far: SoFar) -> Value:
    type = _merged_type(a, I32)
    if total.bits <= 32:
        return _dot_of_any_signs(machine, so_far(type), a, b)
    return _widen_late(machine, _dot_of_any_signs(machine, const(type, 0), a, b), total, so_far, (-(2**18), 2**18))


def _byte_products(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    if not (direct := _dot_types(machine)):
        return None
    for types in sorted([(I8, I8), (U8, U8), (U8, I8)], key=lambda each: each not in direct):
        if factors := _factors(machine, value, mask, types):
            return _add_dot(machine, *factors, value.type.scalar, so_far)
    return None


def _bit_counts(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    """NEON counts the bits of bytes only. The counts of several registers still fit bytes, and are widened together."""
    count = unconverted(value)
    if count.op != "popcount" or not machine.has("neon") or 8 * value.type.vector_shape.parts > U8.highest:
        return None
    counts = ops.apply("popcount", vectors.as_bytes(ops.select(mask, count.args[0], 0)))
    merged = ops.convert(ops.balanced(ops.add, vectors.parts(counts)), value.type.scalar)
    return _byte_sums(machine, merged, const(BOOL.shaped(merged.type.shape), True), so_far)


def _byte_sums(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    """psadbw adds eight bytes, or their differences, into each lane. Arm has udot, or adds pairs twice."""
    term = unconverted(value)
    is_distance = machine.is_x86 and term.op == "abs" and term.args[0].op == "sub"
    sides = term.args[0].args if is_distance else (term, const(term.type, 0))
    a, b = (_in_registers(machine, ops.select(mask, side, 0), U8) for side in sides)
    if not a or not b or term.type.is_bool or value.type.bits == 8:
        return None
    if machine.is_x86:
        return _widen_late(machine, vectors.native(_PSADBW[_bits(a)], _merged_type(a, U64), a, b), U64, so_far)
    if machine.has("dotprod"):
        return _add_dot(machine, a, const(a.type, 1), value.type.scalar, so_far)
    if not machine.has("neon"):
        return None
    return _widen_late(machine, _pairs(_pairs(a)), value.type.scalar, so_far, (0, 4 * 255))


def _pairs(vector: Value) -> Value:
    """NEON adds neighbours into lanes of twice the size."""
    intrinsic = f"llvm.aarch64.neon.{'s' if vector.type.is_signed else 'u'}addlp.{{0}}.{{1}}"
    return vectors.native(intrinsic, _merged_type(vector, Type(vector.type.kind, 2 * vector.type.bits)), vector)


def _pair_sums(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    term = unconverted(value)
    if not machine.has("neon") or term.type.is_bool:
        return None
    term = ops.select(mask, term, 0)
    for type in (I8, I16, U16, I32, U32):
        if type.bits < value.type.bits and (narrow := _in_registers(machine, term, type)):
            low, high = range_of(term)
            return _widen_late(machine, _pairs(narrow), value.type.scalar, so_far, (2 * low, 2 * high))
    return None


def _word_products(machine: Machine, value: Value, mask: Value, so_far: SoFar) -> Value | None:
    """pmaddwd adds two products of 16-bit integers into each lane."""
    factors = _factors(machine, value, mask, (I16, I16)) if machine.is_x86 else None
    if not factors:
        return None
    low, high = range_of(unconverted(value))
    pairs = vectors.native(_PMADDWD[_bits(factors[0])], _merged_type(factors[0], I32), *factors)
    if value.type.bits <= 32 or I32.holds(2 * low, 2 * high):
        return _widen_late(machine, pairs, value.type.scalar, so_far, (2 * min(low, 0), 2 * max(high, 0)))
    # Only 2 * (-32768)**2 overflows, and by one. So widen one less, and add the ones back.
    wide = ops.add(make("convert", value.type.shaped(pairs.type.shape), (ops.sub(pairs, 1),)), 1)
    return _widen_late(machine, wide, value.type.scalar, so_far)
