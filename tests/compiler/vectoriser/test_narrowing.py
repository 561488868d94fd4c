"""Integers stay in the narrowest lanes that give the same answer."""

import numpy as np
import pytest
from support.loops import V1, V3, V4, arrays, assert_as_range, mnemonics, numbers

SOURCE = """
@kernel
def saturated(x: Array[u8], y: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = min(x[i] + y[i], 255)

@kernel
def blend(x: Array[u8], y: Array[u8], alpha: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = (x[i] * alpha[i] + y[i] * (255 - alpha[i]) + 127) // 255

@kernel
def quantise(x: Array[f32], out: Array[i8]) -> None:
    for i in foreach(len(x)):
        out[i] = i8(x[i])

@kernel
def search(table: Array[i32], keys: Array[i32], out: Array[i64]) -> None:
    for i in foreach(len(keys)):
        low, high = 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < keys[i]:
                low = middle + 1
            else:
                high = middle
        out[i] = low
"""


@pytest.mark.parametrize(("kernel", "dtypes"), [("saturated", "BBB"), ("blend", "BBBB"), ("quantise", "fb")])
def test_answers(kernel, dtypes):
    assert_as_range(SOURCE, kernel, arrays(*dtypes))


def test_answers_of_a_search():
    def arguments(random, n):
        return np.sort(numbers(random, "i4", 77)), numbers(random, "i4", n), np.zeros(n, "i8")

    assert_as_range(SOURCE, "search", arguments)


@pytest.mark.parametrize(("target", "instruction"), [(V1, "paddusb"), (V4, "vpaddusb"), ("armv8-a", "uqadd")])
def test_a_clamped_sum_saturates(target, instruction):
    assert instruction in mnemonics(SOURCE, "saturated", target)


def test_a_blend_fits_16_bits_and_divides_by_multiplying():
    used = mnemonics(SOURCE, "blend", V3)
    assert {"vpmullw", "vpmulhuw"} <= set(used)
    assert "vpmulld" not in used


def test_four_registers_are_packed_into_one_store():
    used = mnemonics(SOURCE, "quantise", V3)
    assert used.count("vcvttps2dq") == 4
    assert "vextracti128" not in used


def test_the_ends_of_a_search_are_compared_in_32_bits():
    used = mnemonics(SOURCE, "search", V3)
    assert "vpcmpgtd" in used
    assert "vpcmpgtq" not in used
