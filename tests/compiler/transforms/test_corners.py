"""Corners of the passes that run before and after the vectoriser."""

import numpy as np
import pytest
from support.kernels import variant

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.walk import walk
from msimd_build.compiler.transforms.unrolling import unroll

SOURCE = """
@kernel
def between(x: Array[i64], start: i64, stop: i64) -> i64:
    total = 0
    for i in range(start, stop):
        total += x[i]
    return total

@kernel
def every_other(x: Array[i64], start: i64, stop: i64) -> i64:
    total = 0
    for i in range(start, stop):
        total += x[2 * i + 40]
    return total

@kernel
def hopeless(x: Array[i64]) -> tuple[i64, Array[i64]]:
    assert len(x) < 0, "never"
    return x[1], zeros(3, i64)

@kernel
def never_better(x: Array[i64]) -> i64:
    best = 99
    for t in workgroup(len(x)):
        barrier()
        if x[t] < best and len(x) < 0:
            best = x[t]
    return best

@kernel
def first_of_group(x: Array[i64], group: i64, out: Array[i64]) -> None:
    for t in workgroup(len(out)):
        item = group * len(out) + t
        barrier()
        out[t] = x[item - t]

@kernel
def bump(x: Array[i64], places: Array[i64]) -> None:
    for t in workgroup(len(places)):
        j = places[t]
        old = x[j]
        if j & 1:
            x[j] = 0
        x[j] = old + 1
"""


@pytest.fixture(scope="module")
def module():
    return variant(SOURCE)


def test_checks_made_on_entry_allow_for_a_negative_start(module):
    x = np.arange(100)[50:75]
    assert module.between(x, 2, 5) == x[2:5].sum()
    with pytest.raises(IndexError, match="index -5 "):
        module.between(x, -5, 3)
    assert module.every_other(x, -10, -7) == x[20:25:2].sum()
    with pytest.raises(IndexError, match="index 26 "):
        module.every_other(x, -10, 0)


def test_a_kernel_that_is_found_always_to_raise(module):
    with pytest.raises(AssertionError, match="never"):
        module.hopeless(np.arange(5))


def test_a_best_whose_update_is_found_never_to_run(module):
    assert module.never_better(np.arange(70)) == 99


def test_a_value_from_which_the_work_item_cancels(module):
    module.first_of_group(np.arange(200), 2, out := np.zeros(70, np.int64))
    assert out.tolist() == [140] * 70


def test_an_update_s_load_stays_before_a_store_to_its_element(module):
    module.bump(x := np.arange(70), np.random.default_rng(0).permutation(70))
    assert x.tolist() == list(range(1, 71))


def test_unrolling_is_limited_even_where_nothing_is_computed():
    out, sixteen = Builder(), const(I64, 16)
    with out.count(ops.ZERO, sixteen), out.count(ops.ZERO, sixteen), out.count(ops.ZERO, sixteen):
        out.cell(ops.ONE)
    assert len(list(walk(unroll(s.Function("nest", (), out.body)).body))) < 2_000
