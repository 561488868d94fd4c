"""Makes a `foreach` run in order, inside a loop that has taken over the lanes. Its float sums keep their bits.

So each slot of a sum's ring is made in turn, and the slots are then halved as `vectoriser/rings.py` describes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.reductions import accumulated, by_reduction, identity, is_rounded, ring_size
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import contains, find, rewrite
from msimd_build.compiler.loops.forms import new_index, outermost_first, private_array

Held = dict[s.Reduction, Sequence[Value]]

# A loop of no more iterations, if their number is known, keeps its slots in registers.
_MOST_WRITTEN_OUT = 8


def demote_inner_loops(function: s.Function) -> s.Function:
    def demote(loop: s.For) -> s.Body | None:
        if loop.kind != "prefix" or not any(each.is_in_lanes for each in find(loop.body, s.For)):
            return None
        before = Builder()
        before.site = loop.site
        body = _each_in_order(loop.body, lambda out, inner: _exactly(out, inner, before))
        return [*before.body, replace(loop, body=body)]

    return replace(function, body=outermost_first(function.body, demote))


def sketch(body: s.Body) -> s.Body:
    """Good enough to be costed, but its sums are in the wrong order."""
    return _each_in_order(body, lambda out, loop: _in_turn(out, loop, _initial(loop), loop.count, lambda index: index))


def can_be_demoted(loop: s.For) -> bool:
    """Taking the slots in turn changes the order of the iterations, which only such sums are free of."""
    rounded = [each for each in loop.reductions if is_rounded(each)]
    is_free = len(rounded) == len(loop.reductions) and len(set(map(ring_size, rounded))) == 1
    return not rounded or (is_free and not contains(loop.body, s.Store))


def _each_in_order(body: s.Body, run: Callable[[Builder, s.For], Held]) -> s.Body:
    def demote(loop: s.Statement) -> s.Body | None:
        if not isinstance(loop, s.For) or not loop.is_in_lanes:
            return None
        out = Builder()
        out.site = loop.site
        values = _flat(run(out, loop))
        return [*out.body, *(s.Let(result, value) for result, value in zip(loop.results, values, strict=True))]

    return rewrite(body, demote)


def _initial(loop: s.For) -> Held:
    return dict(by_reduction(loop, loop.initial))


def _flat(held: Held) -> tuple[Value, ...]:
    return tuple(value for values in held.values() for value in values)


def _exactly(out: Builder, loop: s.For, before: Builder) -> Held:
    if not any(map(is_rounded, loop.reductions)):
        return _in_turn(out, loop, _initial(loop), loop.count, lambda index: index)
    is_short = loop.count.op == "const" and loop.count.constant <= _MOST_WRITTEN_OUT
    totals = _written_out(out, loop) if is_short else _slot_by_slot(out, loop, before)
    return {each: [ops.apply(each.op, initial, totals[each][0])] for each, (initial,) in _initial(loop).items()}


def _nothing(loop: s.For) -> Held:
    return {each: [identity(each.op, each.type)] for each in loop.reductions}


def _iteration(out: Builder, loop: s.For, index: Value, held: Held) -> Held:
    """An iteration adds up its own terms of a float sum first."""
    own = {each: [identity(each.op, each.type)] if is_rounded(each) else values for each, values in held.items()}
    cells = {each: [out.cell(value) for value in values] for each, values in own.items()}
    out.emit(*accumulated(clone(loop.body, {loop.index: index}), cells))
    after: Held = {each: out.get_all(cells[each]) for each in held}
    return after | {each: [ops.apply(each.op, held[each][0], after[each][0])] for each in held if is_rounded(each)}


def _in_turn(out: Builder, loop: s.For, held: Held, count: Value, position: Callable[[Value], Value]) -> Held:
    index, label = new_index(loop.index.name, count), s.Label(tuple(Temp(value.type) for value in _flat(held)))
    with out.collect() as body:
        out.jump(label, *_flat(_iteration(out, loop, position(index), dict(by_reduction(loop, label.values)))))
    results = tuple(each.another() for each in label.values)
    out.emit(s.For(index, ops.ZERO, count, body, label, _flat(held), results, final=True))
    return dict(by_reduction(loop, results))


def _written_out(out: Builder, loop: s.For) -> Held:
    slots = [_iteration(out, loop, const(I64, k), _nothing(loop)) for k in range(loop.count.constant)]
    while len(slots) > 1:
        half = 1 << (len(slots) - 1).bit_length() - 1
        for low, high in zip(slots, slots[half:], strict=False):
            low |= {each: [ops.apply(each.op, low[each][0], high[each][0])] for each in low}
        slots = slots[:half]
    return slots[0] if slots else _nothing(loop)


def _slot_by_slot(out: Builder, loop: s.For, before: Builder) -> Held:
    size, count = ring_size(loop.reductions[0]), ops.maximum(loop.count, 0)
    rings = {each: private_array(before, "ring", each.type, const(I64, size)) for each in loop.reductions}
    used = ops.minimum(ops.maximum(count, 1), size)
    with out.count(ops.ZERO, used, new_index("slot", used), final=True) as slot:
        trips = ops.shr(ops.add(ops.sub(count, slot), size - 1), size.bit_length() - 1)
        for each, (total,) in _in_turn(
            out, loop, _nothing(loop), trips, lambda k: ops.add(ops.mul(k, size), slot)
        ).items():
            out.store(rings[each](slot), total)
    steps = ops.sub(const(I64, 64), ops.apply("clz", ops.sub(used, 1)))
    with out.count(ops.ZERO, steps, final=True) as step:
        half = ops.shl(ops.ONE, ops.sub(ops.sub(steps, step), 1))
        with out.count(ops.ZERO, ops.minimum(half, ops.sub(used, half)), final=True) as slot:
            for each, ring in rings.items():
                low, high = (out.load(each.type, ring(at)) for at in (slot, ops.add(slot, half)))
                out.store(ring(slot), ops.apply(each.op, low, high))
    return {each: [out.load(each.type, ring(ops.ZERO))] for each, ring in rings.items()}
