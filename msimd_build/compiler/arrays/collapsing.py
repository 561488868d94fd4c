"""Runs a nest as one long loop where the rows of all its arrays lie end to end, so that short rows fill the lanes.

The code stays the same, and only the trip counts change: the outer loop runs once, and the inner one goes on through
all the rows. Its index then passes the end of its axis, so this comes after the passes that reorder loops.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS, Access
from msimd_build.compiler.ir.plain import up_to_back_edge
from msimd_build.compiler.ir.reductions import is_rounded
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in, escapes, operands, walk, with_bodies

_PLAIN = (s.Pin, s.Let, s.Load, s.Store, s.If, s.Block, s.Jump, s.Reduce)


def collapse_nests(function: s.Function) -> s.Function:
    def visit(body: s.Body) -> s.Body:
        return [visit_one(statement) for statement in body]

    def visit_one(statement: s.Statement) -> s.Statement:
        if isinstance(statement, s.For) and statement.is_in_lanes:
            return statement
        return _collapsed(_perfect_nest(statement)) or with_bodies(statement, visit)

    return replace(function, body=visit(function.body))


def _perfect_nest(loop: s.Statement) -> list[s.For]:
    """Loops from 0, each the whole body of the one before, down to a `foreach`. Or else none.

    What they carry goes straight through to its reductions. A float sum would get other bits, so it has none of those.
    """
    if not isinstance(loop, s.For) or loop.start is not ops.ZERO:
        return []
    if loop.kind == "foreach":
        return [] if loop.width or any(map(is_rounded, loop.reductions)) else [loop]
    match up_to_back_edge(loop) if loop.kind == "range" and not loop.final else None:
        case [s.For() as inner], following if set(zip(inner.initial, inner.results, strict=True)) == set(
            zip(loop.label.values, following, strict=True)
        ):
            nest = _perfect_nest(inner)
            return nest and [loop, *nest]
    return []


def _collapsed(loops: list[s.For]) -> s.For | None:
    if len(loops) < 2 or not (steps := _steps(loops)):
        return None
    *outer, inner = loops
    length, is_packed, stops = inner.stop, ops.gt(inner.stop, 0), []
    for loop in reversed(outer):
        follows = ops.all_of(ops.eq(step[loop.index], ops.mul(step[inner.index], length)) for step in steps)
        is_packed = ops.all_of([is_packed, follows, ops.gt(loop.stop, 0)])
        stops.append(ops.select(is_packed, ops.ONE, loop.stop))
        length = ops.select(is_packed, ops.mul(length, loop.stop), length)
    index = Temp(I64, inner.index.name, (0, LENGTH_BOUNDS[1]))
    length = ops.minimum(ops.maximum(length, 0), LENGTH_BOUNDS[1])
    nest = replace(inner, index=index, stop=length, body=clone(inner.body, {inner.index: index}))
    for loop, stop in zip(reversed(outer), stops, strict=True):
        nest = replace(loop, stop=stop, body=[nest, *loop.body[1:]])
    return nest


def _steps(loops: list[s.For]) -> list[dict[Temp, Value]]:
    """For each access, how far each index moves it. Empty unless the indices serve only to move all of them."""
    body, local, indices = loops[-1].body, defined_in([loops[0]]), {loop.index for loop in loops}
    used = [
        value
        for each in walk(body)
        if not isinstance(each, s.Pin)
        for value in operands(each)[isinstance(each, s.Load | s.Store) :]
    ]
    is_plain = all(isinstance(each, _PLAIN) for each in walk(body)) and not escapes(body)
    if not is_plain or any(value.temps & indices for value in used) or any(loop.stop.temps & local for loop in loops):
        return []
    accesses = touches(body)
    for store in (each.access for each in accesses if each.stores):
        if any(each.access != store and each.access.origin.may_overlap(store.origin) for each in accesses):
            return []
    moving = dict.fromkeys(each.access for each in accesses if each.access.address().temps & local or each.stores)
    steps = [_steps_of(access, loops, local) for access in moving]
    return steps if all(steps) else []


def _steps_of(access: Access, loops: list[s.For], local: frozenset[Temp]) -> dict[Temp, Value]:
    rest, found = Polynomial.of(access.position()), {}
    for loop in loops:
        step, rest = rest.split(loop.index)
        found[loop.index] = step.value()
    is_linear = not any(value.temps & local for value in (access.pointer, rest.value(), *found.values()))
    return found if is_linear and ops.ZERO not in found.values() else {}
