"""The loop nest that visits each element of an array."""

from collections.abc import Sequence
from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import rewrite

# An axis of a constant length below this is better written out than run in lanes.
SHORT = 8


def is_short(length: Value) -> bool:
    return length.op == "const" and length.constant < SHORT


def indices_for(shape: Sequence[Value]) -> tuple[Temp, ...]:
    ends = (length.constant if length.op == "const" else LENGTH_BOUNDS[1] for length in shape)
    return tuple(Temp(I64, "index", (0, max(end - 1, 0))) for end in ends)


def nest(shape: Sequence[Value], indices: Sequence[Temp], body: s.Body, site: s.Site | None, lanes: bool) -> s.Body:
    """With `lanes`, the last axis that is not short is a `foreach`."""
    for length, index in reversed(list(zip(shape, indices, strict=True))):
        kind: s.LoopKind = "foreach" if lanes and not is_short(length) else "range"
        lanes &= kind == "range"
        body = [s.For(index, ops.ZERO, length, body, kind=kind, site=site)]
    return body


def spread(loop: s.For, shape: Sequence[Value], indices: Sequence[Temp]) -> s.Body:
    """A nest that runs the loop's body for all the indices, and carries the same values. With no axes, it runs once."""
    if not shape:
        start, end = s.Label(loop.label.values), s.Label(loop.results)
        body = rewrite(
            loop.body,
            lambda each: [replace(each, label=end)] if isinstance(each, s.Jump) and each.label is loop.label else None,
        )
        return [s.Block(start, [s.Jump(start, loop.initial)], site=loop.site), s.Block(end, body, site=loop.site)]
    if len(shape) > 1:
        label, results = (
            s.Label(tuple(each.another() for each in loop.results)),
            tuple(each.another() for each in loop.results),
        )
        inner = spread(replace(loop, initial=label.values, results=results), shape[1:], indices[1:])
        loop = replace(loop, label=label, body=[*inner, s.Jump(label, results, site=loop.site)])
    return [replace(loop, index=indices[0], start=ops.ZERO, stop=shape[0])]


def left_plain(body: s.Body) -> s.Body:
    """Rare code, with loops that no pass will spend time or space on."""
    return rewrite(body, lambda each: [replace(each, final=True)] if isinstance(each, s.For) else None)
