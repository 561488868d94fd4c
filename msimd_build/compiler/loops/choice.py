"""Chooses the `range` loops that get a version in lanes: first among those with inner loops, then among the rest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from msimd_build.compiler.analyses import cycles
from msimd_build.compiler.analyses.layouts import all_hold, column_strides, packed_rows, step_along, unit_strides
from msimd_build.compiler.analyses.panels import panels
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.signs import unwrapped
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.cost.targets import INTERLEAVED
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.reductions import is_rounded
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import LOOPS, contains, defined_in, escapes, find, walk
from msimd_build.compiler.loops.demotion import can_be_demoted, sketch
from msimd_build.compiler.loops.forms import from_zero, is_innermost, is_movable, outermost_first, remark, substituted
from msimd_build.compiler.loops.prefixes import Prefix, by_turns, split_prefix, whole_prefix, with_prefix
from msimd_build.compiler.loops.promotion import promoted
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Remark
from msimd_build.compiler.transforms.unrolling import unrolled
from msimd_build.compiler.transforms.versioning import fast_body


def choose_outer_loops(function: s.Function, machine: Machine, remarks: list[Remark]) -> s.Function:
    def choose(source: s.For) -> s.Body | None:
        if not is_candidate(source) or is_innermost(source) or (source.is_in_lanes and not _gathers_panels(source)):
            return None
        out, loop = Builder(), from_zero(source)
        out.site, rest = loop.site, loop
        for prefix, condition, when in filter(
            None, _outer_versions(promoted(loop), machine) if can_take_lanes(loop) else ()
        ):
            remark(remarks, loop, f"runs in lanes, with the loops inside it in order{when}")
            rest = with_prefix(out, rest, prefix, ops.and_(condition, ops.ge(loop.stop, cost.FEWEST_OUTER_LANES)))
            rest = replace(rest, final=rest.final or not when)
        if rest is loop:
            return None
        return [
            *out.body,
            from_zero(rest) if rest.is_in_lanes else replace(rest, body=outermost_first(rest.body, choose)),
        ]

    return replace(function, body=outermost_first(function.body, choose))


def choose_inner_loops(function: s.Function, machine: Machine, remarks: list[Remark]) -> s.Function:
    def choose(source: s.For) -> s.Body | None:
        # A search may have loops in the branches that it leaves to scalar code.
        if not is_candidate(source) or source.is_in_lanes or any(isinstance(each, LOOPS) for each in source.body):
            return None
        out, loop = Builder(), from_zero(source)
        out.site, prefix = loop.site, _inner_version(loop, machine)
        if isinstance(prefix, str):
            if is_innermost(loop):
                remark(remarks, loop, f"runs without lanes: {prefix}")
            return None
        remark(remarks, loop, prefix.manner())
        if prefix.is_search:
            by_turns(out, replace(loop, body=outermost_first(loop.body, choose)), prefix)
        else:
            is_long = ops.ge(loop.stop, cost.FEWEST_SPLIT_LANES if prefix.cells else cost.FEWEST_LANES)
            out.emit(replace(with_prefix(out, loop, prefix, is_long), final=True))
        return out.body

    return replace(function, body=outermost_first(function.body, choose))


def is_candidate(loop: s.For) -> bool:
    is_short = range_of(loop.stop)[1] - range_of(loop.start)[0] < cost.FEWEST_LANES
    is_huge = sum(1 for _ in walk(loop.body)) > cost.MOST_TO_TRANSFORM
    return loop.kind in ("range", "foreach") and not (loop.final or is_short or is_huge)


def can_take_lanes(loop: s.For) -> bool:
    """Whether the loops inside it could give up theirs."""
    inner, local = [each for each in find(loop.body, s.For) if each.is_in_lanes], defined_in([loop])
    can_yield = all(
        can_be_demoted(each) and (not each.reductions or local.isdisjoint(each.count.temps)) for each in inner
    )
    return can_yield and is_movable(loop.body) and not escapes([loop])


def _gathers_panels(loop: s.For) -> bool:
    return not loop.reductions and any(
        not panel.is_contiguous for panel in panels(substituted(loop, unit_strides([loop])))
    )


def _inner_version(loop: s.For, machine: Machine) -> Prefix | str:
    @cache
    def in_order() -> float:
        return cycles.in_order(replace(loop, body=fast_body(loop)[0]), machine, cost.TYPICAL_TRIPS)

    def pays(prefix: Prefix) -> bool:
        if prefix.is_search:
            return True
        dense = substituted(unwrapped(prefix.loop).loop, unit_strides([loop]))
        in_lanes = cycles.in_lanes(dense, machine, cost.TYPICAL_TRIPS)
        floor = cycles.latency(loop) if prefix.cells else 0
        return max(in_lanes, floor) < cost.GAIN * in_order()

    whole = whole_prefix(loop)
    if isinstance(whole, Prefix) and not contains(whole.loop.body, *LOOPS) and pays(whole):
        return whole
    if is_innermost(loop) and is_movable(loop.body):
        prefix = split_prefix(loop)
        if cycles.has_work_for_lanes(prefix.loop) and pays(prefix):
            return prefix
    return whole if isinstance(whole, str) else "lanes would be no faster"


class _Version(NamedTuple):
    prefix: Prefix
    condition: Value
    when: str  # the condition in words, unless the version is the best way for any dense arrays


def _outer_versions(loop: s.For, machine: Machine) -> Iterator[_Version | None]:
    rows, inner = unit_strides([loop]), find(loop.body, s.For)
    if loop.is_in_lanes:
        yield _version(loop, rows, None, "")
        return
    for length in _row_length(loop):
        for n in INTERLEAVED:
            guesses = rows | packed_rows(loop, n) | {length: const(I64, n)}
            if outer_limit(substituted(loop, guesses), machine) is None:
                version = _version(loop, guesses, None, f", if they have {n} iterations")
                yield version and version._replace(prefix=version.prefix.brief())
    yield _version(loop, rows, outer_limit(substituted(loop, rows), machine), "")
    # For an inner loop with no results, `interchange` has done better.
    if inner and inner[0].results and (columns := column_strides(loop)):
        limit = outer_limit(substituted(loop, columns), machine)
        yield _version(loop, columns, limit, ", if the arrays are in Fortran order")


def _version(loop: s.For, guesses: dict[Value, Value], limit: int | None, when: str) -> _Version | None:
    if limit == 0 or (is_short := are_short(loop, limit)) is ops.FALSE:
        return None
    guessed = substituted(loop, guesses)
    prefix = whole_prefix(replace(guessed, body=unrolled(guessed.body)))
    if not isinstance(prefix, Prefix) or prefix.is_search:
        return None
    when += f", if they have at most {limit} iterations" if limit else ""
    return _Version(prefix, ops.and_(all_hold(guesses.items()), is_short), when)


def _row_length(loop: s.For) -> list[Value]:
    """The length of the one inner loop, if it reduces rows so cheaply that short ones deserve their own versions."""
    match [each for each in walk(loop.body) if isinstance(each, s.For | s.Loop)]:
        case [s.For(start=ops.ZERO, stop=length) as inner] if inner.results and length.op == "temp":
            is_light = sum(1 for _ in walk(loop.body)) <= cost.MOST_TO_SPECIALISE
            if is_light and length not in defined_in([loop]) and packed_rows(loop, INTERLEAVED[0]):
                return [length]
    return []


def outer_limit(loop: s.For, machine: Machine) -> int | None:
    """The most iterations of its inner loops for which it does best to take the lanes. None if there is no limit."""
    inner_stores = (each for each in touches(loop.body) if each.stores and each.loops)
    if any(step_along(each.access.address(), loop.index) not in (1, -1) for each in inner_stores):
        return 0
    simple = replace(loop, body=sketch(loop.body))
    packed, limit = [each.address for each in panels(simple)], 0
    # A float sum that was in lanes must keep its order, which takes memory and rules out tiles and jamming.
    has_rings = any(
        is_rounded(x) for each in find(loop.body, s.For) if each.stop.op != "const" for x in each.reductions
    )
    for trips in (cost.SHORTEST_LIMIT, 16, 32, 64, cost.MANY_TRIPS):
        in_lanes = cycles.in_lanes(simple, machine, trips, packed, tiles=not has_rings)
        if in_lanes * (cost.RING_PENALTY if has_rings else 1) < cost.GAIN * cycles.in_order(loop, machine, trips):
            limit = trips
        elif limit or trips > 16:
            return limit
    return None


def are_short(loop: s.For, limit: int | None) -> Value:
    """Whether its innermost loops have at most so many iterations."""
    if limit is None:
        return ops.TRUE
    local, inner = defined_in([loop]), [each for each in find(loop.body, s.For) if is_innermost(each)]
    if contains(loop.body, s.Loop) or not all(local.isdisjoint(each.start.temps | each.stop.temps) for each in inner):
        return ops.FALSE
    return ops.all_of(ops.le(ops.sub(each.stop, each.start), limit) for each in inner)
