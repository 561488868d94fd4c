"""Kernels that use Python's own features give what CPython gives, or raise what it raises."""

import functools
from pathlib import Path

import numpy as np
import pytest
from support.as_python import interpreted, kernel_names, outcome
from support.kernels import variant

SAMPLES = [Path(__file__).parent / "samples" / name for name in ("python.py", "lists.py", "recursion.py")]
ARRAYS = [[], [2], [3, -1], [1, 5, -2, 4, 4, 0, -7, 2.5], np.random.default_rng(0).integers(-9, 9, 41)]

compiled = functools.cache(variant)


@pytest.mark.parametrize(
    ("path", "name"), [pytest.param(path, name, id=name) for path in SAMPLES for name in kernel_names(path)]
)
def test_against_cpython(path, name):
    outcomes = []
    for x in (np.array(each, np.float64) for each in ARRAYS):
        for n in range(6):
            outcomes.append(outcome(interpreted(path)[name], x, n))
            assert outcome(getattr(compiled(path), name), x, n) == outcomes[-1], (x, n)
    assert not all(isinstance(each, type) for each in outcomes)
