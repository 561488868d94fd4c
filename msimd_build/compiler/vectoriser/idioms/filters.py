"""Appends the active lanes to arrays all at once, where a serial block is just `out[count] = …; count += 1`."""

from functools import cache
from typing import NamedTuple

from msimd_build.compiler.analyses.layouts import step_along
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import Origin, Table
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, origin_of
from msimd_build.compiler.ir.types import I64, POINTER, U8, U32, Shape
from msimd_build.compiler.ir.values import Temp, Value, node
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser.widening import Widening


class Filter(NamedTuple):
    cell: s.Cell
    counter: Temp
    checks: list[Value]
    stores: list[s.Store]


def filter_in(block: s.Block, machine: Machine, widen: Widening) -> Filter | None:
    match block.body:
        case [s.Get(count, cell), *middle, s.Set(_, following), s.Jump()] if count.type == I64:
            pass
        case _:
            return None
    stores = [each for each in middle if isinstance(each, s.Store)]
    checks = [each.condition for each in middle if isinstance(each, s.Check)]
    origins = [origin_of(store.address) for store in stores]

    def is_shared(value: Value) -> bool:
        return all(map(widen.uniformity.is_uniform, value.temps))

    def holds_between(check: Value) -> bool:
        """If it does for the first count and the last."""
        if check.op != "inside" or count in check.args[1].temps:
            return False
        slope, rest = Polynomial.of(check.args[0]).split(count)
        return slope.constant in (0, 1) and all(count not in atom.temps for atom in rest.atoms)

    def appends(store: s.Store) -> bool:
        is_alone = sum(map(origin_of(store.address).may_overlap, origins)) == 1
        is_next = step_along(store.address, count) == 1 and is_shared(store.address) and count not in store.value.temps
        return is_alone and is_next and _lanes(machine, store.value.type.bits, widen.shape) > 0

    if following is not ops.add(count, 1) or len(stores) + len(checks) < len(middle) or not machine.has("avx2"):
        return None
    is_filter = all(map(appends, stores)) and all(is_shared(each) and holds_between(each) for each in checks)
    return Filter(cell, count, checks, stores) if is_filter else None


def _lanes(machine: Machine, bits: int, shape: Shape) -> int:
    """How many it can compress at a time, or 0."""
    most = machine.vector_bits // (bits if machine.has("avx512vbmi2") else max(bits, 32))
    is_possible = machine.has_mask_registers or bits >= 32
    return most if is_possible and shape.width >= most else 0


def append(out: Builder, machine: Machine, widen: Widening, found: Filter, mask: Value, done: s.Label) -> None:
    """Jumps to `done`, unless there may be no room."""
    first = out.get(found.cell)
    after = ops.add(first, ops.balanced(ops.add, [_active(part) for part in _masks(mask, min(widen.shape.width, 64))]))
    ends = ops.Rewriter({found.counter: first}), ops.Rewriter({found.counter: ops.sub(after, 1)})
    with out.when(ops.all_of(end(check) for check in found.checks for end in ends)):
        for store in found.stores:
            element, lanes = store.value.type, _lanes(machine, store.value.type.bits, widen.shape)
            address = Access.of(ends[0](store.address)).flat()
            for items, kept in zip(_masks(widen(store.value), lanes), _masks(mask, lanes), strict=True):
                places = vectors.ramp(element.as_signed(max(element.bits, machine.vector_bits // lanes)), Shape(lanes))
                is_filled = ops.lt(places, vectors.splat(ops.convert(_active(kept), places.type.scalar), Shape(lanes)))
                out.store(address, _compressed(out, machine, items, kept), is_filled)
                address = ops.offset(address, _active(kept), element)
        out.set(found.cell, after)
        out.jump(done)


def _masks(vector: Value, lanes: int) -> list[Value]:
    return vectors.parts(vectors.reshape(vector, lanes))


def _active(mask: Value) -> Value:
    return ops.convert(ops.apply("popcount", vectors.bits(mask)), I64)


def _compressed(out: Builder, machine: Machine, items: Value, kept: Value) -> Value:
    lanes = items.type.vector_shape.lanes
    if machine.has_mask_registers:
        wide = items if lanes * items.type.bits == machine.vector_bits else ops.convert(items, U32)
        packed = vectors.native("llvm.x86.avx512.mask.compress.{0}", wide.type, wide, const(wide.type, 0), kept)
        return ops.convert(packed, items.type)
    row = ops.offset(_permutations(lanes), ops.mul(ops.convert(vectors.bits(kept), I64), 8), U8)
    picks = ops.convert(out.load(U8.shaped(Shape(8)), row), U32)
    words = node("bitcast", picks.type, (items,))
    return node("bitcast", items.type, (vectors.native("llvm.x86.avx2.permd", picks.type, words, picks),))


@cache
def _permutations(lanes: int) -> Value:
    """For each mask, the eight words of a register in the order that brings its active lanes to the front."""
    words = 8 // lanes
    rows = (sorted(range(8), key=lambda word: not mask >> word // words & 1) for mask in range(1 << lanes))
    return node("table", POINTER, (), Table(Origin("permutations", "table"), U8, tuple(x for row in rows for x in row)))
