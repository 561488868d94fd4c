"""Speculates that an array such as `points[i, 0]`, `points[i, 1]`, `points[i, 2]` has nothing else in its rows."""

from collections import defaultdict
from dataclasses import replace

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.cost.targets import INTERLEAVED
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import defined_in, rewrite_values


def assume_packed_rows(loop: s.For) -> tuple[s.For, Value]:
    """The loop with constant strides, which makes its gathers interleaved, and the condition for using it."""
    local = defined_in([loop])
    columns: dict[Value, set[int | None]] = defaultdict(set)
    for touch in touches(loop.body):
        access = touch.access
        if len(access.indices) > 1 and loop.index in access.indices[-2].temps:
            stride = access.strides[-2]
            if stride.op == "temp" and stride not in local:
                columns[stride].add(access.indices[-1].constant)
    strides = {
        stride: const(stride.type, len(used))
        for stride, used in columns.items()
        if len(used) in INTERLEAVED and used == set(range(len(used)))
    }
    packed = replace(loop, body=rewrite_values(loop.body, ops.Rewriter(strides))) if strides else loop
    return packed, ops.all_of(ops.eq(stride, size) for stride, size in strides.items())
