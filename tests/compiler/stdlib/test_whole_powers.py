"""A literal whole exponent is multiplied out, and keeps the bound and the special values of pow."""

from fractions import Fraction

import numpy as np
import pytest
from support.accuracy import assert_same_bits
from support.kernels import variants
from support.levels import RUNNABLE

pytestmark = pytest.mark.rig

EXPONENTS = (-16, -3, -2, 4, 7, 15)
BRANCHES = "".join(f"if n == {n}:\n        out[:] = x ** {n}\n    " for n in EXPONENTS)
SOURCE = f"""
from typing import TypeVar

T = TypeVar("T", f32, f64)

@kernel
def powers(x: Array[T], n: int):
    out = empty_like(x)
    {BRANCHES}return out
"""


@pytest.fixture(scope="module")
def modules():
    return list(variants(SOURCE, dict.fromkeys([RUNNABLE[0], RUNNABLE[-1]])).values())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_against_exact_fractions(modules, dtype):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    scales = [*random.integers(-6, 6, 200), *random.integers(-70, 70, 200)]
    x = np.array([0, -0.0, np.inf, -np.inf, np.nan, *np.ldexp(random.uniform(-1, 1, 400), scales)], dtype)
    for n in EXPONENTS:
        found, *others = (module.powers(x, n) for module in modules)
        for other in others:
            assert_same_bits(other, found, (x,))
        with np.errstate(all="ignore"):
            assert_same_bits(found[:5], x[:5] ** n, (x[:5],))
        for base, result in zip(x[5:].tolist(), found[5:], strict=True):
            exact = Fraction(base) ** n
            if abs(exact) > float(limits.max):
                assert result == (np.inf if exact > 0 else -np.inf)
            else:
                assert abs(Fraction(float(result)) - exact) <= 1.6 * Fraction(float(np.spacing(abs(result)))), (base, n)
