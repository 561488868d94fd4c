"""What a call, an import and the first result cost, against Numba."""

import os
import sys
from collections.abc import Iterator, Sequence

from benchmarks import answers, ours, peers, sources
from benchmarks.bench import Bench
from benchmarks.cases import CASES
from benchmarks.contenders import from_extension
from benchmarks.report import Section, duration, ratio, table
from benchmarks.timing import call_times
from benchmarks.workspace import CHECKOUT, run

PACKAGE = "calls"
TINY = 4
CALLS = {"variance": "one array", "dot": "two arrays", "saxpy": "a scalar and three arrays"}
MOST_STARTS = 5


def measure(bench: Bench) -> Iterator[Section]:
    bench.install(PACKAGE, {"suite": sources.SUITE})
    contenders = [from_extension("ours", ours.chosen_variant(PACKAGE, "suite")), *bench.peers.numba[:1]]
    rows = []
    for name, shape in CALLS.items():
        case = CASES[name]
        arguments = case.arguments(TINY)
        answers.check(case, arguments, bench.peers.plain, contenders)  # which also fills Numba's cache
        times = call_times(case, arguments, contenders, bench.rounds)
        rows.append(_row(f"call `{name}`: {shape}", *times.values()))
    modules = [f"{PACKAGE}.suite", peers.NUMBA_MODULE.stem][: len(contenders)]
    imports, first_results = zip(*_start_times(modules, min(bench.rounds, MOST_STARTS)), strict=True)
    rows += [_row(f"import {len(CASES)} kernels", *imports), _row("import, and the first result", *first_results)]
    yield Section("calls", table(["", "ours", "Numba", "our speed"], rows))


def _start_times(modules: Sequence[str], rounds: int) -> list[list[float]]:
    """For each module, the least seconds to import it and to get a result from it."""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (ours.SITE, peers.FOLDER, CHECKOUT)))}
    samples: dict[str, list[list[str]]] = {module: [] for module in modules}
    for _ in range(rounds):
        for module in modules:
            samples[module].append(run(sys.executable, "-m", "benchmarks.first_result", module, env=env).split())
    return [[min(map(float, column)) for column in zip(*runs, strict=True)] for runs in samples.values()]


def _row(label: str, our_time: float, numba_time: float | None = None) -> list[str]:
    if numba_time is None:
        return [label, duration(our_time), "missing", ""]
    return [label, duration(our_time), duration(numba_time), ratio(numba_time / our_time)]
