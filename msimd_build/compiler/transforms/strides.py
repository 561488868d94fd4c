"""Lets a kernel work on strided arguments in place, and ask for dense copies where those would pay.

Up to here, every last stride is 1. From here, loops guess that it is, and leave other arrays to scalar code. A kernel
that does little for each element loses less by that than by a copy. One that does more hardly notices the copy.
"""

from dataclasses import replace
from functools import reduce

from msimd_build.compiler.analyses.layouts import all_hold, strided_arguments
from msimd_build.compiler.analyses.work import operations
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import F64, I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import LOOPS, contains, with_values


def read_strides(function: s.Function) -> s.Function:
    arrays = {pointer: access for pointer, access in strided_arguments(function).items() if access}
    strides: dict[Value, Temp] = {pointer: Temp(I64, f"{pointer.name}.stride") for pointer in arrays}

    def with_stride(value: Value) -> Value | None:
        if value.op != "element" or value.args[0] not in strides:
            return None
        access = Access.of(value)
        return access._replace(strides=(*access.strides[:-1], strides[access.pointer])).address()

    if not arrays:
        return function
    body = with_values(function, ops.Rewriter(rule=with_stride)).body
    if contains(body, *LOOPS):
        sizes = [
            ops.select(ops.eq(strides[pointer], 1), ops.ZERO, reduce(ops.mul, access.extents))
            for pointer, access in arrays.items()
        ]
        copying = ops.mul(ops.convert(reduce(ops.add, sizes), F64), cost.OPERATIONS_TO_COPY)
        pays = ops.and_(ops.gt(copying, 0), ops.gt(operations(function.body), copying))
        are_dense = all_hold((stride, ops.ONE) for stride in strides.values())
        body = [s.If(ops.not_(are_dense), [s.If(pays, [s.RequestCopies()])], unlikely=True), *body]
    owners = tuple((function.parameters.index(pointer), len(access.strides)) for pointer, access in arrays.items())
    return replace(function, parameters=(*function.parameters, *strides.values()), body=body, last_strides=owners)
