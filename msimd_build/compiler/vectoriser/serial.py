"""Runs a block as scalar code, for each active lane in turn. What it needs and gives goes through the stack."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import stored_type
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import all_operands, defined_in
from msimd_build.compiler.vectoriser.widening import Widening

_WORD = 64


def run(out: Builder, widen: Widening, block: s.Block, mask: Value) -> None:
    local = defined_in([block])

    def is_ready(value: Value) -> bool:
        return value.op != "element" and value.temps.isdisjoint(local)

    roots = all_operands(block.body)
    used = dict.fromkeys([*roots, *(arg for value in subvalues(roots, is_ready) for arg in value.args)])
    needed = [value for value in used if is_ready(value) and not widen.uniformity.is_uniform(value)]
    inputs = {value: spill(out, widen(_unextended(value))) for value in needed if widen.is_varying(value)}
    outputs = {value: spill(out, const(value.type.shaped(widen.shape), 0)) for value in block.label.values}
    with _each_lane(out, mask) as lane:
        known = {}
        for value in needed:
            if stride := widen.uniformity.stride(value):
                known[value] = ops.add(value, ops.convert(ops.mul(lane, stride), value.type))
            else:
                stored = stored_type(_unextended(value).type)
                known[value] = ops.convert(out.load(stored, ops.offset(inputs[value], lane, stored)), value.type)
        cloner = Cloner(known)
        out.emit(*cloner.body([replace(block, serial=False)]))
        for value, slots in outputs.items():
            out.store(
                ops.offset(slots, lane, stored_type(value.type)),
                ops.convert(cloner.values(value), stored_type(value.type)),
            )
    for value, slots in outputs.items():
        widen.known[value] = ops.convert(out.load(stored_type(value.type).shaped(widen.shape), slots), value.type)


def spill(out: Builder, vector: Value) -> Value:
    """The address of a copy of the vector."""
    stored = stored_type(vector.type.scalar)
    slots = out.reserve(stored, vector.type.vector_shape.width)
    out.store(slots, ops.convert(vector, stored))
    return slots


def _unextended(value: Value) -> Value:
    """A scalar load extends an integer for nothing."""
    source = value.args[0] if value.op == "convert" else value
    return source if source.type.is_integer and value.type.is_integer and source.type.bits < value.type.bits else value


@contextmanager
def _each_lane(out: Builder, mask: Value) -> Iterator[Value]:
    width = mask.type.vector_shape.width
    if mask.constant:
        with out.count(ops.ZERO, const(I64, width)) as lane:
            yield lane
        return
    words = [vectors.bits(part) for part in vectors.parts(vectors.reshape(mask, min(width, _WORD)))]
    with out.count(ops.ZERO, const(I64, len(words)), final=True) as number:
        word = words[0]
        for position, other in enumerate(words[1:], 1):
            word = ops.select(ops.eq(number, position), other, word)
        pending = out.cell(word)
        with out.loop() as again:
            left = out.get(pending)
            with out.when(ops.ne(left, 0)):
                yield ops.add(ops.mul(number, _WORD), ops.convert(ops.apply("ctz", left), I64))
                out.set(pending, ops.and_(left, ops.sub(left, 1)))
                out.jump(again)
