"""A signalling NaN compares as any other NaN does, and does no harm to other lanes."""

import itertools
import math

import numpy as np
import pytest
from support.accuracy import DTYPES, assert_same_bits, kernel_text, run
from support.arm import on_arm
from support.kernels import kernel_source, variant

EXPRESSIONS = {
    "either": "1 if a > c or b > c else 0",
    "neither": "1 if not a <= 1 and not b <= 1 else 0",
    "at_least": "a if a > 1 else 1",
    "at_most": "abs(a) if abs(a) < 1 else 1",
}


@pytest.fixture(params=["here", pytest.param("arm", marks=pytest.mark.rig)])
def module(request, loop):
    text = kernel_text(EXPRESSIONS, loop=loop)
    if request.param == "here":
        yield variant(text)
    else:
        with on_arm(kernel_source(text)) as module:
            yield module


@pytest.mark.parametrize("loop", ["foreach", "range"])
def test_comparisons_agree_with_python(module):
    for dtype, (name, expression) in itertools.product(DTYPES, EXPRESSIONS.items()):
        values = np.array([math.inf, 0, 0.5, 2, math.nan], dtype)
        values.view(f"u{values.itemsize}")[0] += 1
        given = tuple(values[each] for each in np.indices([len(values)] * 3).reshape(3, -1))
        with np.errstate(invalid="ignore"):
            wanted = np.array(
                [eval(expression, {"a": a, "b": b, "c": c}) for a, b, c in zip(*given, strict=True)], dtype
            )
        assert_same_bits(run(module, name, given), wanted, given)
