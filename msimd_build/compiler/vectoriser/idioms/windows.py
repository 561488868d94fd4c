"""Loads such as `x[int(i * scale)]`, whose lanes tend to lie close together: one load and a shuffle then serve."""

from collections.abc import Callable

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import I64, Shape
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser.idioms import tables
from msimd_build.compiler.vectoriser.widening import Widening


def shuffle_for(machine: Machine, access: Access, lanes: int) -> tables.Shuffle | None:
    bits = max(access.element.bits, 32)
    fitting = (each for each in tables.SHUFFLES if each.bits == bits and machine.has(each.feature))
    return next((each for each in fitting if each.lanes <= lanes and access.strides[-1] is ops.ONE), None)


def load(out: Builder, shuffle: tables.Shuffle, access: Access, widen: Widening, gather: Callable[[], Value]) -> Value:
    """Each register's window starts at its first lane, or as near to that as the row's end allows."""
    element, size = access.element, 2 * shuffle.lanes
    held = element.as_unsigned(shuffle.bits)
    lane, room = held.as_signed(), ops.sub(access.extents[-1], size)
    # Every index is inside the row, so they fit such lanes if its length does.
    is_unfit = ops.not_(ops.inside(room, lane.highest - size))
    indices = vectors.parts(vectors.reshape(ops.convert(widen(access.indices[-1]), lane), shuffle.lanes))
    starts = [ops.minimum(vectors.first_lane(each), ops.convert(room, lane)) for each in indices]
    pairs = zip(indices, starts, strict=True)
    picks = ops.convert(vectors.join([ops.sub(x, vectors.splat(y, Shape(shuffle.lanes))) for x, y in pairs]), held)
    label = s.Label((Temp(held.shaped(widen.shape)),))
    with out.collect() as body:
        with out.when(ops.or_(is_unfit, vectors.any_lane(ops.ge(picks, size))), unlikely=True):
            items = gather()
            out.jump(label, ops.bitcast(items, held) if element.is_float else ops.convert(items, held))
        picked = []
        for start, places in zip(starts, vectors.parts(picks), strict=True):
            address = access._replace(indices=(*access.indices[:-1], ops.convert(start, I64))).flat()
            window = out.load(element.as_unsigned().shaped(Shape(shuffle.lanes, 2)), address)
            picked.append(tables.pick(shuffle, vectors.parts(ops.convert(window, held)), places))
        out.jump(label, vectors.reshape(vectors.join(picked), widen.shape.lanes))
    out.emit(s.Block(label, body))
    return ops.bitcast(label.values[0], element) if element.is_float else ops.convert(label.values[0], element)
