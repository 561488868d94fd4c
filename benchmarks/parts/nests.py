"""Loops as people first write them, against Numba on the same text and against the libraries."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from statistics import geometric_mean
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import ours, peers, sources
from benchmarks.bench import Bench
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import best_times
from benchmarks.workspace import BenchmarkError

if TYPE_CHECKING:
    from benchmarks.nest_cases import NestCase

PASSES = 3  # through all the cases, so that a slow spell spoils none

# What each library reads as it is imported. OMP_NUM_THREADS would also hold our own pool to one, in other parts.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_AVX2_ONLY = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "OPENCV_IPP": "avx2",
}

Functions = Mapping[str, Callable[..., Any]]


def environment(avx2_only: bool) -> dict[str, str]:
    """That in which this part must start."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return inherited | _ONE_THREAD | (_AVX2_ONLY if avx2_only else {})


def measure(bench: Bench) -> Iterator[Section]:
    from benchmarks import nest_cases  # only this part needs the libraries

    if bench.avx2_only:
        nest_cases.hold_to_avx2()
    bench.install("nests", {"default": sources.NESTS})
    module, numbas = (
        ours.chosen_variant("nests", "default"),
        peers.numba_modules("nests", sources.NESTS, bench.avx2_only),
    )
    times: dict[str, dict[str, float]] = {name: {} for name in nest_cases.NEST_CASES}
    for _ in range(PASSES):
        for name, case in nest_cases.NEST_CASES.items():
            functions = {who: getattr(each, case.kernel) for who, each in {"ours": module, **numbas}.items()}
            for who, time in _timed(name, case, functions | case.libraries, bench.rounds // PASSES + 1).items():
                times[name][who] = min(time, times[name].get(who, time))
    common = {name: times.pop(name) for name in nest_cases.COMMON}
    yield Section("nests", _table(common, list(numbas)))
    yield Section("awkward", _table(times, list(numbas)))


def _timed(name: str, case: "NestCase", functions: Functions, rounds: int) -> dict[str, float]:
    """Once each has given our answer."""
    arguments = case.arguments()
    untouched, answers = np.copy(arguments[-1]), {}
    for who, function in functions.items():
        if isinstance(arguments[-1], np.ndarray):
            arguments[-1][...] = untouched
        result = function(*arguments)
        answers[who] = np.copy(arguments[-1]) if result is None else np.copy(result) if who == "ours" else result
        if not case.agrees(answers["ours"], answers[who]):
            raise BenchmarkError(f"{name}: {who} disagrees with ours")
    return best_times({who: partial(function, *arguments) for who, function in functions.items()}, rounds)


def _table(times: Mapping[str, Mapping[str, float]], numbas: list[str]) -> str:
    rows, speeds = [], []
    for name, time in times.items():
        rivals = {who: each / time["ours"] for who, each in time.items() if who != "ours"}
        library = min((who for who in rivals if who not in numbas), key=rivals.__getitem__, default="")
        speeds.append((min(rivals[who] for who in numbas), min(rivals.values())))
        against = [ratio(speeds[-1][0]), ratio(rivals[library]) if library else "", ratio(speeds[-1][1])]
        rows.append([name, library, duration(time["ours"]), *against])
    for label, summary in ((MEAN, geometric_mean), ("least", min)):
        numba, best = (ratio(summary(column)) for column in zip(*speeds, strict=True))
        rows.append([label, "", "", numba, "", best])
    header = ["case", "best library", "our time", "against Numba", "against that library", "against the best"]
    return table(header, rows, text_columns=2)
