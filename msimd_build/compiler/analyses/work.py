"""A guess, made at run time, at how long code will take."""

from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import F64
from msimd_build.compiler.tree.values import Temp, Value, subvalues
from msimd_build.compiler.tree.walk import bodies, defined_in, operands

_NANOSECONDS_AN_OPERATION = 0.25
_LANES = 8


def nanoseconds(body: s.Body, unknown_trips: float) -> Value:
    """An f64, in terms of what is in scope before the body. A loop whose length is not takes `unknown_trips`."""
    return ops.mul(_operations(body, defined_in(body), const(F64, unknown_trips), set()), _NANOSECONDS_AN_OPERATION)


def _operations(body: s.Body, local: frozenset[Temp], unknown: Value, seen: set[Value]) -> Value:
    fixed, total = 0.0, []
    for statement in body:
        new = list(subvalues(operands(statement), seen.__contains__))
        seen.update(new)
        fixed += 1 + sum(value.op not in ("const", "temp", "element") for value in new)
        for inner in bodies(statement):
            cost = _operations(inner, local, unknown, seen)
            if inner is getattr(statement, "body", None) and not isinstance(statement, s.Block):
                cost = ops.mul(_trips(statement, local, unknown), cost)
            if cost.op == "const":
                fixed += cost.detail
            else:
                total.append(cost)
        if isinstance(statement, s.Call):
            total.append(unknown)
        elif isinstance(statement, s.Allocate):
            is_known = local.isdisjoint(statement.bytes.temps)
            total.append(ops.mul(ops.convert(statement.bytes, F64), 0.1) if is_known else unknown)
    return ops.balanced(ops.add, [*total, const(F64, fixed)])


def _trips(loop: s.Statement, local: frozenset[Temp], unknown: Value) -> Value:
    if not isinstance(loop, s.For | s.Spread):
        return unknown
    start, stop = (loop.start, loop.stop) if isinstance(loop, s.For) else (ops.ZERO, loop.count)
    if not local.isdisjoint(start.temps | stop.temps):
        return unknown
    trips = ops.convert(ops.maximum(ops.sub(stop, start), 0), F64)
    return ops.mul(trips, 1 / _LANES) if isinstance(loop, s.Spread) and loop.kind != "parallel" else trips
