"""Interleaved channels, packed rows, small tables and gathers."""

import numpy as np
import pytest
from support.loops import ICE_LAKE, V1, V3, V4, assert_as_range, mnemonics, numbers, patterns

SOURCE = """
SQUARES = (0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225)
T = TypeVar("T", u8, u16, f32)

@kernel
def swap_channels(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x) // 3):
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = x[3 * i + 2], x[3 * i], x[3 * i + 1]

@kernel
def two_of_three(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x) // 3):
        out[i] = x[3 * i] + x[3 * i + 1]

@kernel
def grey(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x) // 3):
        out[i] = (77 * x[3 * i] + 150 * x[3 * i + 1] + 29 * x[3 * i + 2]) >> 8

@kernel
def pack_bits(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x) // 8):
        byte = 0
        for k in range(8):
            byte |= (x[8 * i + k] & 1) << k
        out[i] = byte

@kernel
def unpack_bits(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x) // 8):
        for k in range(8):
            out[8 * i + k] = x[i] >> k & 1

@kernel
def pairs(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x) // 2):
        out[i] = x[2 * i] - 2 * x[2 * i + 1]

@kernel
def nibbles(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(out)):
        out[i] = (x[i // 2] >> 4 * (i & 1) & 15) * x[i // 32 + 1] + x[i // 1024]

@kernel
def lengths(points: Array2D[f32], out: Array[f32]) -> None:
    for i in foreach(len(points)):
        out[i] = points[i, 0] + points[i, 1] * points[i, 2]

@kernel
def squares(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = SQUARES[x[i] & 15]

@kernel
def translate(x: Array[u8], table: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(x)):
        out[i] = table[x[i]]

@kernel
def take(x: Array[f32], where: Array[i16], out: Array[f32]) -> None:
    for i in foreach(len(where)):
        out[i] = x[where[i] + 32768]

@kernel
def column(x: Array2D[f64], out: Array[f64]) -> None:
    for i in foreach(len(x)):
        out[i] = x[i, 5]
"""
SOURCE = f"from typing import TypeVar{SOURCE}"


def shaped(*specifications):
    """Each is a dtype, and a shape in terms of the length."""
    return lambda random, n: [numbers(random, dtype, shape(n)) for dtype, shape in specifications]


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        *(("swap_channels", dtype) for dtype in ("u1", "u2", "f4")),
        ("pairs", "u2"),
        *((name, "u1") for name in ("two_of_three", "grey", "pairs", "pack_bits", "unpack_bits", "nibbles")),
    ],
)
def test_channels(kernel, dtype):
    assert_as_range(SOURCE, kernel, shaped((dtype, lambda n: 3 * n), (dtype, lambda n: 3 * n)))


@pytest.mark.parametrize("columns", [3, 4])
def test_rows_that_are_packed_or_not(columns):
    assert_as_range(SOURCE, "lengths", shaped(("f4", lambda n: (n, columns)), ("f4", int)))


def test_tables():
    assert_as_range(SOURCE, "squares", shaped(("u1", int), ("u1", int)))
    assert_as_range(SOURCE, "translate", shaped(("u1", int), ("u1", lambda _: 256), ("u1", int)))


def test_a_table_that_is_shorter_than_its_index_type():
    def arguments(random, n):
        return numbers(random, "u1", n) % 100, numbers(random, "u1", 100), np.zeros(n, "u1")

    assert_as_range(SOURCE, "translate", arguments)


def test_gathers():
    assert_as_range(SOURCE, "take", shaped(("f4", lambda _: 65536), ("i2", int), ("f4", int)))
    assert_as_range(SOURCE, "column", shaped(("f8", lambda n: (n, 9)), ("f8", int)))


@pytest.mark.parametrize(
    ("kernel", "pattern"),
    [
        ("grey", "interleaved"),
        ("two_of_three", "interleaved"),
        ("lengths", "interleaved"),
        ("pack_bits", "interleaved"),
        ("unpack_bits", "interleaved"),
        ("nibbles", "stretched"),
        ("squares", "table in registers"),
        ("translate", "table in registers"),
        ("take", "gathered"),
    ],
)
def test_patterns(kernel, pattern):
    assert patterns(SOURCE, kernel, V3) == {pattern, "contiguous"}


@pytest.mark.parametrize(
    ("kernel", "target", "family"),
    [("grey", V1, "punpck"), ("grey", ICE_LAKE, "vperm"), ("grey", "armv8-a", "ld3"), ("squares", "armv8-a", "tbl")],
)
def test_instructions(kernel, target, family):
    assert any(mnemonic.startswith(family) for mnemonic in mnemonics(SOURCE, kernel, target))


def test_no_gather_instruction_is_used():
    assert not any("gather" in mnemonic for mnemonic in mnemonics(SOURCE, "take", V4))


def test_a_column_is_walked_without_multiplying():
    assert not any("mul" in mnemonic for mnemonic in mnemonics(SOURCE, "column", V3))
