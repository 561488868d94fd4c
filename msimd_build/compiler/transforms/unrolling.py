"""Writes out short loops of known length, so that `rgb[3 * i + c]` and `WEIGHTS[k]` have constant parts."""

from dataclasses import replace

from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, all_operands, contains, rewrite, walk


def unroll(function: s.Function) -> s.Function:
    return replace(function, body=unrolled(function.body))


def unrolled(body: s.Body) -> s.Body:
    return rewrite(body, _unroll)


def _unroll(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For) or loop.kind != "range" or loop.start.op != "const" or loop.stop.op != "const":
        return None
    indices = range(loop.start.constant, loop.stop.constant)
    trips = max(indices.stop - indices.start, 0)
    # A copy of a convergent operation would be another place for lanes to meet.
    if trips > cost.MOST_UNROLLED_TRIPS or contains(loop.body, *LOOPS, s.Barrier, s.LaneOperation, s.Allocate):
        return None
    if trips * sum(map(cost.size, subvalues(all_operands(loop.body)))) > cost.MOST_UNROLLED_SIZE:
        return None
    if trips * sum(1 for _ in walk(loop.body)) > cost.MOST_UNROLLED_STATEMENTS:
        return None
    body: s.Body = []
    carried: tuple[Value, ...] = loop.initial
    for index in indices:
        following = s.Label(tuple(value.another() for value in loop.label.values))
        known: dict[Value, Value] = {
            loop.index: const(I64, index),
            **dict(zip(loop.label.values, carried, strict=True)),
        }
        body.append(s.Block(following, Cloner(known, {loop.label: following}).body(loop.body), site=loop.site))
        carried = following.values
    end = s.Label(loop.results)
    return [*body, s.Block(end, [s.Jump(end, carried)], site=loop.site)]
