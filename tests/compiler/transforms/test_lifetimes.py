"""Memory follows what is live, whatever the trip counts, and nothing that is live is freed."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
from support.kernels import variant
from support.python import as_python

SOURCE = """
@helper
def stepped(old):
    new = empty(len(old) + 1, f64)
    new[0] = 1
    for j in foreach(len(old)):
        new[j + 1] = old[j] + 1
    return new

@kernel
def steps(n: int, k: int):
    current = zeros(k, f64)
    for _ in range(n):
        following = empty(k, f64)
        for j in foreach(k):
            following[j] = current[j] + 1
        current = following
    return current[0]

@kernel
def through_views(n: int, k: int):
    first = older = old = zeros(k, f64)
    step = 0
    while step < n:
        new = stepped(old)[1 + step % 2 :]
        new[0] += older[0] % 7
        older, old = old, stepped(new) if step % 2 else new
        step += 1
    return first[0] + older[0] + old[k - 1]

@kernel
def keeps_the_best(n: int, k: int):
    best = zeros(k, f64)
    for step in range(n):
        trial = zeros(k + step % 3, f64)
        trial.fill(step * 37 % 101)
        if trial[0] > best[0]:
            best = trial
    return best[k - 1]

@kernel
def on_threads(n: int, k: int):
    shared, total = zeros(k, f64), 0.0
    shared[0] = 2
    for _ in parallel(4):
        current = stepped(shared)
        for _ in range(n // 4):
            current = stepped(current[:k])
        total += current[1] + shared[0]
    return total

@kernel
def fails(n: int, k: int):
    current = stepped(zeros(k, f64))
    return stepped(current)[n + k + 2]

@kernel
def small(n: int, k: int):
    old = zeros(2, f64)
    for _ in range(n):
        new = zeros(2, f64)
        new[0], new[1] = old[1], (old[0] + old[1] + 1) % 1000
        old = new
    return old[0]

@kernel
def twice(n: int):
    a = zeros(4, i64)
    return a, a[:n], a
"""
LOOPS = ["steps", "through_views", "keeps_the_best", "on_threads", "small"]


@pytest.fixture(scope="module")
def module():
    return variant(SOURCE)


@pytest.mark.parametrize("name", LOOPS)
def test_what_is_live_is_kept(module, name):
    for n in (0, 1, 2, 9, 40):
        assert getattr(module, name)(n, 20) == getattr(as_python(SOURCE), name)(n, 20)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's units")
def test_what_is_dead_is_freed(module):
    script = f"""
        import contextlib, importlib.util, resource
        spec = importlib.util.spec_from_file_location("sample", {module.__file__!r})
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        before = resource.getrusage(0).ru_maxrss
        for name in {LOOPS}:
            getattr(module, name)(3000, 20_000)
        for _ in range(3000):
            with contextlib.suppress(IndexError):
                module.fails(0, 20_000)
        print(resource.getrusage(0).ru_maxrss - before)
    """
    kilobytes = int(subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)]))
    assert kilobytes < 20_000  # each loop makes 480 MB in all


def test_results_may_share_an_array(module):
    whole, part, again = module.twice(2)
    part[:] = 5
    assert again is whole and np.array_equal(whole, [5, 5, 0, 0]) and len(part) == 2
