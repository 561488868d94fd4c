"""Clamps, wrap-arounds and guards cost nothing away from an array's edges."""

import pytest
from support.loops import V3, arrays, assert_as_range, numbers, patterns, report

SOURCE = """
@kernel
def clamped(x: Array[f32], w: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        total = f32(0)
        for k in range(len(w)):
            total += w[k] * x[min(max(i + k - len(w) // 2, 0), len(x) - 1)]
        out[i] = total

@kernel
def guarded(x: Array[f32], w: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        total = f32(0)
        for k in range(len(w)):
            j = i + k - len(w) // 2
            if j < 0:
                j = 0
            if j >= len(x):
                continue
            total += w[k] * x[j]
        out[i] = total

@kernel
def wrapped(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = x[(i - 1) % len(x)] + x[(i + 2) % len(x)]

@kernel
def mirrored(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = x[min(abs(i - 2), len(x) - 1)] + (x[i + 1] if i != len(x) - 1 else 7)

@kernel
def changes(x: Array[i32]) -> i64:
    count = 0
    for i in foreach(len(x)):
        count += x[i] > x[max(i - 3, 0)]
    return count

@kernel
def tiled(x: Array[u8], period: i64, out: Array[u8]) -> None:
    for i in foreach(len(out)):
        out[i] = x[i % period]

@kernel
def shifted(x: Array[u8], by: i64, out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = x[min(max(i + by, 0), len(x) - 1)]

@kernel
def tally(x: Array[u8], counts: Array[i64], out: Array[i64]) -> None:
    for i in foreach(len(x)):
        count = counts[x[i]]
        if i > 0:
            count += x[i - 1]
        counts[x[i]] = count
        out[i] = count
"""


@pytest.mark.parametrize("kernel", ["clamped", "guarded", "wrapped", "mirrored", "changes", "shifted"])
def test_the_wide_loop_neither_gathers_nor_checks(kernel):
    assert patterns(SOURCE, kernel, V3) <= {"contiguous", "uniform"}
    assert report(SOURCE, kernel, V3).remaining_checks == ()


def test_a_short_period_is_not_taken_for_an_edge():
    assert "gathered" in patterns(SOURCE, "tiled", V3)


@pytest.mark.parametrize("kernel", ["clamped", "guarded"])
@pytest.mark.parametrize("taps", [0, 1, 7, 90])
def test_filters_of_any_reach(kernel, taps):
    assert_as_range(SOURCE, kernel, lambda random, n: [numbers(random, "f4", size) for size in (n, taps, n)])


@pytest.mark.parametrize(("kernel", "dtypes"), [("wrapped", "BB"), ("mirrored", "BB"), ("changes", "i")])
def test_edges(kernel, dtypes):
    assert_as_range(SOURCE, kernel, arrays(*dtypes))


@pytest.mark.parametrize("by", [0, 5, -5, 200, -200, 2**63 - 1, 2**63 - 100, -(2**63)])
def test_an_offset_may_be_far_or_wrap(by):
    assert_as_range(SOURCE, "shifted", lambda random, n: [numbers(random, "u1", n), by, numbers(random, "u1", n)])


def test_an_edge_inside_a_colliding_update():
    def arguments(random, n):
        return numbers(random, "u1", n), numbers(random, "i8", 256), numbers(random, "i8", n)

    assert_as_range(SOURCE, "tally", arguments)
