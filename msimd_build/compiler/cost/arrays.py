"""When whole-array code is worth fusing or splitting. Weights are in instructions for each element."""

from msimd_build.compiler.cost.general import size
from msimd_build.compiler.ir.values import Value

# Storing an array and loading it again, with the allocation, costs about this much.
MOST_RECOMPUTED = 16

# An element that needs no load is computed again and again, rather than stored, if it weighs no more.
MOST_REPEATED = 4

# The copies of a map's body may weigh this much in all, wherever they run.
MOST_COPIED = 600

# What an inner loop counts as.
LOOP = 100

# An array is split into at most so many scalars.
MOST_SCALARS = 16


def weight(value: Value) -> int:
    return 8 if value.op in ("div", "sqrt") else size(value)
