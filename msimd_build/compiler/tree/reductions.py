"""What each kind of reduction means."""

import math
from collections.abc import Iterator, Mapping, Sequence

from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.statements import Body, Cell, Get, Peek, Reduce, Reduction, Spread, Statement
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import rewrite


def identity(op: str, type: Type) -> Value:
    if type.is_float:
        return const(type, {"add": -0.0, "mul": 1, "min": math.inf, "max": -math.inf}[op])
    return const(type, {"mul": 1, "and": -1, "min": type.highest, "max": type.lowest}.get(op, 0))


def is_ordered(reduction: Reduction) -> bool:
    """Whether its bits depend on the order of its updates, which must then be the documented one."""
    return reduction.op in ("add", "mul") and reduction.results[0].type.is_float and reduction.mode != "fast"


def combine(reduction: Reduction, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    if reduction.op != "best":
        return [ops.apply(reduction.op, a[0], b[0], mode=reduction.mode)]
    direction, last_wins = reduction.better[0] + "t", reduction.better[1] == "e"
    wins_tie = ops.and_(ops.eq(b[0], a[0]), ops.gt(b[1], a[1]) if last_wins else ops.lt(b[1], a[1]))
    wins = ops.or_(ops.compare(direction, b[0], a[0]), wins_tie)
    return [ops.select(wins, new, old) for old, new in zip(a, b, strict=True)]


def fresh_start(reduction: Reduction, so_far: Sequence[Value]) -> list[Value]:
    """What a lane or a thread starts from, such that combining its outcome with `so_far` is right."""
    return list(so_far) if reduction.op == "best" else [identity(reduction.op, so_far[0].type)]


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

    return rewrite(body, accumulate)


def with_initial(spread: Spread) -> Iterator[tuple[Reduction, tuple[Value, ...]]]:
    values = iter(spread.initial)
    for reduction in spread.reductions:
        yield reduction, tuple(next(values) for _ in reduction.results)
