"""Guesses at how long code will take to run, and to compile."""

from collections import Counter

from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import F64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, bodies, defined_in, functions_in, nested, operands


def is_huge(function: s.Function) -> bool:
    """Whether the code of some loop, or that outside all loops, has too many accesses and branches for LLVM."""
    counts = Counter(
        next((outer for outer in reversed(around) if isinstance(outer, LOOPS)), each)
        for each in functions_in(function)
        for statement, around in nested(each.body)
        if isinstance(statement, s.Load | s.Store | s.Check | s.If | s.Jump)
    )
    return max(counts.values(), default=0) > cost.MOST_TO_OPTIMISE


def nanoseconds(body: s.Body, unknown_trips: float) -> Value:
    """An f64, in terms of what is in scope before the body. A loop whose length is not takes `unknown_trips`."""
    return ops.mul(operations(body, unknown_trips, cost.TYPICAL_LANES), cost.NANOSECONDS_AN_OPERATION)


def operations(body: s.Body, unknown_trips: float = cost.TYPICAL_TRIPS, lanes: int = 1) -> Value:
    """Likewise, with so many `lanes` in the loops that have them."""
    return _operations(body, defined_in(body), const(F64, unknown_trips), lanes, set())


def _operations(body: s.Body, local: frozenset[Temp], unknown: Value, lanes: int, seen: set[Value]) -> Value:
    fixed, total = 0.0, []
    for statement in body:
        new = list(subvalues(operands(statement), seen.__contains__))
        seen.update(new)
        fixed += 1 + sum(map(cost.size, new))
        for inner in bodies(statement):
            inner_cost = _operations(inner, local, unknown, lanes, seen)
            if inner is getattr(statement, "body", None) and not isinstance(statement, s.Block):
                inner_cost = ops.mul(_trips(statement, local, unknown, lanes), inner_cost)
            if inner_cost.op == "const":
                fixed += inner_cost.constant
            else:
                total.append(inner_cost)
        if isinstance(statement, s.CallExtern):
            total.append(unknown)
        elif isinstance(statement, s.Allocate):
            is_known = local.isdisjoint(statement.bytes.temps)
            total.append(ops.mul(ops.convert(statement.bytes, F64), 0.1) if is_known else unknown)
    return ops.balanced(ops.add, [*total, const(F64, fixed)])


def _trips(loop: s.Statement, local: frozenset[Temp], unknown: Value, lanes: int) -> Value:
    if not isinstance(loop, s.For):
        return unknown
    if local.isdisjoint(loop.start.temps | loop.stop.temps):
        trips = ops.convert(ops.maximum(ops.sub(loop.stop, loop.start), 0), F64)
    elif (most := range_of(loop.stop)[1] - range_of(loop.start)[0]) < unknown.constant:
        trips = const(F64, max(most, 0))
    else:
        return unknown
    return ops.mul(trips, 1 / lanes) if loop.is_in_lanes else trips
