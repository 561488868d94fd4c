"""A tree reduction, a prefix sum, a tiled transpose and a tiled matrix product give NumPy's bits."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support.arm import on_arm
from support.kernels import kernel_source, load, variant_files
from support.levels import HOST, LEVELS, RUNNABLE
from support.remote import Remote
from support.tools import require

from msimd_build.compiler.llvm.driver import explain
from msimd_build.targets import parse_target

SOURCE = kernel_source(Path(__file__).with_name("samples") / "programs.py")
EMULATED = {"x86-64": "qemu64", "x86-64-v2": "Nehalem", "x86-64-v3": "Haswell"}


def reals(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


# Each of these yields a kernel's inputs, what it should store, and any further arguments.


def block_sums():
    for length in (1, 256, 1000, 40_000):
        x = reals(length)
        sums = np.pad(x, (0, -length % 256)).reshape(-1, 256)
        while (half := sums.shape[1] // 2) > 0:
            sums = sums[:, :half] + sums[:, half:]
        yield [x], sums[:, 0]


def prefix_sum():
    x = (1000 * reals(1001)).astype(np.int32)
    for size in (1, 2, 7, 64, 100, 257, 2000):
        yield [x], np.cumsum(x, dtype=np.int32), size


def transpose():
    for shape in [(1, 1), (16, 32), (17, 15), (130, 75)]:
        yield [a := reals(*shape)], a.T


def matrix_product():
    for rows, depth, columns in [(1, 1, 1), (16, 32, 48), (35, 50, 19)]:
        a, b = reals(rows, depth), reals(depth, columns)
        yield [a, b], np.cumsum(a[:, :, None] * b, axis=1)[:, -1]


PROGRAMS = (block_sums, prefix_sum, transpose, matrix_product)


def check(module, program):
    for inputs, wanted, *rest in program():
        getattr(module, program.__name__)(*inputs, out := np.full(wanted.shape, -1, wanted.dtype), *rest)
        np.testing.assert_array_equal(out, wanted, program.__name__)


@pytest.fixture(scope="module")
def files():
    return variant_files(SOURCE, LEVELS)


@pytest.mark.parametrize("target", [level.name for level in RUNNABLE])
@pytest.mark.parametrize("program", PROGRAMS)
def test_natively(files, program, target):
    check(load("programs", files[target]), program)


def test_a_tile_is_read_by_rows_and_only_the_running_total_crosses_barriers():
    reports = explain(SOURCE, parse_target("x86-64-v3"), "x86_64-unknown-linux-gnu").loops
    product = [report for report in reports if report.kernel == "matrix_product"]
    assert {access.pattern for report in product for access in report.accesses} == {"contiguous", "uniform"}
    assert not any(report.remaining_checks for report in product)
    assert max(sum(access.stores for access in report.accesses) for report in product) == 2


@pytest.mark.rig
@pytest.mark.skipif(HOST.arch != "x86_64", reason="emulates this machine's own Python")
@pytest.mark.parametrize(("target", "cpu"), EMULATED.items())
def test_on_the_least_cpu_that_has_the_target(files, target, cpu):
    python = (require("qemu-x86_64"), "-cpu", f"{cpu},check=off", sys.executable)
    with Remote(python, "programs", files[target]) as module:
        for program in PROGRAMS:
            check(module, program)


@pytest.mark.rig
def test_on_arm():
    with on_arm(SOURCE) as module:
        for program in PROGRAMS:
            check(module, program)
