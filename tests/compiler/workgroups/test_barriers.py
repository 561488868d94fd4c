"""Work-groups of any size, with barriers wherever all the work-items reach them."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.kernels import variants
from support.levels import RUNNABLE

SIZES = (1, 2, 3, 7, 8, 16, 33, 64, 100, 129, 257)


@pytest.fixture(scope="module", params=RUNNABLE, ids=lambda level: level.name)
def module(request):
    return variants(Path(__file__).with_name("samples") / "barriers.py", [request.param])[request.param.name]


def inputs():
    return [np.random.default_rng(size).integers(-500, 500, size, dtype=np.int32) for size in SIZES]


def after(kernel, x, *arguments):
    kernel(x := x.copy(), *arguments)
    return x


def test_a_size_known_at_run_time(module):
    for x in inputs():
        assert_array_equal(after(module.reverse, x), x[::-1])


def test_a_size_known_at_build_time(module):
    x = np.arange(37, dtype=np.int32)
    assert_array_equal(after(module.reverse_37, x), x[::-1])


def test_a_group_may_be_empty(module):
    assert [module.idle(size) for size in (-5, 0, 5)] == [0, 0, 5]


def test_an_index_is_still_checked(module):
    with pytest.raises(IndexError, match="36"):
        module.reverse_37(np.zeros(36, np.int32))


def test_barriers_in_branches_and_helpers(module):
    for x in inputs():
        assert_array_equal(after(module.branches, x, 0), np.roll(x, -1).clip(0))
        assert_array_equal(after(module.branches, x, 1), np.roll(x, -2))
        assert_array_equal(after(module.branches, x, 2), np.roll(np.roll(x, -1) + x, -1).clip(0))


@pytest.mark.parametrize("rounds", [0, 3, 9])
def test_barriers_in_loops_with_break_and_continue(module, rounds):
    for x in inputs():
        wanted = x
        for turn in [turn for turn in (0, 2, 3, 4) if turn < rounds]:
            wanted = np.roll(wanted, -turn)
            wanted = wanted + turn * (wanted % 2)
        assert_array_equal(after(module.loops, x, rounds), wanted)


def test_local_memory_may_decide_a_loop(module):
    for x in inputs():
        wanted = np.maximum.accumulate(x)
        changes = sum(len(set(np.maximum.accumulate(x[: t + 1][::-1]))) - 1 for t in range(len(x)))
        assert module.spread_largest(x) == changes
        assert_array_equal(x, wanted)


def test_private_variables_live_across_barriers(module):
    for x in inputs():
        wanted = np.where(x % 2, x / 2, x.astype(np.uint8)) + x % 5 + x[0]
        module.privates(x, out := np.empty(len(x)))
        assert_array_equal(out, wanted)


@pytest.mark.parametrize(("first", "only"), [(-1, -1), (0, 0), (24, 7), (30, 256), (2**63 - 1, 257)])
def test_a_tile_with_a_partial_row_and_work_for_only_some(module, first, only):
    for x in inputs():
        t = np.arange(len(x))
        mirrored = np.pad(x + t // 16, (0, -len(x) % 12)).reshape(-1, 12)[:, ::-1].ravel()[t]
        wanted = np.select([t == only, t < first], [-t, mirrored], x)
        assert_array_equal(after(module.rows_of_twelve, x, first, only), wanted)


def test_reductions_span_barriers(module):
    for x in inputs():
        assert module.reductions(x.astype(np.float32)) == (1 + 3 * x.sum(), x.min(), x[::-1].argmin())


def test_local_memory_starts_as_zeros_each_time(module):
    assert_array_equal(after(module.fresh, np.zeros(3, np.int32)), 1)


def test_local_and_private_memory_may_be_larger_than_a_stack(module):
    size = 1_100_000
    module.large(out := np.zeros(3, np.int64), size)
    assert_array_equal(out, size * np.arange(3) + size * (size + 1) // 2)


@pytest.mark.parametrize("size", [-1, 2**50, 2**62])
def test_impossible_local_memory_raises(module, size):
    with pytest.raises((MemoryError, ValueError)):
        module.large(np.zeros(1, np.int64), size)


def test_a_shared_counter_is_read_by_each_work_item_in_turn():
    source = """
    @kernel
    def places(x: Array[i32], count: Array[i64], out: Array[i64]):
        for t in workgroup(len(x)):
            place = count[0]
            if x[t] > 0:
                count[0] = place + 1
            barrier()
            out[t] = place
    """
    for module in variants(source).values():
        for x in inputs():
            module.places(x, np.zeros(1, np.int64), out := np.empty(len(x), np.int64))
            assert_array_equal(out, np.cumsum(x > 0) - (x > 0))
