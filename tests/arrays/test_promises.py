"""What the manual promises of array code, beyond giving NumPy's answers."""

import math
import subprocess
import sys

import numpy as np
import pytest
from support.kernels import kernel_source, variant
from support.levels import RUNNABLE

from msimd_build.compiler import describe, lowering
from msimd_build.errors import UserError

HEADER = "import numpy as np\n"
SOURCE = """
import numpy
from numpy import float32, linalg, sqrt

WEIGHTS = numpy.array([[1, 2], [3, 4]], dtype=float32) / 2
GRID = 1 - numpy.eye(2) + numpy.linspace(0, 1, 2)
ROOT, EPS = sqrt(2), numpy.finfo(float32).eps

@kernel
def constants(i: int):
    return WEIGHTS[i] * EPS, GRID * ROOT, linalg.norm(WEIGHTS[0])

@kernel
def sums(x: Array[f32], y: Array[f64], a: Array2D[f32]):
    return x.sum(), y.sum(), a.sum(axis=0)[0]

@kernel
def any_rank(x: ArrayND[f64]):
    return x - x.mean(), x.flat[1], x.ravel().argmax(), x[x > 2]

@kernel
def two_of_any_rank(x: ArrayND[f64], y: ArrayND[f64], line: Array[f64]):
    return (x * y).sum(), (x + line).sum()

@kernel
def in_lanes(a: Array2D[f64], out: Array[f64]):
    for i in foreach(len(a)):
        v = numpy.array([a[i, 0], 1, 2]) * 2
        out[i] = numpy.sum((a[i] - a[0]) ** 2) + v[i % 3]

@helper
def clear(x, n):
    if n > 0:
        x[n] = 0
        clear(x, n - 1)

@kernel
def before_a_call(x: Array[f64]):
    y = x + 1
    clear(x, 2)
    return y.sum()

@kernel
def sort_in_place(x: Array[f64], n: int):
    x[:n].sort()

@kernel
def order_of(x: Array[f64]):
    return numpy.argsort(x)
"""


@pytest.fixture(scope="module")
def k():
    return variant(SOURCE)


def test_constant_arrays_under_any_spelling(k):
    scaled, grid, norm = k.constants(1)
    assert scaled.dtype == np.float32 and scaled.tolist() == [1.5 * 2**-23, 2 * 2**-23]
    assert grid.tolist() == [[0, 2 * math.sqrt(2)], [math.sqrt(2), math.sqrt(2)]]
    assert norm == np.float32(1.25) ** np.float32(0.5)


def test_long_sums_stay_accurate(k):
    x = np.full(10_000_000, 0.1, np.float32)
    single, double, column = k.sums(x, np.full(len(x), 0.1), x.reshape(-1, 2))
    assert single == pytest.approx(float(x[0]) * len(x), rel=1e-6)
    assert double == pytest.approx(1e6, rel=2e-15)
    assert column == pytest.approx(float(x[0]) * len(x) / 2, rel=1e-7)


def test_an_array_of_any_rank_keeps_its_shape_through_arithmetic(k):
    x = np.arange(6.0).reshape(2, 1, 3)
    centred, second, place, large = k.any_rank(x)
    assert np.array_equal(centred, x - 2.5) and (second, place, large.tolist()) == (1, 5, [3, 4, 5])


def test_arrays_of_any_rank_are_not_paired_as_flat_where_numpy_would_broadcast(k):
    x = np.arange(6.0)
    assert k.two_of_any_rank(x.reshape(2, 3), x.reshape(2, 3), np.ones(1)) == (55, 21)
    assert k.two_of_any_rank(x[None], x[None], x) == (55, 30)
    for arguments in ((x[:, None], x, x[:1]), (x.reshape(2, 3), x.reshape(3, 2), x[:1]), (x[:, None], x[:, None], x)):
        with pytest.raises(ValueError, match="ArrayND is flat"):
            k.two_of_any_rank(*arguments)


def test_an_array_is_not_computed_after_a_recursive_call_has_changed_its_operand(k):
    assert k.before_a_call(np.ones(4)) == 8


def test_arrays_in_lanes(k):
    a, out = np.arange(200.0).reshape(40, 5), np.empty(40)
    k.in_lanes(a, out)
    assert out.tolist() == [((row - a[0]) ** 2).sum() + (2 * row[0], 2, 4)[i % 3] for i, row in enumerate(a)]


@pytest.mark.parametrize(
    "make",
    [
        lambda random, n: random.standard_normal(n),
        lambda random, n: np.exp(30 * random.standard_normal(n)),
        lambda random, n: random.choice([0.0, -0.0, 1, np.nan, -np.inf], n),
        lambda random, n: np.where(random.random(n) < 0.01, -1e300, 1 + random.integers(0, 5000, n) * 2.0**-52),
        lambda random, n: np.abs(np.arange(n) - n / 2),
    ],
    ids=["normal", "skewed", "few values", "close together", "falling then rising"],
)
def test_long_sorts_are_stable(k, make):
    x = make(np.random.default_rng(0), 100_000)
    values, order = x.copy(), k.order_of(x)
    k.sort_in_place(values, len(x))
    assert np.array_equal(order, np.argsort(x, kind="stable"))
    assert values.tobytes() == x[order].tobytes()


def test_sorting_nothing_reads_nothing(k):
    """In place, so that what lies beyond the empty array is known."""
    x = np.full(4, np.nan)
    k.sort_in_place(x[1:], 0)
    assert np.isnan(x).all()


@pytest.mark.parametrize(
    ("body", "arrays"),
    [
        ("return np.sum((a - x) ** 2 * np.exp(a[::-1]))", 0),
        ("x[1:] += 2 * a[0, 1:] - x[1:].max()", 0),
        ("x[x < 0] = 0", 0),
        ("x[1:] = x[:-1] + 1", 1),
        ("return np.sqrt(np.cumsum(x)) + 1", 1),
        ("for i in range(len(a)):\n        d = a[i] - a[0]\n        x += d / np.sum(d * d)", 0),
        ("v = np.ones(3)\n    for t in x:\n        v = v + t * np.array([v[1], v[2], 1])\n    return v[0]", 0),
    ],
)
def test_how_many_arrays_are_made(body, arrays):
    source = kernel_source(f"{HEADER}@kernel\ndef f(a: Array2D[f64], x: Array[f64]):\n    {body}\n")
    (steps,) = lowering.snapshots(source, RUNNABLE[0], None, None).values()
    assert steps[-1].text.count(" = allocate ") == arrays


def test_a_lane_cannot_have_an_array_of_unknown_size():
    text = "@kernel\ndef f(a: Array2D[f64]):\n    for i in foreach(len(a)):\n        a[i] = np.cumsum(a[i])\n"
    with pytest.raises(UserError, match=r"sample.py:6:16: error: this needs memory"):
        describe(kernel_source(HEADER + text), RUNNABLE[:1])


def test_array_code_needs_numpy_neither_to_build_nor_to_run():
    source = kernel_source(f"{HEADER}@kernel\ndef f(x: Array[f64]):\n    return np.median(x * 2)\n")
    assert not describe(source, RUNNABLE[:1]).needs_numpy
    script = (
        "import pathlib, sys; from msimd_build import compiler, targets; "
        "compiler.describe(compiler.KernelSource('sample', pathlib.Path(sys.argv[1])), [targets.host_target()]); "
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, source.path], check=True)
