"""Splits a loop into stages, each of which takes the iterations that the one before it could not.

wide      several registers, no mask, no edges, and no check that could be hoisted, even from under a condition
middle    the same in one register, if the narrow stage would have to gather where the wide one does not
strided   one register that gathers, in place of those, if the arrays that it reads are not dense
narrow    one register, masked if the target does that well; only the checks that are sure to run are hoisted
scalar    the source as it stands: for errors, run-time dependences and the last few iterations
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.candidates import candidate_checks
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.plain import plain_loops
from msimd_build.compiler.ir.types import I64, Shape
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, contains, find, operands, rewrite_values, walk
from msimd_build.compiler.transforms.rehearsal import is_effect, rehearse, without_checks
from msimd_build.compiler.vectoriser.speculation.interior import Interior
from msimd_build.compiler.vectoriser.speculation.small_floats import narrow_conversions
from msimd_build.compiler.vectoriser.speculation.small_integers import narrow_variables

# Below this, an index that is used as a number fits 32-bit lanes, with room to be doubled.
_SMALL_INDEX = 2**30 - 256


@dataclass(frozen=True)
class Stage:
    """A vector loop that may run the iterations from `low` up to `high`."""

    shape: Shape
    index: Temp
    body: s.Body
    low: Value
    high: Value
    safe: Collection[Value] = ()  # the results of loads that stay inside their arrays in every lane, on or off
    is_wide: bool = False
    is_masked: bool = False
    hoisted_checks: int = 0
    is_in_step: bool = False  # iteration k runs in lane k mod width
    steps_back: Value = ops.FALSE  # when true, it ends with a vector that overlaps the one before


def wide_stage(interior: Interior, shape: Shape, condition: Value) -> Stage | None:
    loop = interior.loop
    stage = _stage(loop, shape, condition, speculates=True)
    if not stage:
        return None
    if (interior.low, interior.high) != (ops.ZERO, loop.count):
        stage = replace(stage, low=ops.maximum(stage.low, interior.low), high=ops.minimum(stage.high, interior.high))
    if range_of(loop.index)[1] > _SMALL_INDEX and _is_used_as_number(loop.index, stage.body):
        index = Temp(I64, loop.index.name, (0, _SMALL_INDEX))
        body = rewrite_values(stage.body, ops.Rewriter({loop.index: index}))
        stage = replace(stage, index=index, body=body, high=ops.minimum(stage.high, _SMALL_INDEX))
    body, is_small = narrow_variables(stage.index, stage.body)
    body = body if contains(body, s.LaneOperation) else narrow_conversions(stage.index, body)
    return replace(stage, body=body, is_wide=True, high=ops.select(is_small, stage.high, 0))


def narrow_stage(loop: s.For, shape: Shape, condition: Value) -> Stage | None:
    return _stage(loop, shape, condition, speculates=False)


def last_stage(loop: s.For, shape: Shape) -> Stage:
    """For a loop with lane operations, which scalar code cannot stand in for."""
    return Stage(shape, loop.index, plain_loops(loop.body), ops.ZERO, loop.count, is_masked=True)


def _stage(loop: s.For, shape: Shape, condition: Value, speculates: bool) -> Stage | None:
    nest = Nest(loop)
    hoisted = hoist(nest, loop.body, conditional=speculates, tables=speculates)
    if not hoisted.checks.issuperset(candidate_checks(loop.body)):
        return None
    body = hoisted.apply(loop.body)
    if loop.kind == "prefix":
        if (ordered := _checks_first(body)) is None:
            return None
        body = ordered
    body = plain_loops(body)
    low, high = nest.window(hoisted.requirements)
    high = ops.select(condition, high, 0)
    return Stage(shape, loop.index, body, low, high, hoisted.safe, hoisted_checks=len(hoisted.checks))


def _checks_first(body: s.Body) -> s.Body | None:
    """A prefix must know that it will not stop before it has an effect, or starts a loop that `range` never reaches."""
    effects = (at for at, each in enumerate(body) if any(map(is_effect, walk([each]))))
    loops = (at + _may_start(body[at:]) for at, each in enumerate(body) if contains([each], *LOOPS))
    position = min(next(effects, len(body)), next(loops, len(body)))
    rest = without_checks(body[position:])
    if len(find(rest, s.Check)) == len(find(body[position:], s.Check)):
        return body
    rehearsal = rehearse(body[position:])
    return rehearsal and [*body[:position], *rehearsal.body, *rest]


def _may_start(body: s.Body) -> bool:
    """Whether the lanes may enter its first loops. One of theirs may never end, where `range` had left before it."""
    exits = [check for check in find(body, s.Check) if check.condition.op != "inside"]
    unbounded = find(body[:1], s.Loop)
    return all(check in walk(loop.body) for loop in unbounded for check in exits)


def _is_used_as_number(index: Value, body: s.Body) -> bool:
    used = (value for each in walk(body) if not isinstance(each, s.Pin) for value in operands(each))
    return index in subvalues(used, lambda value: value.op == "element")
