"""A kernel gives the answer that its text has in CPython with NumPy, or else the exact one, or raises."""

import math

import numpy as np
import pytest
from support.python import as_python

NAN, INF = math.nan, math.inf
f32, f64, i32, i64, u8 = np.float32, np.float64, np.int32, np.int64, np.uint8

CASES = [
    ("from_two_branches", f32([0.1]), f64([1700000001.0]), False),
    ("from_two_branches", f32([0.1]), f64([1700000001.0]), True),
    ("timestamps", i64([1700000001] * 40), f32([0.25] * 40), np.zeros(40)),
    ("equal", i32([16777217]), f32([16777216])),
    ("widens_in_a_loop", f32([1]), f64([0.1, 1e300, 1e300]), i64([2**40, 1, 2])),
    ("widens_in_a_nest", f64([0.1, 0.7, 1e60])),
    ("reuses_a_name", f32([1, 2]), i32([3])),
    ("bits", u8([200, 17]), i32([0x1F0])),
    *[("extremes", f64(x)) for x in ([NAN, 1, 2], [1, NAN, 0], [0.0, -0.0, 0], [-0.0, 0.0, NAN], [3, 2, 1])],
    *[("rounded", f32(x), f64([5, 6, 7])) for x in ([-0.5, 1.37], [2.5, 0.1], [1e12, 2.9])],
    *[("root", f64([x])) for x in (-0.0, -INF, 2.25)],
    ("hashed", u8(list(b"the same bits on every CPU"))),
    *[("differences", i64(range(70)) ** 2, np.zeros(70, i64), lag) for lag in (0, 1, 33, 70)],
]


def outcome(function, arguments):
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    with np.errstate(all="ignore"):
        result = function(*arguments)
    items = result if isinstance(result, tuple) else [result]
    return repr([np.asarray(each).tolist() for each in (*items, *arguments)])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_the_answer_is_python_s(k, sample, case):
    name, *arguments = case
    assert outcome(getattr(k, name), arguments) == outcome(getattr(as_python(sample), name), arguments)


def test_products_are_exact_until_a_variable_keeps_its_type(k):
    a, b, c = np.full(100, 60000, np.uint16), np.full(100, -(10**8), i32), np.full(100, 30000, np.int16)
    assert k.squares(a, b, c) == (100 * (60000**2 + 10**16), int(i64(100 * 30000**2).astype(i32)), 60000 * 65537)


def test_an_unsigned_variable_holds_an_extreme_whole(k):
    assert k.byte_extremes(u8([1, 200, 3] * 30)) == (-200, 200 * 200, -200, 200 * 200)


def test_a_float_parameter_leaves_a_single_precision_sum_single(k):
    assert k.keeps_single(f32([1, 3]), 0.1) == f32(f64(f32(0.1)) + 3 * 0.1)


def test_a_rounded_float_that_meets_only_floats_is_never_converted(k):
    k.floors(f64([NAN, -INF, 1e300, -0.0, -0.5] * 9), out := np.empty(45))
    assert repr(out.tolist()) == repr([NAN, -INF, 1e300, 0.0, -1.0] * 9)


def test_an_unsigned_number_is_never_turned_negative_by_int(k):
    assert k.as_int(2**63 - 1) == 2**63 - 1
    with pytest.raises(OverflowError, match=f"{2**63} is too large"):
        k.as_int(2**63)


def test_only_a_negative_index_s_error_names_wraparound(k):
    with pytest.raises(IndexError, match=r"index -1 .*@kernel\(wraparound=True\)$"):
        k.previous(i64([1, 2]), 0)
    with pytest.raises(IndexError, match=r"index 2 .*x\[i - 1\]\)$"):
        k.previous(i64([1, 2]), 3)


def test_wraparound_goes_round_once_with_or_without_checks(k):
    assert [k.unchecked(i64([4, 5, 6]), i) for i in (-3, -1, 1)] == [4, 6, 5]
    with pytest.raises(IndexError, match="index -71 "):
        k.differences(np.zeros(70, i64), np.zeros(70, i64), 71)
