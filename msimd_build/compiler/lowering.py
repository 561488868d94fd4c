"""Takes each kernel of a module from its source to the IR that `llvm` writes out."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from msimd_build.compiler import pipeline
from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.kernels import Entry, entries, kernels_of
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.interface import KernelSource
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.printer import show
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import LoopReport, Remark
from msimd_build.errors import UserError, error, nearest
from msimd_build.targets import Target


class Lowered(NamedTuple):
    title: str  # with its types, if it is generic
    entry: Entry
    function: s.Function
    loops: dict[str, LoopReport]
    remarks: list[Remark]


class Snapshot(NamedTuple):
    """A kernel after one step."""

    step: str
    seconds: float
    text: str


def read(source: KernelSource) -> Modules:
    modules = Modules(source)
    if modules.problems:
        raise UserError(*modules.problems)
    return modules


def lower_kernels(
    modules: Modules,
    target: Target,
    width: int | None,
    only: str | None = None,
    observe: pipeline.Observer | None = None,
) -> Iterator[Lowered]:
    kernels, machine = {kernel.name: kernel for kernel in kernels_of(modules.main)}, Machine(target)
    if only and only not in kernels:
        close = nearest(only, kernels)
        remedy = f"did you mean {close}?" if close else f"it has {', '.join(kernels) or 'none'}"
        raise error(f"{modules.main.source.path} has no kernel {only}", remedy)
    for kernel in [kernels[only]] if only else kernels.values():
        start = time.perf_counter()
        for entry in entries(modules, kernel):
            if observe:
                observe("frontend", entry.function, time.perf_counter() - start)
            loops: dict[str, LoopReport] = {}
            remarks: list[Remark] = []
            passes = pipeline.first_half(machine) + pipeline.second_half(machine, width, loops, remarks)
            yield Lowered(entry.title, entry, pipeline.run(passes, entry.function, observe), loops, remarks)
            start = time.perf_counter()


def snapshots(source: KernelSource, target: Target, kernel: str | None, width: int | None) -> dict[str, list[Snapshot]]:
    """For each kernel, its IR after the frontend and after every pass."""
    found: dict[str, list[Snapshot]] = {}
    taken: list[Snapshot] = []

    def observe(step: str, function: s.Function, seconds: float) -> None:
        taken.append(Snapshot(step, seconds, show(function)))

    with limits.room_to_compile():
        for lowered in lower_kernels(read(source), target, width, kernel, observe):
            found[lowered.title], taken = taken, []
    return found
