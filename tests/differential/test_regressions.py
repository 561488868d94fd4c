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
