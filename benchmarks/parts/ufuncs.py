"""Ufuncs and gufuncs, against Numba's `vectorize` and `guvectorize` of the same bodies."""

import ast
import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks import ours
from benchmarks.bench import Bench
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import best_times
from benchmarks.workspace import CHECKOUT, BenchmarkError

SOURCE = (CHECKOUT / "benchmarks/kernels/ufuncs.py").read_text("utf-8")
SIZE = 16_384
REALS = (np.float32, np.float64)

Make = Callable[..., Any]  # gives an array of a shape, with numbers between 0 and 1


class Case(NamedTuple):
    function: str
    operands: str
    arguments: Callable[[Make], tuple[Any, ...]]
    method: str = "__call__"
    dtypes: tuple[type, ...] = REALS


def _vectors(count: int) -> Callable[[Make], tuple[Any, ...]]:
    return lambda make: tuple(make(SIZE) for _ in range(count))


MATHS = [
    Case("logit", "contiguous", _vectors(1)),
    Case("logit", "every other element", lambda make: (make(2 * SIZE)[::2],)),
    Case("gelu", "contiguous", _vectors(1)),
    Case("normal_density", "two scalars", lambda make: (make(SIZE), make(1)[0], make(1)[0])),
    Case("haversine", "contiguous", _vectors(4)),
    Case("haversine", "columns with rows", lambda make: (make(128, 1), make(128, 1), make(128), make(128))),
    Case("log_add", "contiguous", _vectors(2)),
]
OTHERS = [
    Case("add", "contiguous", _vectors(2)),
    Case("add", "a scalar", lambda make: (make(SIZE), make(1)[0])),
    Case("add", "a column with a row", lambda make: (make(16, 1), make(1024))),
    Case("add", "every other element", lambda make: (make(2 * SIZE)[::2], make(SIZE))),
    Case("add", "two columns", lambda make: tuple(make(SIZE, 3).T[:2])),
    Case("add", "4 elements", lambda make: (make(4), make(4))),
    Case("add", "reduce", _vectors(1), "reduce"),
    Case("add", "reduce the first axis", lambda make: (make(128, 128),), "reduce"),
    Case("add", "accumulate", _vectors(1), "accumulate"),
    Case("log_add", "reduce", _vectors(1), "reduce"),
    Case("huber", "a scalar", lambda make: (make(SIZE), make(1)[0])),
    Case("common_divisor", "contiguous", _vectors(2), dtypes=(np.int64,)),
    Case("distance", "rows of 3", lambda make: (make(4096, 3), make(4096, 3))),
    Case("distance", "rows of 128 with one", lambda make: (make(128, 128), make(128))),
    Case("softmax", "rows of 128", lambda make: (make(128, 128),)),
]


def measure(bench: Bench) -> Iterator[Section]:
    bench.install("ufuncs", {"default": SOURCE})
    module, rivals = vars(ours.chosen_variant("ufuncs", "default")), _with_numba(bench.avx2_only)
    for name, cases in (("ufuncs with maths", MATHS), ("other ufuncs", OTHERS)):
        rows, speeds = [], []
        for case in cases:
            for dtype in case.dtypes:
                our_time, numba_time = _times(case, dtype, [module[case.function], rivals[case.function]], bench.rounds)
                speeds.append(numba_time / our_time)
                rows.append([case.function, case.operands, dtype.__name__, duration(our_time), ratio(speeds[-1])])
        rows += [[MEAN, "", "", "", ratio(geometric_mean(speeds))], ["least", "", "", "", ratio(min(speeds))]]
        yield Section(name, table(["function", "operands", "dtype", "our time", "against Numba"], rows, text_columns=3))


def _with_numba(avx2_only: bool) -> dict[str, np.ufunc]:
    """The real ufuncs behind Numba's wrappers, which would only add to the time of a call."""
    if avx2_only:
        os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    import numba

    found = {}
    for node in (each for each in ast.parse(SOURCE).body if isinstance(each, ast.FunctionDef)):
        (decorator,), count = node.decorator_list, len(node.args.args)
        names = ["int64"] if ast.unparse(node.args.args[0]).endswith("i64") else ["float32", "float64"]
        node.decorator_list, node.returns = [], None
        for parameter in node.args.args:
            parameter.annotation = None
        exec(ast.unparse(node), scope := {"math": math})
        if isinstance(decorator, ast.Call):
            types = [f"void({', '.join([f'{name}[:]'] * count)})" for name in names]
            compile_ = numba.guvectorize(types, ast.literal_eval(decorator.args[0]))
        else:
            compile_ = numba.vectorize([f"{name}({', '.join([name] * count)})" for name in names])
        found[node.name] = compile_(scope[node.name]).ufunc
    return found


def _times(case: Case, dtype: type, functions: list[np.ufunc], rounds: int) -> list[float]:
    """Once they have agreed."""
    generator, scale = np.random.default_rng(0), 1 if dtype in REALS else 10**6
    arguments = case.arguments(lambda *shape: (scale * generator.uniform(0.05, 0.95, shape)).astype(dtype))
    calls = [
        partial(each if case.method == "__call__" else getattr(each, case.method), *arguments) for each in functions
    ]
    own, theirs = (call() for call in calls)
    if own.dtype != theirs.dtype or not np.allclose(own, theirs, rtol=1e-4, atol=1e-5):
        raise BenchmarkError(f"{case.function}, {case.operands}: Numba disagrees with ours")
    return list(best_times(dict(enumerate(calls)), rounds).values())
