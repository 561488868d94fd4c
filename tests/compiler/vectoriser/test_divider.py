"""Ways round the divider: exact ones by default, and estimates under fastmath."""

import contextlib

import numpy as np
import pytest
from support.loops import V3, V4, assert_as_range, built, mnemonics, numbers

from msimd_build.compiler.ir.types import F32
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.tuning.shortcuts import rounded_root

SOURCE = """
@kernel
def roots(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        out[i] = math.sqrt(x[i])

@kernel
def remainders(x: Array[i64], y: Array[i64], out: Array[i64]) -> None:
    for i in foreach(len(x)):
        out[i] = x[i] % y[i] + x[i] // 1000003

@kernel(fastmath=True)
def inverse_cubes(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        out[i] = 2 / (x[i] * math.sqrt(x[i]))

@kernel(fastmath=True)
def sigmoid(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        out[i] = 1 / (1 + math.exp(-x[i]))

@kernel(fastmath=True)
def checked_count(x: Array[f32], y: Array[f32]) -> i32:
    count = i32(0)
    for i in foreach(len(x)):
        assert abs(x[i] / y[i] - 0.75) != 0.25 - 2**-24
        count += 1
    return count
"""
FROM_ONE_TO_FOUR = 0x3F800000, 0x40800000  # any other f32 is one of these times a power of 4


def evaluate(value, known):
    """In f32. Near a midpoint an f64 would round an fma twice, so the sum is rounded to odd."""
    if value not in known:
        args = [evaluate(arg, known).astype("f8") for arg in value.args]
        if value.op == "fma":
            product = args[0] * args[1]
            exact = product + args[2]
            lost = (product - (exact - (exact - product))) + (args[2] - (exact - product))
            is_even = exact.view("u8") & 1 == 0
            exact = np.where((lost != 0) & is_even, np.nextafter(exact, np.copysign(np.inf, lost)), exact)
        else:
            exact = {"const": lambda: np.array(value.detail), "neg": np.negative, "mul": np.multiply}[value.op](*args)
        known[value] = exact.astype("f4")
    return known[value]


def test_the_root_is_rounded_correctly_from_every_estimate_that_a_cpu_may_give():
    """The steps are good to 2**-44, so only the roots that lie near a midpoint can go wrong."""
    x = np.arange(*FROM_ONE_TO_FOUR, dtype="u4").view("f4")
    x = x[abs(abs(np.sqrt(x, dtype="f8") - np.sqrt(x)) - 2.0**-24) < 2.0**-39, None]
    estimates = ((1 / np.sqrt(x)).view("i4") + np.arange(-1025, 1026, dtype="i4")).view("f4")
    operands = Temp(F32), Temp(F32)
    roots = evaluate(rounded_root(*operands), dict(zip(operands, (x, estimates), strict=True)))
    is_allowed = abs(estimates * np.sqrt(x, dtype="f8") - 1) <= 2.0**-14
    assert len(x) > 100
    assert np.all((roots == np.sqrt(x)) | ~is_allowed)


def test_roots_on_this_cpu():
    special = [0, -0.0, 1e-45, 1e-38, 1e-20, 3e38, np.inf, np.nan, -1]
    x = np.concatenate([np.arange(*FROM_ONE_TO_FOUR, 5, dtype="u4").view("f4"), np.repeat(special, 70, 0)], dtype="f4")
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(x)
    for module in built(SOURCE).values():
        module.roots(x, out := np.empty_like(x))
        assert np.array_equal(out, expected, equal_nan=True)


@pytest.mark.parametrize("bits", [8, 31, 32, 52, 53, 63])
def test_long_division_on_both_sides_of_what_a_float_holds(bits):
    def arguments(random, n):
        x = numbers(random, "u8", n) >> 64 - bits
        y = np.maximum(x >> random.integers(0, bits, n, "u8"), 1)
        return (x - x % y * (x & 1) - (x & 2 > 0)).astype("i8"), y.astype("i8"), np.zeros(n, "i8")

    assert_as_range(SOURCE, "remainders", arguments)


def test_estimates_are_refined_and_keep_the_ends():
    x = np.concatenate([np.geomspace(1e-20, 1e20, 5000), [0, np.inf] * 60], dtype="f4")
    with np.errstate(divide="ignore"):
        expected = 2 * x.astype("f8") ** -1.5
    for module in built(SOURCE).values():
        module.inverse_cubes(x, out := np.empty_like(x))
        np.testing.assert_allclose(out, expected, rtol=2e-6)


@pytest.mark.parametrize(
    ("kernel", "target", "used", "unused"),
    [
        ("roots", V4, {"vrsqrt14ps", "vsqrtps"}, set()),
        ("remainders", V4, {"vdivpd"}, {"divq", "mulq"}),
        ("inverse_cubes", V3, {"vrsqrtps"}, {"vsqrtps", "vdivps"}),
        ("sigmoid", V4, {"vdivps"}, {"vrcp14ps"}),
    ],
)
def test_instructions(kernel, target, used, unused):
    found = set(mnemonics(SOURCE, kernel, target))
    assert (used - found, unused & found) == (set(), set())


def test_a_check_that_only_an_estimate_fails_loses_no_sum():
    x = np.random.default_rng(0).uniform(1, 2, 4096).astype("f4")
    for name, module in built(SOURCE).items():
        counts = []
        with contextlib.suppress(AssertionError):  # the estimate of x / x may be just under 1
            counts.append(module.checked_count(x, x * np.repeat(np.float32([4, 1]), 2048)))
        assert counts in ([], [4096]), name
