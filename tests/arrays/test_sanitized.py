"""Array code frees what it makes, on error paths too, and the runtime never touches what it has freed."""

import os
import subprocess
import sys

import pytest
from support.kernels import kernel_source, variant_files
from support.levels import RUNNABLE
from support.sanitizers import fixed_addresses

from msimd_build.build.toolchain import find_toolchains

FLAGS = ["-fsanitize=address", "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"]

KERNELS = """
import numpy as np

@kernel
def churn(x: Array[f64], picks: Array[i64], stop: int):
    kept = np.sort(x)
    for step in range(12):
        kept = np.append(kept[1:], np.cumsum(kept)[-1] / 1024)[::-1]
        if step == stop:
            kept[picks] = np.sort(x)[1:]
    return kept

@kernel
def on_threads(a: Array2D[f64], picks: Array[i64]):
    out = np.empty(len(a))
    for i in parallel(len(a)):
        out[i] = np.sort(a[i])[picks[i]]
    return out

@kernel
def too_large(x: Array[f64], n: int):
    kept = np.cumsum(x)
    return kept, np.zeros(n)
"""

CALLS = """
import ctypes, importlib.util, sys
import numpy as np

spec = importlib.util.spec_from_file_location("sample", sys.argv[1])
k = importlib.util.module_from_spec(spec)
x, a, ones = np.arange(50.0)[::-1], np.ones((2000, 200)), np.ones(2000, np.int64)
spec.loader.exec_module(k)

def calls():
    expected = np.sort(x)
    for _ in range(12):
        expected = np.append(expected[1:], np.cumsum(expected)[-1] / 1024)[::-1]
    assert np.array_equal(k.churn(x, ones, -1), expected)
    assert k.on_threads(a, ones).sum() == 2000
    for exception, call in (
        (IndexError, lambda: k.churn(x, np.array([50]), 7)),
        (ValueError, lambda: k.churn(x, ones, 7)),
        (IndexError, lambda: k.on_threads(a, np.arange(2000))),
        (ValueError, lambda: k.too_large(x, -1)),
        (MemoryError, lambda: k.too_large(x, 2**50)),
    ):
        try:
            call()
        except exception:
            continue
        raise SystemExit(f"no {exception.__name__}")

calls()
ctypes.CDLL(None).__lsan_do_recoverable_leak_check()
print("checked")
for _ in range(5):
    ctypes.CDLL(None).malloc(12345)
ctypes.CDLL(None).__lsan_do_recoverable_leak_check()
"""


@pytest.mark.rig
@pytest.mark.skipif(sys.platform != "linux", reason="preloads Linux's sanitizers")
def test_nothing_leaks():
    toolchains = find_toolchains(cc=["gcc", *FLAGS], link_flags=FLAGS)
    (built,) = variant_files(kernel_source(KERNELS), RUNNABLE[:1], None, toolchains).values()
    environment = os.environ | {
        "LD_PRELOAD": subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip(),
        "ASAN_OPTIONS": "leak_check_at_exit=0:allocator_may_return_null=1:max_free_fill_size=100000",
        "PYTHONMALLOC": "malloc",
    }
    command = [*fixed_addresses(), sys.executable, "-c", CALLS, built]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "checked\n", done.stderr
    assert "ffi_call" in done.stderr or "libffi" in done.stderr, "a deliberate leak went unseen"
    assert built.name not in done.stderr and "msimd" not in done.stderr, done.stderr
