"""Arrays of 16 and 100 elements, where the call and the loop's tail dominate."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import Bench
from benchmarks.cases import emptied
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import best_times

SIZES = (16, 100)


def measure(bench: Bench) -> Iterator[Section]:
    # Whole calls, so only Numba competes: the cost of ctypes would drown the other peers' kernels.
    ours, numba = bench.ours.default, bench.peers.numba
    calls = {}
    for case in bench.cases:
        calls[case.name, 0, ours.name] = ours.bind(case, emptied(case.arguments(SIZES[0])))
        for size in SIZES:
            arguments = bench.checked(case, case.arguments(size), numba)
            calls |= {(case.name, size, each.name): each.bind(case, arguments) for each in (ours, *numba)}
    times = best_times(calls, bench.rounds, is_brief=lambda _: True)

    def speed(kernel: str, size: int) -> float:
        return min(times[kernel, size, each.name] for each in numba) / times[kernel, size, ours.name]

    kernels = [case.name for case in bench.cases]
    rows = [[kernel, duration(times[kernel, 0, ours.name])] for kernel in kernels]
    for kernel, row in zip(kernels, rows, strict=True):
        for size in SIZES:
            row += [duration(times[kernel, size, ours.name]), ratio(speed(kernel, size)) if numba else "missing"]
    if numba:
        means = (geometric_mean(speed(kernel, size) for kernel in kernels) for size in SIZES)
        rows.append([MEAN, "", *(cell for mean in means for cell in ("", ratio(mean)))])
    header = ["kernel", "empty", *(cell for size in SIZES for cell in (f"{size} elements", "against Numba"))]
    yield Section("small", table(header, rows))
