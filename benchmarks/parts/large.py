"""The streaming kernels on arrays far beyond cache, beside the machine's copy bandwidth."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.cases import array_bytes
from benchmarks.report import Section, ratio, table
from benchmarks.timing import best_times

TOTAL_BYTES = 400_000_000
MOST_ROUNDS = 3  # each call is long enough to average out a disturbance


def measure(bench: Bench) -> Iterator[Section]:
    source = np.ones(TOTAL_BYTES // 2, np.uint8)
    copy = partial(np.copyto, np.empty_like(source), source)
    rows = []
    for case in (case for case in bench.cases if case.streams):
        arguments = bench.checked_arguments(case, case.size * TOTAL_BYTES // array_bytes(case.arguments()))
        calls = {each.name: each.bind(case, arguments) for each in (bench.ours.default, *bench.peers.tuned)}
        times = best_times({**calls, "copy": copy}, min(bench.rounds, MOST_ROUNDS))
        peer = bench.best_peer(times)
        rates = [array_bytes(arguments) / times[name] for name in (peer, "default")] + [TOTAL_BYTES / times["copy"]]
        rows.append([case.name, peer, *(f"{rate / 1e9:.1f}" for rate in rates), ratio(times[peer] / times["default"])])
    header = ["kernel", "best peer", "its GB/s", "our GB/s", "copy GB/s", "default speed"]
    yield Section("large", table(header, rows, text_columns=2))
