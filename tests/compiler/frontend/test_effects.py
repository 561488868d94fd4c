import contextlib
import io
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.as_python import interpreted
from support.kernels import kernel_source, variant
from support.levels import RUNNABLE

from msimd_build.compiler import describe


@pytest.fixture(scope="module")
def k(request):
    return variant(request.path.parent / "samples" / "effects.py")


@pytest.mark.parametrize("n", [-3, 1, 200])
@pytest.mark.parametrize("first", [0.1, 1e22, -np.inf, np.nan])
def test_print_writes_what_python_does(k, sample, capsys, n, first):
    interpreted(sample)["report"](np.array([first, *range(40)]), n)
    expected = capsys.readouterr().out
    k.report(np.array([first, *range(40)]), n)
    assert capsys.readouterr().out == expected


def test_print_takes_the_gil_back(k, capsys):
    k.print_after_long_work(np.ones(1_000_000))
    k.traced(np.arange(1000.0))
    assert capsys.readouterr().out == "1000000.0\n" + "".join(f"saw {n}.0\n" for n in range(1000))


def test_a_failure_to_print_ends_the_call(k):
    x, closed = np.zeros(100_000), io.StringIO()
    closed.close()
    for call in (k.print_after_long_work, k.traced):
        with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed file"):
            call(x)
    assert x[0] == 0
    with contextlib.redirect_stdout(None):
        k.print_after_long_work(x)
    assert x[0] == 1


def test_messages_hold_values(k):
    x = np.zeros(100, np.float32)
    x[[37, 60]] = 2.125, 3
    with pytest.raises(ValueError, match=r"^x\[37\] is 2.12, which is 100% outside \[0.0, 1.5\]$"):
        k.check_range(x, 0, 1.5)
    with pytest.raises(AssertionError, match=r"^2.0 > 0.1, with 100 items from 0$"):
        k.check_range(x, 2, 0.1)
    k.check_range(x[:0], 0, 1)


def test_exceptions_of_the_package_and_of_numpy(k, sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "effects", module := SimpleNamespace(**interpreted(sample)))
    with pytest.raises(module.Diverged, match=r"^after 3 steps$"):
        k.give_up(3)
    with pytest.raises(np.linalg.LinAlgError, match=r"^singular$"):
        k.give_up(0)


def test_the_depth_of_recursion(k):
    assert k.depth(1_000_000) == 1_000_000
    for n in (1_000_001, 0):
        with pytest.raises(RecursionError, match=r"descend\(\) nest more than 1,000,000 deep"):
            k.depth(n)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a timer's signal")
def test_a_signal_stops_a_long_recursion(k):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        start = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            k.fibonacci(45)
        assert time.process_time() - start < 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_parallel_that_prints_or_appends_runs_in_order_and_says_so(k, sample):
    x = np.tile([1.0, -1.0], 50_000)
    np.testing.assert_array_equal(k.collect(x)[:50_000], np.arange(100_000, 0, -2))
    reports = describe(kernel_source(sample), RUNNABLE[:1]).parallel_loops
    assert [each.reason for each in reports] == ["it prints", "it changes a list from outside"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_lists_and_what_they_hold_are_freed(k):
    program = f"""
import importlib.util, re
spec = importlib.util.spec_from_file_location("effects", {k.__file__!r})
k = importlib.util.module_from_spec(spec)
spec.loader.exec_module(k)
print(k.churn(2000, 50_000), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    total, kilobytes = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert float(total) == sum(range(1997)) + 1997 * 50_000
    assert int(kilobytes) < 100_000
