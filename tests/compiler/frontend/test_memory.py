"""No access leaves its array. Each array touches a page that cannot be read or written, so a stray one crashes."""

import ctypes
import mmap
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.kernels import variant

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses mprotect")

LENGTHS = [*range(70), 127, 128, 129, 255, 256, 257, 300]
DTYPES = pytest.mark.parametrize("dtype", ["uint8", "float32"])


@pytest.fixture(params=["before", "after"])
def guarded(request):
    """Copies an array to where such a page lies just before it, or just after."""
    mprotect = ctypes.CDLL(None).mprotect

    def place(values):
        page = mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
        for start in (0, 2 * page):
            assert mprotect(ctypes.c_void_p(memory.ctypes.data + start), ctypes.c_size_t(page), 0) == 0
        start = page if request.param == "before" else 2 * page - values.nbytes
        array = np.ndarray(values.shape, values.dtype, memory, start)
        array[...] = values
        return array

    return place


def ramps(guarded, dtype):
    """An input and a zeroed output of each length."""
    for length in LENGTHS:
        yield guarded((np.arange(length) % 100 + 1).astype(dtype)), guarded(np.zeros(length, dtype))


@DTYPES
def test_tails_forwards_and_backwards(k, guarded, dtype):
    for x, out in ramps(guarded, dtype):
        k.dense(x, out)
        assert_array_equal(out, x + x[::-1])


def test_tails_of_different_element_sizes(k, guarded):
    for x, _ in ramps(guarded, "int16"):
        out = guarded(np.zeros(len(x)))
        assert k.widening(x, out) == x.sum()
        assert_array_equal(out, x[::-1])


@DTYPES
def test_lanes_that_are_switched_off(k, guarded, dtype):
    for x, out in ramps(guarded, dtype):
        k.masked(x, out, 133, 500)
        assert_array_equal(out, x)
        k.neighbours(x, out)
        assert_array_equal(out, np.pad(x, 1)[:-2] + np.pad(x, 1)[2:])


@DTYPES
def test_strides(k, guarded, dtype):
    for x, out in ramps(guarded, dtype):
        k.interleaved(x, out)
        assert out.tolist() == [value if i % 3 == 0 or i % 2 else 0 for i, value in enumerate(x)]


def test_short_rows(k, guarded):
    for x, out in ramps(guarded, "uint8"):
        if len(x) % 3 == 0:
            k.pixels(x.reshape(-1, 3), out.reshape(-1, 3))
            assert_array_equal(out.reshape(-1, 3), x.reshape(-1, 3)[:, ::-1])


@DTYPES
def test_gathers_and_scatters(k, guarded, dtype):
    for x, out in ramps(guarded, dtype):
        k.indirect(x, guarded(np.int32([-(2**31), 2**31 - 1, *range(len(x) + 9, -9, -1)])), out)
        assert_array_equal(out, x)


@DTYPES
def test_a_table_that_is_shorter_than_its_index_could_reach(k, guarded, dtype):
    for size in range(1, 18):
        table, index = guarded(np.arange(1, size + 1).astype(dtype)), guarded(np.arange(203, dtype="uint8") % size)
        out = guarded(np.zeros(203, dtype))
        k.look_up(table, index, out)
        assert_array_equal(out, table[index & 15])


def test_an_access_that_no_lane_makes(k, guarded):
    nothing, x, out = guarded(np.zeros(0, "float32")), guarded(np.float32([5])), guarded(np.float32([0]))
    k.same_for_all(nothing, bytes(200), nothing)
    k.same_for_all(x, bytes(199) + b"\1", out)
    assert out[0] == 5


def test_lanes_that_have_left_an_inner_loop(k, guarded):
    for x, out in ramps(guarded, "int32"):
        k.suffix_sums(x, out)
        assert_array_equal(out, x[::-1].cumsum()[::-1])


def test_more_elements_than_31_bits_can_count(k):
    """Private pages that are only read all share one page of zeros."""
    x = np.frombuffer(mmap.mmap(-1, 2**31 + 2**26, mmap.MAP_PRIVATE), np.uint8)
    x[[5, 2**31, 2**31 + 77]] = 1, 2, 4
    assert k.last_nonzero(x) == (3, 2**31 + 77)
    out = np.zeros(33, np.uint8)
    k.far_apart(x, x.reshape(33, -1), np.resize([5, 2**31 + 77], 33), out)
    assert out.tolist() == [1, 4] * 16 + [3]


def test_unchecked_lanes_read_nothing_past_an_iteration_that_raises(guarded):
    module = variant("""
        @kernel(boundscheck=False)
        def logs(x: Array[f64], n: int):
            total = 0.0
            for i in range(n):
                if x[i] < 0:
                    raise ValueError("end")
                total += math.log(x[i])
            return total
    """)
    with pytest.raises(ValueError, match="end"):
        module.logs(guarded(np.r_[np.ones(100), -1]), 1000)
