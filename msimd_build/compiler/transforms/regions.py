"""Fits a region's loop to the two habits of GPU code: a group laid out as a tile, and work for only its first items."""

from collections import Counter
from dataclasses import replace

from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import all_operands, contains, defined_in, rewrite, rewrite_values


def shape_regions(function: s.Function) -> s.Function:
    def shape(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.For) or statement.kind != "region":
            return None
        region = _trimmed(statement)
        return _alone(region) or _by_rows(region) or [region]

    return replace(function, body=rewrite(function.body, shape))


def _by_rows(region: s.For) -> s.Body | None:
    """With a loop for each row, `t // 16` is uniform and `t % 16` is linear, so tiles are not gathered."""
    addresses = [value for value in subvalues(all_operands(region.body)) if value.op == "element"]
    lengths = Counter(_row_length(value, region.index) for value in subvalues(addresses))
    length = max((each for each in lengths if each >= cost.SHORTEST_ROW), key=lengths.__getitem__, default=0)
    # A stated width and a reduction's order both tie each work-item to its lane.
    if not length or region.width or region.reductions:
        return None
    out = Builder()
    out.site = region.site
    row = Temp(I64, "row", (0, range_of(region.index)[1] // length))
    column = Temp(I64, region.index.name, (0, length - 1))
    first = ops.mul(row, length)
    known: dict[Value, Value] = {region.index: ops.add(first, column)}
    for value in subvalues(all_operands(region.body)):
        if _row_length(value, region.index) == length:
            known[value] = row if value.op in ("quot", "shr") else column
    is_whole = region.count.op == "const" and region.count.constant % length == 0
    count = const(I64, length) if is_whole else ops.minimum(ops.sub(region.count, first), length)
    rows = ops.add(ops.quot(region.count, length), ops.convert(ops.gt(ops.apply("rem", region.count, length), 0), I64))
    with out.count(ops.ZERO, rows, row, final=True):
        out.emit(replace(region, index=column, stop=count, body=rewrite_values(region.body, ops.Rewriter(known))))
    return out.body


def _row_length(value: Value, index: Value) -> int:
    """n, if the value is `index // n` or `index % n`. Otherwise 0."""
    if len(value.args) != 2 or value.args[0] is not index or value.args[1].op != "const":
        return 0
    number: int = value.args[1].constant
    match value.op:
        case "quot" | "rem":
            return number
        case "shr" if 0 <= number < 62:
            return 1 << number
        case "and" if 0 < number < 2**62 and number & (number + 1) == 0:
            return number + 1
    return 0


def _trimmed(region: s.For) -> s.For:
    """If all the work is under `t < n`, the loop can stop at n."""
    match _guarded(region):
        case s.If(Value("lt", (region.index, bound)), work) if _is_invariant(bound, region):
            return replace(region, stop=ops.maximum(ops.minimum(region.count, bound), 0), body=work)
    return region


def _alone(region: s.For) -> s.Body | None:
    """If all the work is under `t == n`, it needs no loop."""
    match _guarded(region):
        case s.If(Value("eq", (region.index, chosen) | (chosen, region.index)), work) if _is_invariant(chosen, region):
            if not region.reductions and not contains(work, s.LaneOperation):
                return [s.If(ops.inside(chosen, region.count), [s.Let(region.index, chosen), *work], site=region.site)]
    return None


def _guarded(region: s.For) -> s.If | None:
    match [each for each in region.body if not isinstance(each, s.Pin)]:
        case [s.If(otherwise=[]) as branch]:
            return branch
    return None


def _is_invariant(value: Value, region: s.For) -> bool:
    return value.temps.isdisjoint(defined_in([region]))
