"""The `math` functions keep their bounds over the whole domain, and give the same bits everywhere."""

import functools
import itertools
import math

import numpy as np
import pytest
from support import accuracy
from support.accuracy import DTYPES, FUNCTIONS, assert_same_bits, bound, calls, kernel_text, run, worst_error
from support.arm import on_arm
from support.kernels import kernel_source, variant
from support.levels import RUNNABLE

WITH_FAST_FORMS = ("exp", "exp2", "log", "sin", "cos")

every_function = pytest.mark.parametrize("name", FUNCTIONS)
both_types = pytest.mark.parametrize("dtype", DTYPES)


@functools.cache
def arguments(name, dtype):
    # Shuffled, so that rare cases share vectors with ordinary ones.
    return tuple(np.random.default_rng(0).permutation(np.array(accuracy.arguments(name, dtype, 40_000)), axis=1))


@pytest.fixture(scope="module")
def scalar():
    return variant(kernel_text(calls(), loop="range"), RUNNABLE[0])


@pytest.fixture(scope="module")
def vectors():
    """Every level, the second of them at a width of two."""
    text = kernel_text(calls())
    return [variant(text, level, 2 if rank == 1 else None) for rank, level in enumerate(RUNNABLE)]


@pytest.fixture(scope="module")
def fast():
    """The best level, and the lowest for the functions that fastmath does more to than fuse multiply-adds."""
    lowest = variant(kernel_text(calls(WITH_FAST_FORMS), "fastmath=True"), RUNNABLE[0])
    return [variant(kernel_text(calls(), "fastmath=True")), lowest]


@every_function
@both_types
def test_error_is_within_the_bound(scalar, name, dtype):
    given = arguments(name, dtype)
    error, where = worst_error(name, run(scalar, name, given), given)
    assert error <= bound(name), where


@pytest.mark.rig
@every_function
@both_types
def test_every_variant_and_width_has_the_bits_of_scalar_code(scalar, vectors, name, dtype):
    given = arguments(name, dtype)
    for module in vectors:
        assert_same_bits(run(module, name, given), run(scalar, name, given), given)


@pytest.mark.rig
def test_arm_has_the_same_bits(scalar):
    with on_arm(kernel_source(kernel_text(calls()))) as module:
        for name, dtype in itertools.product(FUNCTIONS, DTYPES):
            given = tuple(map(np.ascontiguousarray, arguments(name, dtype)))
            assert_same_bits(run(module, name, given), run(scalar, name, given), given)


@every_function
@both_types
def test_fast_error_is_within_the_bound(fast, name, dtype):
    given = arguments(name, dtype)
    for module in fast if name in WITH_FAST_FORMS else fast[:1]:
        error, where = worst_error(name, run(module, name, given), given, fastmath=True)
        assert error <= bound(name, fastmath=True), where


WHOLE = np.arange(-100.0, 101)
EXACT_CASES = [
    ("exp", [0], [1]),
    ("exp2", WHOLE, 2**WHOLE),
    ("log", [1], [0]),
    ("log2", 2**WHOLE, WHOLE),
    ("log10", [10**n for n in range(11)], range(11)),
    ("sin", [math.pi / 2, 1e-30], [1, 1e-30]),
    ("cos", [0, math.pi], [1, -1]),
    ("acos", [1, 0, -1], [0, math.pi / 2, math.pi]),
    ("cosh", [0], [1]),
    ("tanh", [20, -math.inf], [1, -1]),
    ("erf", [6, -math.inf], [1, -1]),
    ("cbrt", WHOLE**3, WHOLE),
    ("erfc", [0, -6, 30], [1, 2, 0]),
    ("acosh", [1], [0]),
    ("gamma", range(1, 24), [float(math.factorial(n)) for n in range(23)]),
    ("lgamma", [1, 2], [0, 0]),
]


@pytest.mark.parametrize(("name", "x", "wanted"), EXACT_CASES, ids=[case[0] for case in EXACT_CASES])
@both_types
def test_familiar_values_are_exact(scalar, name, x, wanted, dtype):
    given = (np.array(x, dtype),)
    assert_same_bits(run(scalar, name, given), np.array(wanted, dtype), given)


@both_types
def test_small_whole_powers_are_exact(scalar, dtype):
    cases = [(x, y, x**y) for x in range(-12, 13) for y in range(7)] + [(2, y, 2.0**y) for y in range(-120, 121)]
    x, y, wanted = np.array(cases, dtype).T.copy()
    assert_same_bits(run(scalar, "pow", (x, y)), wanted, (x, y))


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
@both_types
def test_bounded_functions_never_pass_one(scalar, name, dtype):
    assert not (np.abs(run(scalar, name, arguments(name, dtype))) > 1).any()
