"""Loops whose lanes part ways."""

import pytest
from support.loops import V1, V3, V4, arrays, assert_as_range, mnemonics, report, wide_loop

SOURCE = """
@kernel
def escape(c: Array[f32], out: Array[i32]) -> None:
    for i in foreach(len(c)):
        x, steps = f32(0), i32(0)
        while steps < 99 and x < 4:
            x, steps = x * x + c[i], steps + 1
        out[i] = steps

@kernel
def either(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        if x[i] > 0:
            out[i] = x[i] * 2
        else:
            out[i] = x[i] + 1

@kernel
def seldom(x: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        if x[i] > 100:
            out[i] = math.log(x[i])

@kernel
def harmonic(x: Array[i64]) -> i64:
    total = 0
    for i in foreach(len(x)):
        for k in range(x[i] & 7):
            total += 840 // (7 - k)
    return total
"""


@pytest.mark.parametrize("target", [V1, V3])
def test_an_inner_loop_does_not_pack_its_masks(target):
    assert not any("pack" in mnemonic for mnemonic in mnemonics(SOURCE, "escape", target))


def test_a_comparison_narrows_a_mask_register_in_one_step():
    assert "knotw" not in mnemonics(SOURCE, "escape", V4)
    assert all("{%k" in line for line in wide_loop(SOURCE, "escape", V4) if line.startswith("vcmp"))


def test_several_registers_hide_an_inner_loop_s_latency():
    assert report(SOURCE, "escape", V4).registers >= 4


def test_a_store_on_both_arms_needs_no_mask():
    assert "vmaskmovps" not in mnemonics(SOURCE, "either", V3)


def test_only_a_costly_arm_is_skipped():
    assert "vtestps" in mnemonics(SOURCE, "seldom", V3)
    assert "vtestps" not in mnemonics(SOURCE, "either", V3)


def test_nothing_divides_by_an_index_that_every_lane_has_finished_with():
    assert_as_range(SOURCE, "harmonic", arrays("i8"))
