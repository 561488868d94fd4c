"""What each kind of reduction means.

op                   keeps
add mul and or xor   the total
min max              the first of the least, or greatest. A NaN counts only as the initial value.
last min, last max   what `v = max(x, v)` makes of floats: the last of the greatest since the last NaN, which replaces
                     all before it; and whether there was a NaN
best                 a key, the iteration that gave it (or -1), then any number of values that go with it
previous             the latest value. Only a `Scan` uses it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.statements import Body, Cell, For, Get, Peek, Reduce, Reduction, Statement
from msimd_build.compiler.ir.types import BOOL, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import rewrite

Item = TypeVar("Item")

# The slots of a float sum, whatever the target: four registers of the widest.
RING_BYTES = 256


def identity(op: str, type: Type) -> Value:
    if type.is_float:
        return const(type, {"add": -0.0, "mul": 1, "min": math.inf, "max": -math.inf}.get(op, math.nan))
    return const(type, {"mul": 1, "and": -1, "min": type.highest, "max": type.lowest}.get(op, 0))


def identities(reduction: Reduction) -> list[Value]:
    return [identity(reduction.op, type) for type in reduction.types]


def is_rounded(reduction: Reduction) -> bool:
    """Whether it is a float sum or product, whose updates must be made in the documented order."""
    return reduction.op in ("add", "mul") and reduction.type.is_float and reduction.mode != "fast"


def ring_size(reduction: Reduction) -> int:
    return RING_BYTES // reduction.type.bytes


def is_extreme_float(reduction: Reduction) -> bool:
    """Whether it is a float `min` or `max`, in which the order of zeros and NaNs counts."""
    return reduction.op.endswith(("min", "max")) and reduction.type.is_float and reduction.mode != "fast"


def combine(reduction: Reduction, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    """`a` comes from earlier iterations than `b`, except for "best", which knows its iterations."""
    if reduction.op == "best":
        direction, last_wins = reduction.better[0] + "t", reduction.better[1] == "e"
        wins_tie = ops.and_(ops.eq(b[0], a[0]), ops.gt(b[1], a[1]) if last_wins else ops.lt(b[1], a[1]))
        wins = ops.or_(ops.compare(direction, b[0], a[0]), wins_tie)
        return [ops.select(wins, new, old) for old, new in zip(a, b, strict=True)]
    if reduction.op.startswith("last "):
        is_empty = ops.ne(b[0], b[0])
        extreme = ops.select(is_empty, a[0], ops.apply(reduction.op.removeprefix("last "), b[0], a[0]))
        return [ops.select(b[1], b[0], extreme), ops.or_(a[1], b[1])]
    return [ops.apply(reduction.op, a[0], b[0], mode=reduction.mode)]


def as_update(reduction: Reduction, term: Value) -> tuple[Value, ...]:
    """What to give a `Reduce` for one term of any op but "best"."""
    return (term, ops.ne(term, term)) if reduction.types[1:] == (BOOL,) else (term,)


def fresh_start(reduction: Reduction, so_far: Sequence[Value]) -> list[Value]:
    """What a lane or a thread starts from, such that combining its outcome with `so_far` is right."""
    return list(so_far) if reduction.op == "best" else identities(reduction)


def accumulated(body: Body, cells: Mapping[Reduction, Sequence[Cell]]) -> Body:
    """The body as scalar code, with these reductions updating their cells in order."""
    out = Builder()

    def accumulate(statement: Statement) -> Body | None:
        match statement:
            case Peek(result, reduction) if reduction in cells:
                return [Get(result, cells[reduction][0])]
            case Reduce(reduction, values) if reduction in cells:
                held = cells[reduction]
                with out.collect() as update:
                    out.set_all(
                        held, values if reduction.op == "best" else combine(reduction, out.get_all(held), values)
                    )
                return update
        return None

    return rewrite(body, accumulate) if cells else body


def by_reduction(loop: For, items: Sequence[Item]) -> Iterator[tuple[Reduction, tuple[Item, ...]]]:
    """Deals out the loop's initial values, or its results."""
    remaining = iter(items)
    for reduction in loop.reductions:
        yield reduction, tuple(islice(remaining, len(reduction.types)))


def results_from(loop: For, cells: Mapping[Reduction, Sequence[Cell]]) -> Body:
    """Defines the loop's results, for code that takes its place."""
    held = [cell for reduction in loop.reductions for cell in cells[reduction]]
    return [Get(result, cell) for result, cell in zip(loop.results, held, strict=True)]
