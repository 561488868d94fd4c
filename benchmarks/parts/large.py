"""The streaming kernels on arrays far beyond cache, beside the machine's copy bandwidth."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.cases import array_bytes
from benchmarks.report import Section, ratio, table
from benchmarks.timing import best_times, call_times

TOTAL_BYTES = 300_000_000
MOST_ROUNDS = 5  # each call is long enough to average out a disturbance


def measure(bench: Bench) -> Iterator[Section]:
    source = np.ones(TOTAL_BYTES // 2, np.uint8)
    copy = partial(np.copyto, np.empty_like(source), source)
    rounds = min(bench.rounds, MOST_ROUNDS)
    rows = []
    for case in (case for case in bench.cases if case.streams):
        in_cache = call_times(case, case.arguments(), bench.peers.tuned, rounds)
        rivals = [bench.best_peer(in_cache, family) for family in bench.peers.families]
        size = case.size * TOTAL_BYTES // array_bytes(case.arguments())
        arguments = bench.checked(case, case.arguments(size), rivals)
        calls = {each.name: each.bind(case, arguments) for each in (bench.ours.default, *rivals)}
        times = best_times({**calls, "copy": copy}, rounds)
        peer = bench.best_peer(times).name
        rates = [array_bytes(arguments) / times[name] for name in (peer, "default")] + [TOTAL_BYTES / times["copy"]]
        rows.append([case.name, peer, *(f"{rate / 1e9:.1f}" for rate in rates), ratio(times[peer] / times["default"])])
    header = ["kernel", "best peer", "its GB/s", "our GB/s", "copy GB/s", "default speed"]
    yield Section("large", table(header, rows, text_columns=2))
