"""Writes out short loops of known length, so that `rgb[3 * i + c]` and `WEIGHTS[k]` have constant parts."""

from dataclasses import replace

from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value, subvalues, temp
from msimd_build.compiler.tree.walk import LOOPS, all_operands, contains, results, rewrite, walk, with_operands

_MOST_TRIPS = 16
_MOST_VALUES = 400
_MOST_STATEMENTS = 1_000


def unroll(function: s.Function) -> s.Function:
    return replace(function, body=rewrite(function.body, _unroll))


def _unroll(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For) or loop.start.op != "const" or loop.stop.op != "const":
        return None
    trips = max(0, loop.stop.detail - loop.start.detail)
    # A copy of a convergent operation would be another place for lanes to meet.
    if trips > _MOST_TRIPS or contains(loop.body, *LOOPS, s.Barrier, s.LaneOperation, s.Allocate):
        return None
    if trips * sum(value.op not in ("const", "temp") for value in subvalues(all_operands(loop.body))) > _MOST_VALUES:
        return None
    if trips * sum(1 for _ in walk(loop.body)) > _MOST_STATEMENTS:
        return None
    body: s.Body = []
    carried = loop.initial
    for trip in range(trips):
        following = s.Label(tuple(map(_another, loop.label.values)))
        known = dict(zip(loop.label.values, carried, strict=True)) | {loop.index: const(I64, loop.start.detail + trip)}
        body.append(s.Block(following, _copy(loop.body, known, {loop.label: following})))
        carried = following.values
    return [*body, s.Block(loop.label, [s.Jump(loop.label, carried)]), *loop.done]


def _another(value: Value) -> Value:
    return temp(value.type, value.detail.name, value.detail.bounds)


def _copy(body: s.Body, known: dict[Value, Value], labels: dict[s.Label, s.Label]) -> s.Body:
    for statement in walk(body):
        known |= {result: _another(result) for result in results(statement)}
        if isinstance(statement, s.Block):
            labels[statement.label] = s.Label(tuple(known[value] for value in statement.label.values))
    values = ops.Rewriter(known)

    def rename(statement: s.Statement) -> s.Body:
        statement = with_operands(statement, values)
        if isinstance(statement, s.Block | s.Jump):
            statement.label = labels.get(statement.label, statement.label)
        elif isinstance(statement, s.Let | s.Load | s.Peek | s.Call) and statement.result:
            statement.result = known[statement.result]
        return [statement]

    return rewrite(body, rename)
