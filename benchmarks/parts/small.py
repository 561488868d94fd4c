"""Arrays of 16 and 100 elements, where the call and the loop's tail dominate."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import Bench
from benchmarks.cases import emptied
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import SHORT_TURN_SECONDS, call_times

SIZES = (16, 100)


def measure(bench: Bench) -> Iterator[Section]:
    # Whole calls, so only Numba competes: the cost of ctypes would drown the other peers' kernels.
    ours, numba = bench.ours.default, bench.peers.numba
    rows = []
    speeds: dict[int, list[float]] = {size: [] for size in SIZES}
    for case in bench.cases:
        empty = call_times(case, emptied(case.arguments(SIZES[0])), [ours], bench.rounds, SHORT_TURN_SECONDS)
        row = [case.name, duration(empty[ours.name])]
        for size in SIZES:
            arguments = bench.checked(case, case.arguments(size), numba)
            times = call_times(case, arguments, [ours, *numba], bench.rounds, SHORT_TURN_SECONDS)
            our_time = times.pop(ours.name)
            row.append(duration(our_time))
            if times:
                speeds[size].append(min(times.values()) / our_time)
            row.append(ratio(speeds[size][-1]) if times else "missing")
        rows.append(row)
    if numba:
        rows.append([MEAN, "", *(cell for size in SIZES for cell in ("", ratio(geometric_mean(speeds[size]))))])
    header = ["kernel", "empty", *(cell for size in SIZES for cell in (f"{size} elements", "against Numba"))]
    yield Section("small", table(header, rows))
