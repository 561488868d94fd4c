"""A `foreach` gives the answer that `range` would, and float reductions keep to their documented order."""

import functools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.kernels import kernel_source
from support.levels import LEVELS

from msimd_build.build.toolchain import triple_for
from msimd_build.compiler.llvm.driver import explain

LENGTHS = [0, 1, 7, 33, 64, 65, 257, 1003]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("length", LENGTHS)
def test_integer_reductions(k, rng, length):
    x = rng.integers(-900, 900, length)
    some = x[x % 3 == 0]
    expected = [x.sum(), (x | 1).prod(), np.bitwise_xor.reduce(x), x.min(initial=999), -some.sum()]
    expected += [np.bitwise_or.reduce(some), np.bitwise_and.reduce(some), some.max(initial=-999)]
    assert list(k.integer_reductions(x.astype("int32"))) == expected


def in_documented_order(combine, identity, partials, initial):
    slots = np.full(256 // partials.itemsize, identity, partials.dtype)
    for iteration, partial in enumerate(partials):
        slots[iteration % len(slots)] = combine(slots[iteration % len(slots)], partial)
    while len(slots) > 1:
        slots = combine(*np.split(slots, 2))
    return combine(slots[0], partials.dtype.type(initial))


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_float_sum_has_one_order_at_any_alignment(k, rng, dtype, length):
    x = (rng.normal(size=length) * 10 ** rng.uniform(-3, 3, length)).astype(dtype)
    expected = in_documented_order(operator.add, -0.0, np.where(x > 0, x - 0.125, x), 0.3)
    for offset in range(17):
        assert k.ordered_sum(np.concatenate([np.zeros(offset, dtype), x])[offset:], 0.3) == expected


def test_a_float_product_has_the_same_order(k, rng):
    x = rng.uniform(0.9, 1.1, 1003).astype("float32")
    assert k.ordered_product(x) == in_documented_order(operator.mul, 1, x, 3)


@pytest.mark.parametrize("length", [0, 1, 256, 257, 100_003])
def test_a_parallel_sum_adds_chunks_in_order(k, rng, length):
    x, size = rng.normal(size=length).astype("float32"), max(math.ceil(length / 256), 1)
    chunks = [x[start : start + size].cumsum()[-1] for start in range(0, length, size)]
    assert k.threaded_sum(x, 0.3) == functools.reduce(operator.add, chunks, np.float32(0.3))


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_the_first_best_wins_unless_ties_replace_it(k, rng, length):
    x = np.append(rng.integers(0, 20, length), math.nan).astype("float32")
    assert k.best(x) == (np.nanargmin(x), length - np.nanargmax(x[::-1]))
    assert k.best(x[-1:]) == (-1, -1)


def test_loops_inside_a_foreach_run_as_ranges(k, rng):
    a, out = rng.random((37, 70), np.float32), np.empty(37, np.float32)
    k.nested(a, out)
    assert_array_equal(out, functools.reduce(lambda total, column: total / 2 + column, a.T, a.cumsum(1)[:, -1]))


def test_an_outer_name_whose_value_is_not_needed_may_be_used_again(k):
    assert k.names_used_again(np.full(50, 4, "int32"), 2) == 1 + 300 + 1000 + 300


def test_a_dependence_at_a_run_time_distance(k):
    for delay in [-130, -3, -1, 0, 1, 2, 7, 8, 15, 16, 31, 63, 64, 127, 128, 130]:
        a, expected = np.arange(800, dtype="int32") ** 2, [n * n for n in range(800)]
        k.echo(a, delay, 130, 650)
        for i in range(130, 650):
            expected[i] = expected[i - delay] + 1
        assert a.tolist() == expected


def test_reading_ahead_is_no_dependence(k):
    a = np.arange(300, dtype="int32")
    k.shift_down(a)
    assert a.tolist() == [*range(1, 300), 299]


def test_colliding_stores_and_updates_happen_in_order(k, rng):
    keys, values = rng.integers(0, 5, 1003, np.uint8), rng.normal(size=1003).astype("float32")
    last, sums = np.zeros(5, "int32"), np.zeros(5, "float32")
    k.collide(keys, values, last, sums)
    assert last.tolist() == [np.flatnonzero(keys == key)[-1] for key in range(5)]
    assert sums.tolist() == [values[keys == key].cumsum()[-1] for key in range(5)]


def test_other_uses_of_a_scattered_array_run_lane_by_lane(k, rng):
    keys, order = rng.integers(0, 5, 300, np.uint8), np.empty(300, "int32")
    k.counting_sort(keys, np.searchsorted(np.sort(keys), range(5)).astype("int32"), order)
    assert_array_equal(order, np.argsort(keys, kind="stable"))
    links = np.arange(-1, 300, dtype="int32").clip(0)
    k.follow(links)
    assert not links.any()


@pytest.mark.parametrize("target", LEVELS, ids=str)
def test_a_foreach_is_in_lanes_on_every_target_with_linear_indices_checked_before_it(target):
    text = """
        @kernel
        def f(x: Array2D[f32], row: int, shift: int, out: Array[f32]) -> None:
            for i in foreach(len(out)):
                out[i] = x[row, i + shift] if x[row, 2 * i] > 0 else 0
    """
    (loop,) = explain(kernel_source(text), target, triple_for(target.arch, "linux")).loops
    assert loop.width >= 4
    assert not loop.remaining_checks
