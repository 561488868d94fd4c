"""The ends of a loop: an overlapping last vector, an aligned start, and sums that neither may change."""

import numpy as np
import pytest
from support.loops import LENGTHS, arrays, assert_as_range, built, numbers

SOURCE = """
@kernel
def brighten(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = x[i] + 3

@kernel
def scale_rows(x: Array2D[f32], out: Array2D[f32]) -> None:
    for r in range(len(x)):
        row, to = x[r], out[r]
        for i in foreach(len(row)):
            to[i] = row[i] * 3

@kernel
def accumulate(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] += x[i]

@kernel
def total(x: Array[f32]) -> f32:
    acc = f32(0)
    for i in foreach(len(x)):
        acc += x[i]
    return acc

@kernel
def total_of_neighbours(x: Array[f32]) -> f32:
    acc = f32(0)
    for i in foreach(len(x)):
        acc += x[max(i - 5, 0)]
    return acc
"""


@pytest.mark.parametrize("kernel", ["brighten", "accumulate"])
def test_no_iteration_shows_twice(kernel):
    assert_as_range(SOURCE, kernel, arrays("u1", "u1"))


def test_nor_in_place():
    assert_as_range(SOURCE, "brighten", lambda random, n: [numbers(random, "u1", n)] * 2)
    assert_as_range(SOURCE, "scale_rows", lambda random, n: [numbers(random, "f4", (3, n))] * 2)


def documented_sum(terms):
    slots = np.full(64, -0.0, "f4")
    for start in range(0, len(terms), 64):
        slots[: len(terms) - start] += terms[start : start + 64]
    while len(slots) > 1:
        slots = slots[: len(slots) // 2] + slots[len(slots) // 2 :]
    return slots[0]


@pytest.mark.parametrize("length", LENGTHS)
def test_a_sum_keeps_its_order_wherever_the_wide_loop_starts(length):
    terms, room = numbers(np.random.default_rng(length), "f4", length), np.empty(length + 16, "f4")
    expected = documented_sum(terms), documented_sum(terms[np.maximum(np.arange(length) - 5, 0)])
    for offset in range(16):
        x = room[offset : offset + length]
        x[:] = terms
        for name, module in built(SOURCE).items():
            assert (module.total(x), module.total_of_neighbours(x)) == expected, f"{name}, offset {offset}"


def test_stores_at_every_alignment_stay_inside():
    x = numbers(np.random.default_rng(0), "u1", 3200)
    for offset in range(64):
        for module in built(SOURCE).values():
            room = np.zeros(3300, "u1")
            module.brighten(x, room[offset : offset + 3200])
            assert np.array_equal(room, np.pad(x + 3, (offset, 100 - offset)))
