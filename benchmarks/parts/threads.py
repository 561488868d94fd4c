"""`parallel` against the same kernels with `range`, and a work-group transpose against NumPy."""

import operator
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks import answers, machine, ours, sources
from benchmarks.bench import Bench
from benchmarks.cases import Case, complex_grid
from benchmarks.contenders import Contender, from_extension
from benchmarks.report import Section, duration, ratio, table
from benchmarks.timing import best_times, call_times

PACKAGE = "threads"
TINY = Case("double", 4, "x 4 `f32`", lambda d, n: (d.reals((n, 4)), np.empty((n, 4), np.float32)))
SCALING = (
    Case("mandelbrot", 1024, "x 512 points", lambda _, n: (*complex_grid(512, n), np.empty((512, n), np.int32))),
    Case("nbody", 8192, "bodies", lambda d, n: (d.reals(n), d.reals(n), d.reals(n), np.empty(n, np.float32))),
    TINY,
)
TRANSPOSE = Case("transpose", 4096, "x 4,096 `f32`", lambda d, n: (d.reals((n, n)), np.empty((n, n), np.float32)))
NUMPY = Contender("NumPy", "NumPy", lambda _, arguments: partial(np.copyto, arguments[1], arguments[0].T))


def measure(bench: Bench) -> Iterator[Section]:
    bench.install(PACKAGE, {"serial": sources.without_threads(sources.THREADED), "threaded": sources.THREADED})
    serial, threaded = (from_extension(name, ours.chosen_variant(PACKAGE, name)) for name in ("serial", "threaded"))

    header = ["kernel", "input", "`range`", f"`parallel`, {machine.cores()} cores", "speed-up", "separate calls"]
    rows = [_scaling(case, serial, threaded, bench.rounds) for case in SCALING]
    yield Section("threads", table(header, rows, text_columns=2))

    arguments = TRANSPOSE.arguments()
    answers.check(TRANSPOSE, arguments, NUMPY, [serial, threaded])
    times = call_times(TRANSPOSE, arguments, [NUMPY, serial, threaded], bench.rounds)
    labels = ("`np.copyto(out, a.T)`", "work-groups, one thread", "work-groups, `parallel`")
    rows = [
        [label, duration(time), ratio(times["NumPy"] / time)]
        for label, time in zip(labels, times.values(), strict=True)
    ]
    yield Section("transpose", table(["4,096 x 4,096 `f32`", "time", "speed"], rows))


def _scaling(case: Case, serial: Contender, threaded: Contender, rounds: int) -> list[str]:
    arguments = case.arguments()
    answers.check_same_bits(case, arguments, serial, threaded)
    calls = {each.name: each.bind(case, arguments) for each in (serial, threaded)}
    copies = [serial.bind(case, case.arguments()) for _ in range(machine.cores())]
    with ThreadPoolExecutor(len(copies)) as pool:
        if case is not TINY:
            calls["copies"] = lambda: list(pool.map(operator.call, copies))
        times = best_times(calls, rounds)
    one, many = times[serial.name], times[threaded.name]
    separate = "" if case is TINY else ratio(len(copies) * one / times["copies"])
    return [case.name, f"{case.size:,} {case.input}", duration(one), duration(many), ratio(one / many), separate]
