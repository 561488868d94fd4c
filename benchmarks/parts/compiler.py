"""The CPU time of `msimd build`: beside version 0.1, as a kernel grows, and to refuse a huge table."""

import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import ours, sources
from benchmarks.bench import Bench
from benchmarks.report import Section, duration, ratio, table
from benchmarks.workspace import BUILD, CHECKOUT, HERE, BenchmarkError, run

VERSION_0_1 = "5c9178c"
ROUNDS = 5

KERNEL = """\
import math

from msimd_build.lang import Array, Array2D, f32, foreach, i32, kernel


@kernel
def grown(x: Array[f32], k: Array[i32], out: Array2D[f32]) -> None:
    for i in foreach(len(k)):
        v = x[i]
        {lines}
        out[0, i] = v
"""

# For each way to grow: the smaller count, and the nth line.
GROWTHS: dict[str, tuple[int, Callable[[int], str]]] = {
    "statements": (50, lambda n: f"v = v * {n}.5 + x[i + {n}]"),
    "stores": (50, lambda n: f"out[{n + 1}, i] = v * {n}.5"),
    "`elif` arms that assign": (20, lambda n: f"{'elif' if n else 'if'} k[i] == {n}: v = v * {n}.5 + {n}"),
    "`elif` arms that store": (20, lambda n: f"{'elif' if n else 'if'} k[i] == {n}: out[1, i] = v * {n}.5 + {n}"),
}


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # of the largest process


def measure(_: Bench) -> Iterator[Section]:
    yield Section("compiler", _beside_version_0_1())
    yield Section("growth", _as_a_kernel_grows())
    cost = _build(f"{_kernel(0, str)}\nTABLE = ({'123,' * 900_000})\n", refusal="a tuple holds at most")
    memory = f"{cost.peak_bytes / 1e6:.0f} MB"
    yield Section("refusal", f"A table of 900,000 items is refused in {duration(cost.seconds)} and {memory}.")


def _beside_version_0_1() -> str:
    old, rows = _checkout_of(VERSION_0_1), []
    sines = _kernel(100, lambda n: f"v = math.sin(v + {n}.5)")
    for label, source, rounds in (("the 22 kernels", sources.SUITE, ROUNDS), ("100 calls of `sin`", sines, 1)):
        times = [[_build(source, checkout=each).seconds for each in (old, CHECKOUT)] for _ in range(rounds)]
        before, now = map(min, zip(*times, strict=True))
        rows.append([label, duration(before), duration(now), ratio(before / now)])
    return table(["module", "version 0.1", "now", "speed"], rows)


def _as_a_kernel_grows() -> str:
    def least(count: int, line: Callable[[int], str]) -> float:
        return min(_build(_kernel(count, line), "--objects").seconds for _ in range(ROUNDS))

    rows = []
    for label, (count, line) in GROWTHS.items():
        small, large = least(count, line), least(10 * count, line)
        rows.append([f"{count} {label}", duration(small), duration(large), ratio(large / small)])
    return table(["one loop of", "time", "with ten times as many", "growth"], rows)


def _kernel(count: int, line: Callable[[int], str]) -> str:
    return KERNEL.format(lines="\n        ".join(map(line, range(count))))


def _checkout_of(commit: str) -> Path:
    folder, archive = BUILD / commit, BUILD / f"{commit}.tar"
    BUILD.mkdir(exist_ok=True)
    run("git", "-C", CHECKOUT, "archive", "--output", archive, commit, "msimd_build")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    run(sys.executable, "-m", "compileall", "-q", folder, CHECKOUT / "msimd_build")
    return folder


def _build(source: str, *options: str, checkout: Path = CHECKOUT, refusal: str | None = None) -> Cost:
    project = ours.write_project("timed", {"kernels": source})
    command = [sys.executable, HERE / "cost.py", sys.executable, "-m", "msimd_build", "build", *options]
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    if refusal not in done.stderr if refusal else done.returncode:
        raise BenchmarkError(f"msimd build did not do as expected in {project}:\n{done.stderr}")
    return Cost(*json.loads(done.stdout))
