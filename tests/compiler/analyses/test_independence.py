"""A `parallel` gives the answer that `range` would. It uses threads where it is proved or tested to be independent."""

import textwrap

import numpy as np
import pytest
from support.kernels import kernel_source, variant
from support.levels import RUNNABLE
from support.python import as_python

from msimd_build.compiler import describe
from msimd_build.errors import UserError

HEAD = """
@kernel
def f(x: Array[f64], out: Array[f64], grid: Array2D[f64], keys: Array[i64], n: int, k: int):
    for i in parallel(n):
"""


def kernel(body, head=HEAD):
    return head + textwrap.indent(body, " " * 8)


def verdict(body, head=HEAD):
    (loop,) = describe(kernel_source(kernel(body, head)), RUNNABLE[:1]).parallel_loops
    return loop.threads


@pytest.mark.parametrize(
    "body",
    [
        "out[i] += x[keys[i]]",
        "out[2 * i] = out[2 * i + 1]",
        "for j in foreach(k):\n grid[i, j] = grid[i, k - j]",
        "for j in range(k):\n grid[j, i] = 0",
        "for j in range(i + 1, n):\n grid[i, j] = grid[j, i] = x[j]",
        "for j in range(i + 1):\n grid[i, j] = grid[j, i] = x[j]",
        "for j in range(4):\n out[4 * i + j] = 0",
        "scratch = empty(k, f64)\nscratch[0] = x[i]\nout[i] = scratch[k - 1]",
        "row = grid[i]\nrow[:] = x",
    ],
)
def test_proved(body):
    assert verdict(body) == "always"


@pytest.mark.parametrize(
    "body",
    [
        "if x[i] > 0:\n out[0] += 1",
        "j = keys[i]\nwhile x[j] > 0:\n out[j] = 1\n j += 1",
        "out[int(out[i])] = 1",
        "for j in range(keys[i]):\n out[j] += 1",
    ],
)
def test_never_on_threads_or_only_after_a_test(body):
    assert verdict(body) != "always"


@pytest.mark.parametrize(
    "body",
    [
        "for j in range(k):\n out[j] = grid[i, j]\ngrid[i, 0] = out[k - 1]",
        "out[i // k] += x[i]",
        "out[i >> 3] = x[i]",
        "out[i % 4] += x[i]",
        "for j in foreach(k):\n out[i + j] += x[i] * x[j]",
        "for j in range(i + 1, n):\n out[i] += x[j]\n out[j] -= x[j]",
        "out[i + 1] = out[i]",
        "out[0] = x[i]",
        "out[:] = x[i]",
    ],
)
def test_a_collision_that_the_indices_show_is_refused(body):
    with pytest.raises(UserError, match=r"(?s)sample.py:\d+:\d+: error: iteration \d+ stores into an element of 'out'"):
        verdict(body)
    assert verdict(body, HEAD.replace("parallel(n)", "parallel(n, independent=True)")) == "always"


def test_a_loop_that_must_run_in_order_is_noted_in_the_build_s_log(capfd):
    variant(kernel("if x[i] > 0:\n out[0] += 1"))
    note = "sample.py:4:5: this `parallel` runs in order, since at line 6, other iterations may use the same element"
    assert note in capfd.readouterr().err


N = 600
RNG = np.random.default_rng(0)
PERMUTATION, REPEATS = RNG.permutation(N), RNG.integers(0, 9, N)
OFFSETS = np.cumsum([0, *RNG.integers(0, 4, N)])
ONE_FALLS = np.where(np.arange(N + 1) == N - 9, 0, OFFSETS)
ONE_REPEAT = np.append(PERMUTATION[:-1], PERMUTATION[-9])

# A body, then `keys` and `k` for which its iterations are independent, and for which they are not.
TESTED = {
    "permutation": ("j = keys[i]\nv = out[j]\nout[j] = v + x[i]", (PERMUTATION, 0), (ONE_REPEAT, 0)),
    "histogram": ("out[keys[i]] += x[i]", (np.arange(N), 0), (REPEATS, 0)),
    "sparse_rows": ("for j in range(keys[i], keys[i + 1]):\n out[j] += x[i]", (OFFSETS, 0), (ONE_FALLS, 0)),
    "slices": ("out[keys[i] : keys[i + 1]] = x[i]", (OFFSETS, 0), (ONE_FALLS, 0)),
    "groups": ("for j in range(i, min(i + k, n)):\n out[keys[j]] += x[i]", (PERMUTATION, 1), (PERMUTATION, 2)),
    "selected": (
        "if keys[i] > k:\n out[keys[i]] += x[i]",
        (np.maximum(PERMUTATION, 50), 50),
        (np.maximum(PERMUTATION, 50), 49),
    ),
    "pitch": ("for j in range(keys[0]):\n out[i * k + j] += x[i]", ([3], 3), ([4], 3)),
    "collapsed": ("grid[i // k, i % k % keys[0]] += x[i]", ([30], 30), ([30], 31)),
    "tiles": (
        "for r in range(k):\n for c in foreach(2):\n  grid[i // 20 * 2 + r, i % 20 * 2 + c] += x[i]",
        ([], 2),
        ([], 3),
    ),
    "reads_another": ("out[keys[i]] = out[k] + x[i]", (PERMUTATION, N), (PERMUTATION, PERMUTATION[-9])),
}

# Each iteration takes long enough for the loop to be worth sharing, and says which thread it ran on.
WITNESS = """
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>
int64_t thread(void) { usleep(1); return (int64_t)pthread_self(); }
"""
WATCHED = HEAD.replace("k: int", "k: int, threads: Array[i64]") + "        threads[i] = thread()\n"
TEXT = "".join(kernel(body, WATCHED.replace("def f", f"def {name}")) for name, (body, *_) in TESTED.items())


@pytest.fixture(scope="module")
def module():
    return variant('@extern("thread.c")\ndef thread() -> int: ...\n' + TEXT, files={"thread.c": WITNESS})


@pytest.mark.parametrize("name", TESTED)
@pytest.mark.parametrize("is_independent", [True, False])
def test_what_turns_on_the_data_is_tested_on_entry(module, name, is_independent):
    keys, k = TESTED[name][1 if is_independent else 2]
    outcomes = []
    for function in (getattr(as_python("def thread(): return 0\n" + TEXT), name), getattr(module, name)):
        out, grid, threads = np.zeros(4 * N), np.zeros((64, 40)), np.zeros(N, np.int64)
        function(np.arange(1.0, N + 1), out, grid, np.array(keys, np.int64), N, k, threads)
        outcomes.append([out.tolist(), grid.tolist()])
    assert outcomes[0] == outcomes[1]
    assert (len(set(threads)) > 1) == is_independent


BEST = """
@kernel
def f(x: Array[f64], keys: Array[i64], names: Array[i64]):
    best, name = math.inf, -1
    for i in parallel(len(x)):
        {}
    return name
"""


@pytest.mark.parametrize(
    ("body", "threads"),
    [
        ("if x[i] < best: best = x[i]; name = names[i]", "if tested"),
        ("if x[i] < best: best = x[i]; name = names[keys[i]]", "never"),
        ("if not x[i] < best: continue\n        best = x[i]; name = names[keys[i]]", "never"),
    ],
)
@pytest.mark.parametrize("kind", ["parallel", "foreach"])
def test_a_branch_that_range_skips_does_not_raise(body, threads, kind):
    source, n = BEST.format(body), 300_000
    assert verdict("", source) == threads
    f, x = variant(source.replace("parallel", kind)).f, np.r_[2.0, 1.0, np.arange(n, 2, -1)]
    assert f(x, np.arange(n), np.array([7, 8])) == 8
    assert f(x[2:], np.arange(n), np.arange(n)) == n - 3
    with pytest.raises(IndexError, match="index 2 "):
        f(x[2:], np.arange(n), np.array([7, 8]))


def test_the_best_iteration_cannot_keep_its_own_array():
    body = "row = zeros(len(x))\n        if x[i] < best: best = x[i]; kept = row"
    source = (
        BEST.format(body).replace("name = math.inf, -1", "kept = math.inf, zeros(4)").replace("n name", "n kept[0]")
    )
    with pytest.raises(UserError, match="lasts for only one iteration"):
        verdict("", source)
