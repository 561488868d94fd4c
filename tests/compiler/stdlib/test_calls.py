"""A function that a kernel uses often is called, and gives the bits that it gives when it is written out."""

import numpy as np
from support.accuracy import assert_same_bits
from support.kernels import kernel_source, variants

from msimd_build.compiler.cost.general import MOST_INLINED_USES
from msimd_build.compiler.lowering import snapshots
from msimd_build.targets import parse_target

USES = MOST_INLINED_USES + 1
STEPS = "\n        ".join(f"v = math.sin(v + {step}) * x[i] if x[i] > {step - 4} else v" for step in range(USES))
SOURCE = f"""
import math

@kernel
def once(v: Array[f32], x: Array[f32], step: f32):
    for i in foreach(len(x)):
        v[i] = math.sin(v[i] + step) * x[i] if x[i] > step - 4 else v[i]

@kernel
def in_lanes(out: Array[f32], x: Array[f32]):
    for i in foreach(len(x)):
        v = x[i]
        {STEPS}
        out[i] = v

@kernel
def in_order(out: Array[f32], x: Array[f32]):
    for i in range(len(x)):
        v = x[i]
        {STEPS}
        out[i] = v
"""


def test_only_a_function_that_is_used_often_is_called():
    found = snapshots(kernel_source(SOURCE), parse_target("x86-64-v3"), None, None)
    assert {name: "call sin" in steps[-1].text for name, steps in found.items()} == {
        "once": False,
        "in_lanes": True,
        "in_order": True,
    }


def test_calls_give_the_same_bits():
    x = np.float32([*np.linspace(-9, 9, 97), 1e4, 1e30, np.inf, np.nan])  # the large ones take the rare paths
    for module in variants(SOURCE).values():
        wanted = x.copy()
        for step in range(USES):
            module.once(wanted, x, step)
        for kernel in (module.in_lanes, module.in_order):
            kernel(out := np.empty_like(x), x)
            assert_same_bits(out, wanted, (x,))
