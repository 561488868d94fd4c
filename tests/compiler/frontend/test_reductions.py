"""A reduction is known by what it computes, and gives the answer that `range` would."""

import math

import numpy as np
import pytest
from support.python import as_python

LENGTHS = (0, 1, 5, 16, 33, 130, 700, 2100)


def assert_as_python(k, sample, name, *arguments):
    expected = getattr(as_python(sample), name)(*arguments)
    assert repr(getattr(k, name)(*arguments)) == repr(tuple(np.asarray(each).item() for each in expected)), arguments


@pytest.mark.parametrize("length", LENGTHS)
def test_any_spelling_will_do(k, sample, length):
    rng = np.random.default_rng(length)
    x = rng.integers(-50, 50, length, np.int32)
    assert_as_python(k, sample, "spellings", x)
    assert_as_python(k, sample, "constant_terms", x)
    assert_as_python(k, sample, "wider_terms", np.append(x, np.int32(7)))
    assert_as_python(k, sample, "best_with_conditions", x, rng.normal(size=length))
    assert_as_python(k, sample, "best_in_a_nest", rng.integers(-3, 3, (length // 9, 37)).astype(np.float32))


@pytest.mark.parametrize("name", ["extremes", "extremes_of_some", "extremes_on_threads"])
def test_min_and_max_treat_nan_and_signed_zeros_as_python_does(k, sample, name):
    rng = np.random.default_rng(0)
    specials = np.float32([0.0, -0.0, 0.0, -0.0, math.nan, math.inf, -math.inf])
    for length in LENGTHS:
        for trial in range(24):
            x = rng.uniform(*[(-9, -1), (1, 9), (-9, 9)][trial % 3], length).astype(np.float32)
            places = rng.integers(0, length, rng.choice([1, 3, length])) if length else []
            x[places] = rng.choice(specials[: rng.choice([4, 5, 7])], len(places))
            assert_as_python(k, sample, name, x, rng.choice([*specials, np.float32(-5), np.float32(5)]))
