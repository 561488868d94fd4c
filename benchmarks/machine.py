"""What the benchmarks run on: x86-64 Linux, with AVX2 at least."""

import os
import platform
from pathlib import Path

import numpy as np


def cpu_name() -> str:
    return f"{_cpu_fact('model name')} (family {_cpu_fact('cpu family')}, model {_cpu_fact('model')})"


def has_avx512() -> bool:
    return "avx512bw" in _cpu_fact("flags").split()


def cores() -> int:
    return len(os.sched_getaffinity(0))


def description() -> str:
    libc = " ".join(platform.libc_ver())
    return f"{cpu_name()}, {cores()} cores, {libc}, Python {platform.python_version()}, NumPy {np.__version__}"


def _cpu_fact(name: str) -> str:
    facts = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next(value.strip() for key, _, value in facts if key.strip() == name)
