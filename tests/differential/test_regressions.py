"""The smallest kernel for each fault that generated programs have found. `arguments.py` explains the parameters."""

import re

import pytest
from differential.comparison import TARGETS, Build, Program, compare
from differential.emulation import ARM_TARGETS, emulated_arm
from support.rigs import rig

KERNELS = """
@kernel(width=8)
def lanes_store_down_columns(n: i64, m: i64, flat: Array[i64]):
    for i in foreach(n):
        rank = lane_scan(i)
        for j in range(m):
            flat[j * n + i] += rank

@kernel(width=8)
def lanes_store_along_empty_rows(n: i64, m: i64, flat: Array[i64]):
    for i in foreach(n):
        rank = lane_scan(i)
        for j in range(m - m % 2):
            flat[i * (m - m % 2) + j] += rank

@kernel
def unsigned_difference_wraps_before_it_is_clamped(n: i64, x_a: Array[u8], x_b: Array[u8], x_out: Array[u8]):
    for i in foreach(n):
        x_out[i] = min(u32(x_a[i]) - u32(x_b[i]), 255)

@kernel
def short_strided_load_is_no_table(n: i64, offset: i64, by3: Array[f32], x_out: Array[f32]):
    for i in foreach(min(n, 80)):
        x_out[i] = by3[i * (offset & 3) + 2]

@kernel
def abs_of_what_narrows_to_unsigned(n: i64, x_a: Array[u8], x_b: Array[u8], x_out: Array[u8]):
    for i in foreach(n):
        x_out[i] = abs(x_a[i] | x_b[i])

@kernel
def best_of_doubles_compares_a_single_lane(n: i64, x: Array[f64]):
    best = 0.0
    for i in foreach(n):
        if x[i] >= best:
            best = x[i]
    return best

@kernel(width=4)
def local_array_inside_threads(m: i64):
    bits = 0
    for j in parallel(m):
        tile = local(1, u8)
        for t in workgroup(1):
            bits |= t + 1
    return bits

@kernel
def maximum_of_wider_terms(n: int, x_a: Array[i32], x_b: Array[i32]):
    most = i32(0)
    for i in foreach(n):
        most = max(most, abs(x_a[i] - x_b[i]))
    return most

@kernel
def best_of_wider_terms(n: int, x: Array[f32], scalar_gain: float):
    best, where = f32(0), -1
    for i in foreach(n):
        scaled = x[i] * scalar_gain
        if scaled > best:
            best = scaled
            where = i
    return best, where

@kernel
def small_integer_that_joined_a_float_still_counts(n: int, x_a: Array[f32], x_b: Array[i16]):
    total = u16(0)
    for i in range(n):
        total += -max(x_a[i], x_b[i])
    return total

@kernel
def integer_that_joined_a_float_multiplies_exactly(n: int, x_a: Array[bool], x_b: Array[f32], x_out: Array[f64]):
    for i in range(n):
        x_out[i] = (i + 16777217) * min(x_a[i], x_b[i])

@kernel
def index_from_serial_maths_after_a_store(n: int, x: Array[f64], table: Array[f64], x_a: Array[f64], x_b: Array[f64]):
    for i in range(n):
        x_a[i] = 1
        x_b[i] = table[i64(math.sin(x[i]) * 100 + 155)]

@kernel
def best_in_a_loop_that_always_raises(n: int, x: Array[f64], x_out: Array[u64]):
    best, where = 0.0, -1
    for i in foreach(n):
        if x[i] <= best:
            best, where = x[i], i
        x_out[i] = x_out[i] // min(0, x_out[i])
    return best, where
"""
SOURCES = {re.findall(r"def (\w+)", text)[-1]: text + "\n" for text in KERNELS.strip().split("\n\n")}


@pytest.fixture(scope="module")
def findings():
    return compare([Program(source, rounds=6) for source in SOURCES.values()], [Build(target) for target in TARGETS])


@pytest.mark.parametrize("name", SOURCES)
def test_it_agrees_with_the_reference(name, findings):
    failures = [str(finding) for finding in findings if finding.program.name == name]
    assert not failures, failures[0]


@pytest.mark.rig
def test_they_agree_on_arm():
    builds = [Build(ARM_TARGETS[0]), Build(ARM_TARGETS[-1], 1)]
    failures = compare([Program(source) for source in SOURCES.values()], builds, emulated_arm(rig("aarch64")))
    assert not failures, str(failures[0])
