"""Splits a loop into stages, each of which takes the iterations that the one before it could not.

wide      several registers, no mask, no edges, and no check that could be hoisted, even from under a condition
middle    the same in one register, if the narrow stage would have to gather where the wide one does not
narrow    one register, masked if the target does that well; only the checks that are sure to run are hoisted
scalar    the source as it stands: for errors, run-time dependences and the last few iterations
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.transforms.loops import plain_loops
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.types import I64, Shape
from msimd_build.compiler.tree.values import Value, subvalues, temp
from msimd_build.compiler.tree.walk import nested, operands, rewrite_values, walk
from msimd_build.compiler.vectoriser.bets.interior import Interior
from msimd_build.compiler.vectoriser.bets.small_integers import narrow_variables

# Below this, an index that is used as a number fits 32-bit lanes, with room to be doubled.
_SMALL_INDEX = 2**30 - 256


@dataclass(frozen=True)
class Stage:
    """A vector loop that may run the iterations from `low` up to `high`."""

    shape: Shape
    index: Value
    body: s.Body
    low: Value
    high: Value
    safe: Collection[Value] = ()  # the results of loads that stay inside their arrays in every lane, on or off
    is_masked: bool = False
    hoisted_checks: int = 0
    is_in_step: bool = False  # iteration k runs in lane k mod width
    steps_back: Value = ops.FALSE  # when true, it ends with a vector that overlaps the one before


def wide_stage(interior: Interior, shape: Shape, condition: Value) -> Stage | None:
    loop = interior.loop
    stage = _stage(loop, shape, condition, bets=True)
    if not stage:
        return None
    if (interior.low, interior.high) != (ops.ZERO, loop.count):
        stage = replace(stage, low=ops.maximum(stage.low, interior.low), high=ops.minimum(stage.high, interior.high))
    if range_of(loop.index)[1] > _SMALL_INDEX and _is_used_as_number(loop.index, stage.body):
        index = temp(I64, loop.index.detail.name, (0, _SMALL_INDEX))
        body = rewrite_values(stage.body, ops.Rewriter({loop.index: index}))
        stage = replace(stage, index=index, body=body, high=ops.minimum(stage.high, _SMALL_INDEX))
    body, is_small = narrow_variables(stage.index, stage.body)
    return replace(stage, body=body, high=ops.select(is_small, stage.high, 0))


def narrow_stage(loop: s.Spread, shape: Shape, condition: Value) -> Stage | None:
    return _stage(loop, shape, condition, bets=False)


def last_stage(loop: s.Spread, shape: Shape) -> Stage:
    """For a loop with lane operations, which scalar code cannot stand in for."""
    return Stage(shape, loop.index, plain_loops(loop.body), ops.ZERO, loop.count, is_masked=True)


def _stage(loop: s.Spread, shape: Shape, condition: Value, bets: bool) -> Stage | None:
    nest = Nest(loop.index, ops.ZERO, loop.count, loop.body)
    hoisted = hoist(nest, loop.body, conditional=bets, tables=bets)
    body = plain_loops(hoisted.apply(loop.body))
    if _checks_a_candidate(body):
        return None
    low, high = nest.window(hoisted.requirements)
    high = ops.select(condition, high, 0)
    return Stage(shape, loop.index, body, low, high, hoisted.safe, hoisted_checks=len(hoisted.checks))


def _checks_a_candidate(body: s.Body) -> bool:
    """A lane takes for the best so far what `range` would have passed over, and must not raise on its account."""
    peeked = {each.result.detail for each in walk(body) if isinstance(each, s.Peek)}
    checks = ((each, around) for each, around in nested(body if peeked else []) if isinstance(each, s.Check))
    guards = (each for check, around in checks for each in (check, *around) if isinstance(each, s.If | s.Check))
    return any(not peeked.isdisjoint(guard.condition.temps) for guard in guards)


def _is_used_as_number(index: Value, body: s.Body) -> bool:
    used = (value for each in walk(body) if not isinstance(each, s.Pin) for value in operands(each))
    return index in subvalues(used, lambda value: value.op == "element")
