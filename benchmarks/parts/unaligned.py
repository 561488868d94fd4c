"""The suite on arrays that start one element into a cache line."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import Bench
from benchmarks.report import MEAN, Section, ratio, table
from benchmarks.timing import best_times, kernel_times


def measure(bench: Bench) -> Iterator[Section]:
    ours = bench.ours
    rows, speeds = [], []
    for case in bench.cases:
        shifted = bench.checked(case, case.arguments(offset=1), bench.peers.tuned)
        times = kernel_times(case, shifted, [ours.default, ours.fastmath, *bench.peers.tuned], bench.rounds)
        calls = {"aligned": ours.default.bind(case, case.arguments()), "shifted": ours.default.bind(case, shifted)}
        own = best_times(calls, bench.rounds)
        peer = bench.best_peer(times).name
        speeds.append(
            [times[peer] / times["default"], times[peer] / times["fastmath"], own["aligned"] / own["shifted"]]
        )
        rows.append([case.name, peer, *map(ratio, speeds[-1])])
    rows.append([MEAN, "", *(ratio(geometric_mean(column)) for column in zip(*speeds, strict=True))])
    header = ["kernel", "best peer", "default speed", "fastmath speed", "default against itself, aligned"]
    yield Section("unaligned", table(header, rows, text_columns=2))
