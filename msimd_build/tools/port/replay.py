"""Builds a ported module for this CPU, and gives its kernels the calls that Numba had. This runs in another process."""

import functools
import importlib
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import Problem, UserError
from msimd_build.on_demand import loading
from msimd_build.on_demand.request import Request
from msimd_build.tools.port import processes, values
from msimd_build.tools.port.recording import Call, read_call

_BUILDING_SECONDS = 1800


class Replay(NamedTuple):
    source: KernelSource
    kernel: str
    calls: list[Path]
    timed: Path | None
    patience: float  # in seconds, for each call


class Verdict(NamedTuple):
    problems: tuple[Problem, ...] = ()  # of building it
    is_blocked: bool = False  # another kernel of its module does not build
    differences: tuple[tuple[Path, str], ...] = ()  # by call
    seconds: float | None = None


def replay(job: Replay) -> Verdict:
    processes.limit_time(_BUILDING_SECONDS)
    module = _built(job.source)
    if isinstance(module, tuple):
        return Verdict(module, is_blocked=True)
    kernel = getattr(module, job.kernel)
    with warnings.catch_warnings(action="ignore"):
        differences = []
        for path in job.calls:
            processes.limit_time(job.patience)
            if difference := _difference(kernel, read_call(path)):
                differences.append((path, difference))
        if differences:
            return Verdict(differences=tuple(differences))
        processes.limit_time(3 * job.patience)
        return Verdict(seconds=values.seconds(kernel, read_call(job.timed)) if job.timed else None)


def build_alone(job: Replay) -> Verdict:
    """Shows whether this is the kernel that keeps its module from building."""
    from msimd_build.build import find_toolchains
    from msimd_build.compiler.llvm import driver
    from msimd_build.targets import host_target

    processes.limit_time(_BUILDING_SECONDS)
    problems = _problems_of(lambda: driver.assembly(job.source, host_target(), find_toolchains()[0].triple, job.kernel))
    return Verdict(problems if isinstance(problems, tuple) else ())


def import_module(name: str) -> tuple[str, list[str]] | None:
    """What went wrong, and the files that were running."""
    try:
        importlib.import_module(name)
    except Exception as problem:
        text = " ".join(f"{type(problem).__name__}: {problem}".splitlines()[:2])
        return text, [frame.filename for frame in traceback.extract_tb(problem.__traceback__)]
    return None


@functools.cache
def _built(source: KernelSource) -> ModuleType | tuple[Problem, ...]:
    found: ModuleType = _problems_of(lambda: loading.compiled(Request.of_file(source.name, str(source.path)))[0])
    return found


def _problems_of(build: Callable[[], Any]) -> Any:
    try:
        return build()
    except UserError as mistake:
        return mistake.problems
    except Exception as fault:  # A fault of ours in one function need not stop the port of the rest.
        return (Problem(f"the compiler failed with {str(fault)[-200:]!r}, which is a fault of ours"),)


def _difference(kernel: Callable[..., Any], call: Call) -> str | None:
    assert call.arguments
    arguments = values.unpacked(call.arguments)
    try:
        result = kernel(*arguments[0], **arguments[1])
    except Exception as problem:
        if type(problem).__name__ == call.raised:
            return None
        numbas = f"raises {call.raised}" if call.raised else "does not"
        return f"it raises {type(problem).__name__} ({str(problem).partition(chr(10))[0]}), and Numba {numbas}"
    if call.raised or call.result is None:
        return f"Numba raises {call.raised}, and it does not"
    expected, left = values.unpacked(call.result), values.unpacked(call.changed or call.arguments)
    tolerance = values.tolerance_for(left, expected)
    # Numba's gufunc with no outputs gives an empty tuple, where ours gives the array that it has stored into.
    has_result = not (isinstance(kernel, np.ufunc) and isinstance(expected, tuple) and not expected)
    if has_result and (difference := values.difference(result, expected, tolerance)):
        return f"its result {difference}"
    difference = values.difference(arguments, left, tolerance)
    return difference and f"afterwards an argument {difference}"
