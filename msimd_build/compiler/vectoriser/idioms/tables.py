"""Looks a small table up by shuffling registers, which is several times faster than a gather."""

from typing import NamedTuple

from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import I32, I64, U8, U32, Shape, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser.widening import Widening
from msimd_build.targets import WIDTHS


class Shuffle(NamedTuple):
    """An instruction that picks each of `lanes` from `entries`. A table may take up to `most` of them."""

    feature: str
    bits: int
    lanes: int
    entries: int
    most: int
    intrinsic: str


SHUFFLES = (
    Shuffle("avx512vbmi", 8, 64, 128, 2, "llvm.x86.avx512.vpermi2var.qi.512"),
    Shuffle("avx512bw", 8, 64, 16, 16, "llvm.x86.avx512.pshuf.b.512"),
    Shuffle("avx2", 8, 32, 16, 16, "llvm.x86.avx2.pshuf.b"),
    Shuffle("ssse3", 8, 16, 16, 4, "llvm.x86.ssse3.pshuf.b.128"),
    Shuffle("neon", 8, 16, 16, 4, "llvm.aarch64.neon.tbl1.{0}"),
    Shuffle("avx512bw", 16, 32, 64, 4, "llvm.x86.avx512.vpermi2var.hi.512"),
    Shuffle("avx512f", 32, 16, 32, 8, "llvm.x86.avx512.vpermi2var.d.512"),
    Shuffle("avx2", 32, 8, 8, 4, "llvm.x86.avx2.permd"),
    Shuffle("avx512f", 64, 8, 16, 4, "llvm.x86.avx512.vpermi2var.q.512"),
)


def shuffle_for(machine: Machine, access: Access, width: int = max(WIDTHS)) -> Shuffle | None:
    """For a constant table, or an array's row at an index of a small range."""
    size, bits = _size(access), _held_type(access).bits
    for shuffle in SHUFFLES:
        is_usable = machine.has(shuffle.feature) and shuffle.lanes <= min(width, machine.vector_bits // bits)
        fills_rows = access.table or size % min(shuffle.entries, shuffle.lanes) == 0
        if is_usable and shuffle.bits == bits and 0 < size <= shuffle.entries * shuffle.most and fills_rows:
            return shuffle
    return None


def _size(access: Access) -> int:
    if access.table:
        return len(access.table.items)
    low, high = range_of(access.indices[-1])
    return high + 1 if low >= 0 else 0


def _held_type(access: Access) -> Type:
    if not access.table or access.element.is_float:
        return access.element
    numbers = [0, *map(int, access.table.items)]
    fitting = (
        type for type in (U8, I32, U32) if type.bits < access.element.bits and type.holds(min(numbers), max(numbers))
    )
    return next(fitting, access.element)


def look_up(out: Builder, machine: Machine, access: Access, widen: Widening, is_safe: bool) -> Value | None:
    """`is_safe` promises that every index of the range is inside the array."""
    is_constant = access.table is not None
    is_one_row = all(map(widen.uniformity.is_uniform, [access.pointer, *access.indices[:-1]]))
    shuffle = shuffle_for(machine, access, widen.shape.width)
    if not shuffle or not (is_constant or (is_safe and is_one_row and access.strides[-1] is ops.ONE)):
        return None
    type = _held_type(access)
    index = widen(access.position() if is_constant else access.indices[-1])
    index = vectors.reshape(ops.convert(index, type.as_unsigned()), shuffle.lanes)
    step = min(shuffle.entries, shuffle.lanes)
    rows = [_row(out, access, type.shaped(Shape(step)), start) for start in range(0, _size(access), step)]
    rows = [vectors.shuffle([row], [lane % step for lane in range(shuffle.lanes)]) for row in rows]
    picked = pick(shuffle, rows, index)
    items = ops.bitcast(picked, type) if type.is_float else ops.convert(picked, type)
    return ops.convert(vectors.reshape(items, widen.shape.lanes), access.element)


def pick(shuffle: Shuffle, rows: list[Value], index: Value) -> Value:
    """From a table that is spread over these registers."""
    if shuffle.entries > shuffle.lanes:
        pairs = zip(rows[::2], [*rows[1::2], rows[0]], strict=False)
        picked = [vectors.native(shuffle.intrinsic, index.type, low, index, high) for low, high in pairs]
    else:
        within = ops.and_(index, shuffle.entries - 1) if shuffle.bits == 8 else index
        picked = [vectors.native(shuffle.intrinsic, index.type, row, within) for row in rows]
    bit = shuffle.entries
    while len(picked) > 1:
        is_odd = ops.ne(ops.and_(index, bit), 0)
        picked = [
            ops.select(is_odd, picked[min(at + 1, len(picked) - 1)], picked[at]) for at in range(0, len(picked), 2)
        ]
        bit *= 2
    return picked[0]


def _row(out: Builder, access: Access, type: Type, start: int) -> Value:
    lanes = type.vector_shape.lanes
    if access.table:
        items = list(access.table.items[start : start + lanes])
        row = vectors.numbers(type.scalar, (items + [0] * lanes)[:lanes])
    else:
        row = out.load(type, access._replace(indices=(*access.indices[:-1], const(I64, start))).flat())
    return ops.bitcast(row, type.scalar.as_unsigned())
