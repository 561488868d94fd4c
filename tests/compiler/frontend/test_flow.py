import functools
import itertools
import operator

import numpy as np
import pytest


def ints(*values):
    return np.array(values, "int32")


def test_lanes_branch_break_continue_and_return_independently(k):
    x = np.arange(-5, 200, dtype="int32")
    out = np.full_like(x, 77)
    k.factors(x, out)
    least = [next((d for d in range(2, n) if n % d == 0), -n) for n in range(2, 200)]
    assert out.tolist() == [77] * 5 + [0, 0, *least]


def test_and_or_and_chains_stop_early(k):
    x = np.tile(ints(1, 0, 99), 11)
    assert k.short_circuits(x, 200) == (22, 11, 11, 7, 200)
    assert k.short_circuits(x, 0) == (0, 0, 0, 0, 7)


@pytest.mark.parametrize("position", [1, 131])
@pytest.mark.parametrize(
    ("value", "exception", "message"),
    [
        (13, AssertionError, "^unlucky$"),
        (100, OverflowError, "^too large$"),
        (14, AssertionError, r"^guarded_sum\(\): raised here \(flow.py, line \d+: assert value != 14\)$"),
    ],
)
def test_assert_and_raise_act_only_in_lanes_that_reach_them(k, position, value, exception, message):
    x = np.ones(133, "int32")
    x[::2] = value
    assert k.guarded_sum(x) == 66
    x[position] = value
    with pytest.raises(exception, match=message):
        k.guarded_sum(x)


def test_ranges_count_as_python_s_do(k):
    extreme = [(2**63 - 9, 2**63 - 1, 5), (-(2**63), 2**63 - 1, 2**62), (2**63 - 1, -(2**63), -(2**63))]
    for bounds in [*itertools.product([-90, 0, 7], [-91, 7, 200], [1, 3, -1, -4]), *extreme]:
        items = range(*bounds)
        assert k.steps(*bounds) == (len(items), items[-1] if items else 0, functools.reduce(operator.xor, items, 0))
    with pytest.raises(ValueError, match="step must not be zero"):
        k.steps(0, 1, 0)


def test_enumerate_zip_and_reversed(k):
    assert k.adapters(ints(4, 5, 6), ints(7, 8), False) == 167_258
    assert k.adapters(ints(), ints(), True) == 0
    with pytest.raises(ValueError, match="differ in length"):
        k.adapters(ints(4, 5, 6), ints(7, 8), True)


def test_constant_tables(k):
    index, out = np.arange(99, dtype="uint8") % 5, np.empty(99, "int32")
    assert k.tables(index, out) == (16, 4, 5)
    assert out.tolist() == [(i % 5) ** 2 + i % 2 * 3 + i % 5 % 3 + 1 for i in range(99)]
    index[50] = 5
    with pytest.raises(IndexError, match="index 5 is out of bounds for 'SQUARES' of length 5"):
        k.tables(index, out)


def test_slices_are_clamped_as_in_python(k):
    for low, high in itertools.product([-(2**63), -9, -2, 0, 1, 4, 5, 2**63 - 1], repeat=2):
        expected = "12345"[low:high], "12345"[low:][:2], "1234"
        assert k.slice_of(ints(1, 2, 3, 4, 5), low, high) == tuple(int(digits or 0) for digits in expected)


def test_rows_and_columns_are_views(k):
    a = np.arange(12, dtype="int32").reshape(2, 2, 3)
    assert k.views(a) == (698, 25, 2, 6, 12, 3, 2)
    assert a[1, 0, 1] == 9


def test_a_slice_is_copied_as_it_was_before(k):
    for source, target in [(0, 1), (1, 0), (5, 5), (0, 100)]:
        x, expected = np.arange(200, dtype="int32"), np.arange(200)
        expected[target : target + 100] = expected[source : source + 100]
        k.move(x, source, target, 100)
        assert x.tolist() == expected.tolist()
    with pytest.raises(ValueError, match="100 elements cannot be copied into 50 of 'x'"):
        k.move(x, 0, 150, 100)


def test_each_lane_may_fill_and_copy_a_row(k):
    a = np.zeros((37, 4), "int32")
    k.fill_rows(a, ints([5, 6], [7, 8]))
    assert a.tolist() == [[r, 5 + r % 2 * 2, 6 + r % 2 * 2, r] for r in range(37)]


def test_an_array_unpacks_if_its_length_is_right(k):
    assert k.unpack(ints(1, 2)) == (2, 1)
    with pytest.raises(ValueError, match="length 3 cannot be unpacked into 2 targets"):
        k.unpack(ints(1, 2, 3))


def test_arrays_made_in_a_loop(k):
    assert [k.scratch_arrays(n).tolist() for n in (0, 5)] == [[0, 0], [7, 12]]


def test_the_start_of_a_new_array_can_be_returned(k):
    assert [k.leading_rows(3, kept).tolist() for kept in (0, -1, 9)] == [[], [[7, 7]] * 2, [[7, 7]] * 3]
    with pytest.raises(ValueError, match="negative length -1"):
        k.leading_rows(-1, 0)


def test_an_index_error_gives_the_array_index_length_and_line(k):
    a = ints([1, 2, 3], [4, 5, 6])
    assert k.element(a, 0, 2) == 8
    message = r"element\(\): index 3 is out of bounds for axis 1 of 'a' of length 3 \(flow.py, line \d+: return a\[row"
    with pytest.raises(IndexError, match=message):
        k.element(a, 0, 3)
    with pytest.raises(IndexError, match="index -1 is out of bounds for axis 0"):
        k.element(a, -1, 0)
    with pytest.raises(IndexError, match="index -2 is out of bounds for axis 1 of 'a' of length 1"):
        k.element(a[:, :1], 0, 0)


def test_a_helper_inherits_boundscheck(k):
    x = ints(1, 2, 3)
    assert k.unchecked_read(x[:2], 2) == 3
    with pytest.raises(IndexError):
        k.checked_read(x[:2], 2)


def test_a_check_made_before_the_loop_raises_only_for_an_access_that_runs(k):
    x, out = np.arange(100, dtype="int32"), np.zeros(300, "int32")
    k.shifted_copy(x, 3, 97, out)
    assert out.tolist() == [*range(3, 100)] + [0] * 203
    k.shifted_copy(x, 2**63 - 1, 0, out)
    for shift, limit, culprit in [(3, 98, 100), (-1, 1, -1), (2**63 - 1, 300, 2**63 - 1)]:
        with pytest.raises(IndexError, match=f"index {culprit} is out"):
            k.shifted_copy(x, shift, limit, out)
