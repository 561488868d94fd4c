"""Makes the loops that may run for long look for Ctrl-C.

They are chosen before the vectoriser, while a nest is still plain to see, and changed after it, so as not to hinder
it. A loop, or a nest of two, that makes one pass over an array is left alone, since the size of memory bounds it.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.work import nanoseconds
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, find, jumps_to, rewrite, walk

_INTERRUPTED = s.Fault("KeyboardInterrupt", "")  # The runtime raises what the signal's handler did instead.
_ONE_TO_ONE = ("add", "sub", "mul", "shl", "convert", "element", "offset")


def choose_polls(function: s.Function) -> s.Function:
    polled = set()
    for loop in _long_loops(function.body):
        inner = _long_loops(loop.body)
        if not _is_one_pass(loop, inner) and (inner or not (loop.site and loop.site.in_library)):
            polled.add((loop.site, bool(inner)))
    return replace(function, polled=frozenset(polled))


def poll_interrupts(function: s.Function) -> s.Function:
    """One counter serves the whole function. Each trip takes from it, and the runtime is asked when it runs out."""
    left, allowed = s.Cell(I64), s.Cell(I64)

    def with_poll(loop: s.Statement) -> s.Body | None:
        if not isinstance(loop, LOOPS) or _is_short(loop):
            return None
        is_scaffolding = isinstance(loop, s.Loop) and loop.is_scaffolding
        is_outer = (loop.site, True) in function.polled and bool(_long_loops(loop.body)) and not is_scaffolding
        if not is_outer and (loop.site, False) not in function.polled:
            return None
        return [
            replace(loop, body=[*_poll(left, allowed, cost.STEPS_AN_OUTER_TRIP if is_outer else 1, loop), *loop.body])
        ]

    body = rewrite(function.body, with_poll)
    if not any(each.cell is left for each in find(body, s.Set)):
        return function
    # A small call is over before its first look. In a large one, even the first few trips may be long.
    is_large = ops.gt(nanoseconds(function.body, cost.TYPICAL_TRIPS), cost.LARGE_NANOSECONDS)
    first = ops.select(is_large, ops.ONE, cost.MOST_STEPS_BETWEEN_POLLS)
    return replace(function, body=[s.Set(left, first), s.Set(allowed, first), *body])


def _poll(left: s.Cell, allowed: s.Cell, steps: int, loop: s.Statement) -> s.Body:
    out = Builder()
    out.site = loop.site
    remaining = ops.sub(out.get(left), steps)
    out.set(left, remaining)
    with out.when(ops.lt(remaining, 0), unlikely=True):
        out.emit(s.PollInterrupt(granted := Temp(I64), out.get(allowed)))
        out.emit(s.Check(ops.gt(granted, 0), _INTERRUPTED))
        # A later loop's trips may be far dearer than those that were timed.
        out.set_all([left, allowed], [ops.minimum(granted, cost.MOST_STEPS_BETWEEN_POLLS)] * 2)
    return out.body


def _is_short(loop: s.For | s.Loop) -> bool:
    trips = ops.sub(loop.stop, loop.start).constant if isinstance(loop, s.For) else None
    return trips is not None and trips <= cost.MOST_UNPOLLED_TRIPS


def _long_loops(body: s.Body) -> list[s.For | s.Loop]:
    return [each for each in walk(body) if isinstance(each, LOOPS) and not _is_short(each)]


def _is_one_pass(loop: s.For | s.Loop, inner: list[s.For | s.Loop]) -> bool:
    own = _counters(loop)
    if not inner:
        return any(_follows(address, own) for address in _addresses(loop))
    return all(not _long_loops(each.body) and _walks_rows(each, own) for each in inner)


def _walks_rows(loop: s.For | s.Loop, outer: set[Value]) -> bool:
    """Whether it moves along one axis of an array, and the loop around it along another."""
    own = _counters(loop)
    for element in (each for each in subvalues(_addresses(loop)) if each.op == "element"):
        along = [each for each in element.args if _follows(each, own)]
        if along and any(_follows(each, outer) and each not in along for each in element.args):
            return True
    return False


def _addresses(loop: s.For | s.Loop) -> list[Value]:
    return [each.address for each in walk(loop.body) if isinstance(each, s.Load | s.Store)]


def _counters(loop: s.For | s.Loop) -> set[Value]:
    """The temps that move steadily from trip to trip."""
    counters: set[Value] = {loop.index} if isinstance(loop, s.For) else set()
    passed = [list(zip(loop.label.values, each.values, strict=True)) for each in jumps_to(loop.label, loop.body)]
    counters |= {temp for temp in loop.label.values if all(_is_step(dict(each)[temp], temp) for each in passed)}
    for each in find(loop.body, s.Let):
        counters |= {each.result} if _follows(each.value, counters) else set()
    return counters


def _is_step(value: Value, counter: Value) -> bool:
    return value.op in ("add", "sub") and value.args[0] is counter and value.args[1].op == "const"


def _follows(value: Value, counters: set[Value]) -> bool:
    if counters.isdisjoint(value.temps):
        return False
    if value.op == "select":
        return all(_follows(arm, counters) for arm in value.args[1:])
    return value in counters or (value.op in _ONE_TO_ONE and any(_follows(each, counters) for each in value.args))
