"""Times exp, log, sin and tanh beside glibc's scalar and vector functions. Run it as `python -m benchmarks.maths`."""

import argparse
import ctypes
import os
import sys
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import machine, ours, sources
from benchmarks.cases import placed
from benchmarks.contenders import Call
from benchmarks.report import ratio, table
from benchmarks.timing import best_times
from benchmarks.workspace import BUILD, KERNELS, BenchmarkError, run

DOMAINS = {"exp": (-20, 20), "log": (0.001, 1000), "sin": (-10, 10), "tanh": (-5, 5)}
LENGTH = 16384
PACKAGE = "maths"
PRELUDE = """\
import math
from typing import TypeVar

from msimd_build.lang import Array, f32, f64, foreach, kernel

T = TypeVar("T", f32, f64)
"""
KERNEL = """
@kernel
def {name}(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x)):
        out[i] = math.{name}(x[i])
"""


def glibc(name: str, *flags: str) -> ctypes.CDLL:
    compiled, library = BUILD / f"{name}.o", BUILD / f"{name}.so"
    run("gcc", "-O3", "-fPIC", *flags, "-c", KERNELS / "maths.c", "-o", compiled)
    run("gcc", "-shared", compiled, "-lm", "-o", library)  # without -ffast-math, which would flush subnormals
    return ctypes.CDLL(str(library))


def in_c(library: ctypes.CDLL, name: str, x: NDArray[Any], out: NDArray[Any]) -> Call:
    pointers = (array.ctypes.data_as(ctypes.c_void_p) for array in (x, out))
    return partial(library[f"{name}_{x.dtype}"], *pointers, ctypes.c_long(len(x)))


def measure(target: str, rounds: int) -> str:
    os.environ["MSIMD_TARGET"] = target
    text = PRELUDE + "".join(KERNEL.format(name=name) for name in DOMAINS)
    texts = {"default": text, "fastmath": sources.with_fastmath(text)}
    ours.install_directly(PACKAGE, texts)
    modules = {mode: ours.chosen_variant(PACKAGE, mode) for mode in texts}
    libraries = {
        "glibc": glibc("scalar", f"-march={target}"),
        "libmvec": glibc("libmvec", f"-march={target}", "-ffast-math", "-mprefer-vector-width=512"),
    }
    rows = []
    for dtype, (name, domain) in product((np.float32, np.float64), DOMAINS.items()):
        x = placed(np.random.default_rng(0).uniform(*domain, LENGTH).astype(dtype))
        out = placed(x)
        calls = {key: in_c(library, name, x, out) for key, library in libraries.items()}
        calls |= {mode: partial(getattr(module, name), x, out) for mode, module in modules.items()}
        for key, call in calls.items():
            out[:] = np.nan
            call()
            if not np.allclose(out, getattr(np, name)(x), rtol=8 * np.finfo(dtype).eps, atol=0):
                raise BenchmarkError(f"{key} gives wrong answers for {name} on {x.dtype}")
        times = best_times(calls, rounds)
        nanoseconds = [f"{seconds / LENGTH * 1e9:.2f}" for seconds in times.values()]
        rows.append([f"`{name}`", f"`f{8 * x.itemsize}`", *nanoseconds, ratio(times["glibc"] / times["default"])])
    header = ["function", "type", *(f"{key}, ns" for key in times), "default against glibc"]
    variant = modules["default"].__msimd_target__
    return f"Variant `{variant}` on {machine.description()}.\n\n{table(header, rows, text_columns=2)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.maths", description=__doc__)
    parser.add_argument("--target", choices=("x86-64-v3", "x86-64-v4"), default="x86-64-v3")
    parser.add_argument("--rounds", type=int, default=50, help="samples of each contender (default: 50)")
    options = parser.parse_args()
    try:
        print(measure(options.target, options.rounds))
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
