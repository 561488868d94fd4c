"""Integer sums use the instructions that add lanes as they widen them."""

import pytest
from support.loops import ICE_LAKE, V1, V3, V4, arrays, assert_as_range, mnemonics

TERMS = {
    "mixed_bytes": ("u8", "i8", "i32", "x[i] * y[i]"),
    "signed_bytes": ("i8", "i8", "i64", "x[i] * y[i]"),
    "unsigned_bytes": ("u8", "u8", "i32", "x[i] * y[i]"),
    "words": ("i16", "i16", "i64", "x[i] * y[i]"),
    "distance": ("u8", "u8", "i64", "abs(x[i] - y[i])"),
    "matches": ("u8", "u8", "i64", "x[i] == y[i]"),
    "hamming": ("u64", "u64", "i64", "i64(popcount(x[i] ^ y[i]))"),
    "byte_bits": ("u8", "u8", "i64", "popcount(x[i]) if y[i] > 9 else 0"),
    "signed_bits": ("i16", "i16", "i32", "popcount(x[i])"),
}
SOURCE = "".join(
    f"""
@kernel
def {name}(x: Array[{x}], y: Array[{y}]) -> {total}:
    acc = {total}(0)
    for i in foreach(len(x)):
        acc += {term}
    return acc
"""
    for name, (x, y, total, term) in TERMS.items()
)


@pytest.mark.parametrize("kernel", TERMS)
def test_answers(kernel):
    assert_as_range(SOURCE, kernel, arrays(*(f"{name[0]}{int(name[1:]) // 8}" for name in TERMS[kernel][:2])))


@pytest.mark.parametrize(
    ("kernel", "target", "instruction"),
    [
        ("mixed_bytes", V1, "pmaddwd"),
        ("mixed_bytes", V3, "vpmaddwd"),
        ("mixed_bytes", "x86-64-v3+avxvnni", "vpdpbusd"),
        ("mixed_bytes", ICE_LAKE, "vpdpbusd"),
        ("mixed_bytes", "armv8.2-a+dotprod+i8mm", "usdot"),
        ("mixed_bytes", "armv8.2-a+dotprod", "sdot"),
        ("signed_bytes", ICE_LAKE, "vpdpbusd"),
        ("unsigned_bytes", "x86-64-v3+avxvnni", "vpdpbusd"),
        ("signed_bytes", "armv8.2-a+dotprod", "sdot"),
        ("unsigned_bytes", "armv8.2-a+dotprod", "udot"),
        ("words", V3, "vpmaddwd"),
        ("words", "armv8-a", "sadalp"),
        ("distance", V1, "psadbw"),
        ("distance", V4, "vpsadbw"),
        ("distance", "armv8.2-a+dotprod", "udot"),
        ("matches", V3, "vpmovmskb"),
        ("hamming", ICE_LAKE, "vpopcntq"),
        ("hamming", "armv8-a", "cnt"),
    ],
)
def test_instructions(kernel, target, instruction):
    assert instruction in mnemonics(SOURCE, kernel, target)


@pytest.mark.parametrize("target", [V3, V4])
def test_adders_leave_one_count_for_several_registers(target):
    assert mnemonics(SOURCE, "hamming", target).count("vpsadbw") == 1


def test_neon_widens_one_count_for_several_registers():
    found = mnemonics(SOURCE, "hamming", "armv8.2-a+dotprod")
    assert found.count("cnt") > found.count("udot") == 1
