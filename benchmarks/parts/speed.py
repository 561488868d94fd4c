"""The suite on aligned arrays that fit in cache, against the best peer and the plain wheel."""

from collections.abc import Iterator, Mapping
from statistics import geometric_mean

from benchmarks import machine
from benchmarks.bench import Bench
from benchmarks.cases import CORE
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import kernel_times
from msimd_build.tools.bench.chart import Bar, ratio_chart

Times = Mapping[str, Mapping[str, float]]  # seconds, by kernel and contender


def measure(bench: Bench) -> Iterator[Section]:
    ours, peers = bench.ours, bench.peers
    contenders = [ours.default, ours.fastmath, ours.baseline, peers.plain, *peers.tuned]
    inputs = {case: bench.checked(case, case.arguments(), peers.tuned) for case in bench.cases}
    times = {case.name: kernel_times(case, inputs[case], contenders, bench.rounds) for case in bench.cases}
    yield Section("machine", f"{machine.description()}.\n{bench.description()}")
    yield _each_peer(bench, times)
    yield _against_plain_wheel(bench, times)
    yield _against_best_peer(bench, times)


def _against_best_peer(bench: Bench, times: Times) -> Section:
    modes = ("default", "fastmath")
    speed, rows = {}, []
    for case in bench.cases:
        time = times[case.name]
        peer = bench.best_peer(time).name
        speed[case.name] = [time[peer] / time[mode] for mode in modes]
        durations = (duration(time[name]) for name in (peer, *modes))
        rows.append([case.name, f"{case.size:,} {case.input}", peer, *durations, *map(ratio, speed[case.name])])
    means, least = _by_column(speed)
    rows += [[MEAN, *[""] * 5, *map(ratio, means)], ["least", *[""] * 5, *map(ratio, least)]]
    header = ["kernel", "input", "best peer", "its time", "default", "fastmath", "default speed", "fastmath speed"]
    bars = {name: [Bar(ratio) for ratio in row] for name, row in {**speed, "geometric mean": means}.items()}
    chart = ratio_chart("Speed relative to each kernel's best peer", modes, bars)
    return Section("speed", table(header, rows, text_columns=3), chart)


def _against_plain_wheel(bench: Bench, times: Times) -> Section:
    columns = [bench.ours.baseline.name, "default", "fastmath"]
    speed = {kernel: [time["plain"] / time[name] for name in columns] for kernel, time in times.items()}
    rows = [[kernel, duration(times[kernel]["plain"]), *map(ratio, values)] for kernel, values in speed.items()]
    means, least = _by_column(speed)
    rows += [[MEAN, "", *map(ratio, means)], ["least", "", *map(ratio, least)]]
    if speed.keys() >= set(CORE):
        core_means, _ = _by_column({kernel: speed[kernel] for kernel in CORE})
        rows.append(["mean of the core eight", "", *map(ratio, core_means)])
    return Section("plain", table(["kernel", "plain wheel", f"`{columns[0]}` variant", *columns[1:]], rows))


def _each_peer(bench: Bench, times: Times) -> Section:
    families = bench.peers.families

    def speed_of(family: str, time: Mapping[str, float]) -> float:
        return time[bench.best_peer(time).name] / time[bench.best_peer(time, family).name]

    speed = {kernel: [speed_of(family, time) for family in families] for kernel, time in times.items()}
    means, _ = _by_column(speed)
    rows = ([label, *map(ratio, values)] for label, values in {**speed, MEAN: means}.items())
    return Section("peers", table(["kernel", *families], rows))


def _by_column(speed: Mapping[str, list[float]]) -> tuple[list[float], list[float]]:
    """Each column's geometric mean, and its least value."""
    columns = list(zip(*speed.values(), strict=True))
    return [geometric_mean(column) for column in columns], [min(column) for column in columns]
