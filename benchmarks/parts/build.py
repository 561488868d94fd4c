"""The time and memory that `pip wheel` takes for four targets."""

import contextlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from benchmarks import machine, ours, sources
from benchmarks.bench import Bench
from benchmarks.cases import CASES, CORE
from benchmarks.report import Section, duration, table
from benchmarks.workspace import run

SAMPLE_SECONDS = 0.1


def measure(_: Bench) -> Iterator[Section]:
    rows = []
    for label, kernels in (("the core eight", CORE), ("the first 20", list(CASES)[:20])):
        project = ours.write_project("timed", {"suite": sources.only(sources.SUITE, kernels)})
        cpu_before = _cpu_seconds_of_children()
        seconds, memory = _cost_of_building(project)
        times = duration(seconds), duration(_cpu_seconds_of_children() - cpu_before)
        (wheel,) = (project / "dist").glob("*.whl")
        rows.append([label, *times, f"{memory / 1e6:.0f} MB", f"{wheel.stat().st_size / 1e3:.0f} kB"])
    header = ["kernels", f"time on {machine.cores()} cores", "CPU time", "peak memory", "wheel"]
    yield Section("build", table(header, rows))


def _cost_of_building(project: Path) -> tuple[float, int]:
    peak = 0
    with ThreadPoolExecutor() as pool:
        start = time.perf_counter()
        building = pool.submit(run, *ours.wheel_command(project))
        while wait([building], SAMPLE_SECONDS).not_done:
            peak = max(peak, _memory_of_children())
        seconds = time.perf_counter() - start
    building.result()
    return seconds, peak


def _memory_of_children() -> int:
    """Their proportional set sizes, in which a page that several share is counted once."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += child.memory_full_info().pss
    return total


def _cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
