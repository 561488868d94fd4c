"""Shuffles, sums, scans and votes across the active lanes."""

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import stored_type
from msimd_build.compiler.ir.reductions import identity
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.vectoriser.scans import inclusive
from msimd_build.compiler.vectoriser.serial import spill
from msimd_build.compiler.vectoriser.widening import Widening


def lower(out: Builder, widen: Widening, operation: s.LaneOperation, mask: Value) -> None:
    result, vector = operation.result, widen(operation.operands[0])
    match operation.name:
        case "lane_any":
            out.emit(s.Let(result, vectors.any_lane(ops.and_(mask, vector))))
        case "lane_all":
            out.emit(s.Let(result, ops.not_(vectors.any_lane(ops.and_(mask, ops.not_(vector))))))
        case "lane_sum":
            terms = ops.select(mask, vector, identity("add", vector.type))
            out.emit(s.Let(result, *vectors.fold([terms], lambda low, high: [ops.add(low[0], high[0])])))
        case "lane_scan":
            widen.known[result] = _scan(ops.select(mask, vector, identity("add", vector.type)))
        case _:
            widen.known[result] = _shuffle(out, widen, ops.select(mask, vector, 0), operation.operands[1])


def _scan(terms: Value) -> Value:
    shape = terms.type.vector_shape
    return vectors.reshape(inclusive("add", vectors.reshape(terms, shape.width)), shape.lanes)


def _shuffle(out: Builder, widen: Widening, source: Value, lane: Value) -> Value:
    shape, type = widen.shape, source.type
    stored = stored_type(type.scalar)
    chosen = ops.and_(lane, shape.width - 1)
    if widen.uniformity.is_uniform(lane):
        picked = vectors.splat(out.load(stored, ops.offset(spill(out, source), chosen, stored)), shape)
    else:
        table = vectors.reshape(ops.convert(source, stored), shape.width)
        picked = vectors.permute(table, ops.convert(widen(chosen), stored.as_unsigned()))
    return ops.select(widen(ops.inside(lane, const(I64, shape.width))), ops.convert(picked, type), 0)
