"""Unroll and jam: several iterations of a loop run together, each inner loop once for all of them.

It pays where they then share what they load, where their loads make up a tile, or where each alone would wait on a
chain of its own. The last is how a recurrence over a grid comes to advance as a wavefront.
"""

from dataclasses import replace
from itertools import groupby

from msimd_build.compiler.analyses.elements import may_be_one_element
from msimd_build.compiler.analyses.jamming import Jam, is_parallel, jam_safety, worth_jamming
from msimd_build.compiler.analyses.layouts import unit_strides
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.plain import up_to_back_edge
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, rewrite, with_bodies
from msimd_build.compiler.loops.choice import is_candidate
from msimd_build.compiler.loops.forms import (
    Unchecked,
    from_zero,
    is_innermost,
    is_movable,
    new_index,
    remark,
    substituted,
    unchecked,
)
from msimd_build.compiler.loops.forwarding import forwarded
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Remark
from msimd_build.compiler.transforms.simplify import simplified


def jam(function: s.Function, machine: Machine, remarks: list[Remark]) -> s.Function:
    def visit(body: s.Body, lanes: s.For | None) -> s.Body:
        return [each for statement in body for each in visit_one(statement, lanes)]

    def visit_one(statement: s.Statement, lanes: s.For | None) -> s.Body:
        if isinstance(statement, s.For) and statement.is_in_lanes:
            if contains(statement.body, s.LaneOperation, s.Barrier):
                return [statement]
            lanes = statement
        elif isinstance(statement, s.For) and (found := _jammed(statement, lanes, machine)):
            how, blocks, rest = found
            remark(remarks, statement, f"runs {how.factor} iterations at a time, {how.reason}")
            return [replace(blocks, body=visit(blocks.body, lanes)), rest]
        return [with_bodies(statement, lambda body: visit(body, lanes))]

    return replace(function, body=visit(function.body, None))


def _jammed(source: s.For, lanes: s.For | None, machine: Machine) -> tuple[Jam, s.For, s.For] | None:
    """The loop over blocks of iterations, and the one that takes what is left."""
    if not is_candidate(source) or (is_innermost(source) and not lanes) or not is_movable(source.body):
        return None
    loop = from_zero(source)
    strides = unit_strides([lanes or loop])
    if not (how := worth_jamming(substituted(loop, strides), lanes, machine)):
        return None
    # In lanes, a check is the vectoriser's to hoist. Only a loop with none inside keeps its order, and so may have any.
    if lanes and contains(loop.body, s.Check) and not is_innermost(loop):
        return None
    safe = Unchecked(loop, loop.stop) if lanes else unchecked(loop, strides)
    if not safe or (is_safe := jam_safety(safe.loop, how)) is ops.FALSE:
        return None
    count = ops.shr(ops.maximum(ops.select(is_safe, safe.high, 0), 0), how.factor.bit_length() - 1)
    blocks = _blocks(safe.loop, count, how)
    return how, blocks, replace(loop, start=ops.mul(count, how.factor), initial=blocks.results, final=True)


def _blocks(loop: s.For, count: Value, how: Jam) -> s.For:
    index, label = new_index(loop.index.name, count), s.Label(tuple(each.another() for each in loop.label.values))
    body, following = up_to_back_edge(loop)
    first, gap = (index, count) if how.is_spread else (ops.mul(index, how.factor), ops.ONE)
    copies = [_Copy({loop.index: ops.add(first, ops.mul(gap, k))}) for k in range(how.factor)]
    carried: tuple[Value, ...] = label.values
    if is_innermost(loop):
        fused: s.Body = []
        for copy in copies:
            copy.values.known |= zip(loop.label.values, carried, strict=True)
            fused += copy.body(body)
            carried = tuple(map(copy.values, following))
    else:
        fused = _fused(body, copies)
    fused = rewrite(simplified([*fused, s.Jump(label, carried)]), lambda each: _tidied(each, how))
    results = tuple(each.another() for each in label.values)
    return s.For(index, ops.ZERO, count, fused, label, loop.initial, results, final=True, site=loop.site)


def _tidied(loop: s.Statement, how: Jam) -> s.Body | None:
    if not isinstance(loop, s.For) or not is_innermost(loop):
        return None
    loop = replace(loop, body=_without_dead_stores(loop.body))
    is_chain = how.is_scalar and not loop.is_in_lanes and (loop.results or not is_parallel(loop))
    return forwarded(replace(loop, final=True)) if is_chain else [loop]


def _without_dead_stores(body: s.Body) -> s.Body:
    kept: s.Body = []
    overwritten: set[Value] = set()
    for statement in reversed(body):
        if isinstance(statement, s.Store):
            if statement.address in overwritten:
                continue
            overwritten.add(statement.address)
        elif isinstance(statement, s.Load):
            overwritten = {each for each in overwritten if not may_be_one_element(each, statement.address)}
        elif not isinstance(statement, s.Pin | s.Let):
            overwritten = set()
        kept.append(statement)
    return kept[::-1]


class _Copy(Cloner):
    """One iteration's, which also has reductions of its own."""

    def __init__(self, values: dict[Value, Value]) -> None:
        super().__init__(values)
        self.reductions: dict[s.Reduction, s.Reduction] = {}

    def statement(self, statement: s.Statement) -> s.Body:
        if isinstance(statement, s.Reduce | s.Peek):
            statement = replace(statement, reduction=self.reductions.get(statement.reduction, statement.reduction))
        return super().statement(statement)


def _fused(body: s.Body, copies: list[_Copy]) -> s.Body:
    """Each run of statements between loops is written out for one iteration after another."""
    fused: s.Body = []
    for _, group in groupby(body, lambda statement: isinstance(statement, s.For)):
        run = list(group)
        loops = [_fused_loop(each, copies) for each in run if isinstance(each, s.For)]
        fused += loops or [statement for copy in copies for statement in copy.body(run)]
    return fused


def _fused_loop(loop: s.For, copies: list[_Copy]) -> s.For:
    index, (body, following) = loop.index.another(), up_to_back_edge(loop)
    for copy in copies:
        copy.values.known[loop.index] = index
        copy.reductions |= {each: replace(each) for each in loop.reductions}
    label = s.Label(tuple(temp for copy in copies for temp in copy.define_all(loop.label.values)))
    body = _fused(body, copies)
    back_edge = s.Jump(label, tuple(copy.values(value) for copy in copies for value in following))
    return replace(
        loop,
        index=index,
        start=copies[0].values(loop.start),
        stop=copies[0].values(loop.stop),
        body=body if loop.is_in_lanes else [*body, back_edge],
        label=label,
        initial=tuple(copy.values(value) for copy in copies for value in loop.initial),
        results=tuple(temp for copy in copies for temp in copy.define_all(loop.results)),
        reductions=tuple(copy.reductions[each] for copy in copies for each in loop.reductions),
    )
