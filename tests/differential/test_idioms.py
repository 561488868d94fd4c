"""Every combination of types that selects another idiom. Generated programs reach each too seldom."""

import itertools

import pytest
from differential.comparison import TARGETS, Build, Program, compare
from differential.emulation import ARM_TARGETS, emulated_arm
from support.rigs import rig

BYTES = ("u8", "i8")
TERMS = [
    *((a, b, "x_a[i] * x_b[i]") for a, b in itertools.product(BYTES, BYTES)),
    *((a, a, "x_a[i] * x_b[i]") for a in ("i16", "u16")),
    *((a, a, "abs(x_a[i] - x_b[i])") for a in ("u8", "i16")),
    *((a, a, "x_a[i]") for a in ("i8", "i16", "u16", "i32", "u32")),
    *((a, a, "popcount(x_a[i] ^ x_b[i])") for a in ("i8", "u16", "i32", "u64")),
]
SUMS = [
    f"""@kernel
def sum_{number}(n: i64, x_a: Array[{a}], x_b: Array[{b}], x_keep: Array[u8]):
    acc = {total}(0)
    for i in foreach(n):
        if {condition}:
            acc += {total}({term})
    return acc
"""
    for number, ((a, b, term), (total, condition)) in enumerate(
        itertools.product(TERMS, [("i32", "x_keep[i] != 0"), ("i64", "True"), ("u16", "True")])
    )
]
RINGS = [
    f"""@kernel
def ring_{total}_{real}(n: i64, x: Array[{real}]):
    acc = {total}(0)
    for i in foreach(n):
        acc += x[i]
    return acc
"""
    for total, real in [("f32", "f32"), ("f64", "f32"), ("f64", "f64")]
]
GATHERS = [
    f"""@kernel
def gather_{real}(n: i64, x: Array[u8], table: Array[{real}], x_out: Array[{real}]):
    for i in foreach(n):
        x_out[i] = table[x[i]]
"""
    for real in ("f32", "f64")
]
CONVERSIONS = [
    f"""@kernel
def convert_{real}_{whole}(n: i64, x: Array[{real}], x_out: Array[{whole}]):
    for i in foreach(n):
        x_out[i] = {whole}(x[i])
"""
    for real, whole in itertools.product(("f32", "f64"), ("u8", "i8", "u16", "i16", "u32", "i32"))
]
PROGRAMS = [Program(source) for source in SUMS + RINGS + GATHERS + CONVERSIONS]


def test_they_agree_with_the_reference():
    failures = compare(PROGRAMS, [Build(target) for target in TARGETS[:1] + TARGETS[-1:]])
    assert not failures, str(failures[0])


@pytest.mark.rig
def test_they_agree_on_arm():
    builds = [*map(Build, ARM_TARGETS[:3]), Build(ARM_TARGETS[1], 64)]
    failures = compare(PROGRAMS, builds, emulated_arm(rig("aarch64")))
    assert not failures, str(failures[0])


@pytest.mark.rig
def test_the_bit_counts_of_many_registers_do_not_overflow_a_byte():
    source = """@kernel
def all_set(n: i64, x: Array[u64]):
    acc = 0
    for i in foreach(n):
        acc += i64(popcount(x[i] | ~u64(n == 0)))
    return acc
"""
    builds = [Build(ARM_TARGETS[0], width) for width in (32, 64)]
    failures = compare([Program(source)], builds, emulated_arm(rig("aarch64")))
    assert not failures, str(failures[0])
