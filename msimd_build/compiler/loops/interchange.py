"""Swaps two nested loops, where the outer one's iterations are independent and no check can fail.

outward   The inner loop takes the lanes and goes outside, so that what it reads is packed once for all the rows.
inward    The outer loop goes inside and takes the lanes, because the stores lie along it.
"""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.independence import independence
from msimd_build.compiler.analyses.layouts import column_strides, step_along, unit_strides
from msimd_build.compiler.analyses.panels import panels
from msimd_build.compiler.analyses.touches import changing_loads, touches
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.plain import up_to_back_edge
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import defined_in, escapes, written_in
from msimd_build.compiler.loops.choice import are_short, can_take_lanes, is_candidate, outer_limit
from msimd_build.compiler.loops.forms import from_zero, is_innermost, outermost_first, remark, unchecked
from msimd_build.compiler.loops.prefixes import Prefix, run_prefix, whole_prefix
from msimd_build.compiler.loops.promotion import promoted
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Remark


class _Swapped(NamedTuple):
    outer: s.For  # it holds the other
    inner: s.For
    condition: Value


def interchange(function: s.Function, machine: Machine, remarks: list[Remark]) -> s.Function:
    def swap(source: s.For) -> s.Body | None:
        if not (inner := _only_loop_in(source)):
            return None
        loop = from_zero(source)
        return _inward(loop, remarks) if is_innermost(inner) else _outward(loop, machine, remarks)

    return replace(function, body=outermost_first(function.body, swap))


def _only_loop_in(loop: s.For) -> s.For | None:
    """If the two make a rectangle and carry nothing, and all that comes between them could as well be inside."""
    if loop.kind != "range" or loop.results or not is_candidate(loop):
        return None
    match up_to_back_edge(loop)[0]:
        case [*between, s.For(kind="range" | "foreach", results=()) as inner] if is_candidate(inner):
            is_pure = all(isinstance(each, s.Pin | s.Let | s.Load | s.Check) for each in between)
            is_rectangle = defined_in([loop]).isdisjoint(inner.start.temps | inner.stop.temps)
            if is_pure and is_rectangle and not _may_be_overwritten(between, loop) and can_take_lanes(loop):
                return None if escapes([inner]) else inner
    return None


def _may_be_overwritten(between: s.Body, loop: s.For) -> bool:
    """An input that is also an output was known to be read first only where the source read it."""
    twins = {twin for origin in written_in(loop.body) for root in origin.roots for twin in root.twins}
    is_twin = any(not twins.isdisjoint(each.access.origin.roots) for each in touches(between))
    return is_twin or bool(changing_loads(between, loop.body))


def _swapped(loop: s.For, strides: dict[Value, Value]) -> _Swapped | None:
    if not (safe := unchecked(loop, strides)) or (apart := independence(safe.loop).condition) is ops.FALSE:
        return None
    *between, inner = up_to_back_edge(safe.loop)[0]
    assert isinstance(inner, s.For)
    inner = from_zero(inner)
    rows = s.For(loop.index, ops.ZERO, loop.stop, [*between, *up_to_back_edge(inner)[0]], site=loop.site)
    columns = s.For(inner.index, ops.ZERO, inner.stop, [rows], site=inner.site)
    return _Swapped(columns, rows, ops.and_(apart, ops.ge(safe.high, loop.stop)))


def _outward(loop: s.For, machine: Machine, remarks: list[Remark]) -> s.Body | None:
    *between, inner = up_to_back_edge(loop)[0]
    assert isinstance(inner, s.For)
    rough = replace(inner, body=[replace(loop, body=[*between, *inner.body])])
    if len(panels(rough)) <= len(panels(inner)) or not (
        swapped := _swapped(_with_promoted(loop), unit_strides([loop]))
    ):
        return None
    limit = None if inner.is_in_lanes else outer_limit(swapped.outer, machine)
    if limit == 0 or not isinstance(prefix := whole_prefix(swapped.outer), Prefix):
        return None
    is_large = ops.and_(ops.ge(loop.stop, cost.FEWEST_REUSES), ops.ge(swapped.outer.stop, cost.FEWEST_OUTER_LANES))
    out = Builder()
    out.site = loop.site
    done, _ = run_prefix(
        out, prefix, ops.ZERO, {}, ops.all_of([swapped.condition, is_large, are_short(swapped.outer, limit)])
    )
    gathers = not all(panel.is_contiguous for panel in panels(swapped.outer))
    rest = replace(from_zero(inner), start=done, final=gathers and not inner.is_in_lanes)
    with out.when(ops.or_(ops.eq(done, 0), ops.lt(done, rest.stop))):
        out.emit(replace(loop, body=[*between, from_zero(rest)]))
    when = f", if the loops inside have at most {limit} iterations" if limit else ""
    remark(remarks, inner, f"runs in lanes, outside the loop around it, whose iterations share what it reads{when}")
    return out.body


def _with_promoted(loop: s.For) -> s.For:
    """In the loops inside the one that it holds."""
    return replace(loop, body=outermost_first(loop.body, lambda inner: [promoted(inner)]))


def _inward(loop: s.For, remarks: list[Remark]) -> s.Body | None:
    inner = up_to_back_edge(loop)[0][-1]
    assert isinstance(inner, s.For)
    for strides, when in ((unit_strides([loop]), ""), (column_strides(loop), ", if the arrays are in Fortran order")):
        stores = [ops.Rewriter(strides)(each.access.address()) for each in touches(loop.body) if each.stores]
        lie_across = all(step_along(each, loop.index) in (1, -1) and inner.index in each.temps for each in stores)
        is_better = stores and lie_across and any(step_along(each, inner.index) not in (1, -1) for each in stores)
        if is_better and (swapped := _swapped(loop, strides)):
            rows = replace(swapped.inner, kind="foreach", stop=ops.maximum(loop.stop, 0))
            is_long = ops.ge(loop.stop, cost.FEWEST_OUTER_LANES)
            remark(remarks, loop, f"runs in lanes, inside the loop that it holds, to follow memory{when}")
            fast = clone([replace(swapped.outer, body=[rows])])
            return [s.If(ops.and_(swapped.condition, is_long), fast, [loop], site=loop.site)]
    return None
