"""Where a project's kernel modules go, and what its sdist needs for them."""

import os
from collections.abc import Mapping
from pathlib import Path

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.integrations.setuptools.reporting import built
from msimd_build.pipeline import Build, Plan, execute, extension_suffix, plan_kernel_module
from msimd_build.pipeline.externs import source_files, with_headers
from msimd_build.pipeline.origins import Watch
from msimd_build.targets import floor, host_arch


def build_kernels(build: Build, kernels: Mapping[str, Path], build_lib: Path, *, in_place: bool) -> Plan:
    plan = Plan()
    watch: Watch | None = "relative" if in_place else None
    for name, path in kernels.items():
        loader = build_lib / (name.replace(".", "/") + extension_suffix(build.toolchains[0]))
        has_own_stub = path.with_suffix(".pyi").exists()
        plan += plan_kernel_module(build, KernelSource(name, path), loader, stub=not has_own_stub, watch=watch)
    execute(plan)
    for name in kernels:
        built(name, build.targets)
    return plan


def sdist_files(kernels: Mapping[str, Path]) -> list[str]:
    files: list[Path] = []
    for name, path in kernels.items():
        interface = compiler.describe(KernelSource(name, path), [floor(host_arch())])
        for body in interface.externs:
            if outside := [file for file in with_headers([body.path]) if _relative(file).startswith("../")]:
                cause = f"{outside[0]} is outside the project, so its sdist could not be built"
                raise error(cause, "move it into the project, or put a symbolic link to it there", body.location)
        files += source_files(interface)
    return sorted(set(map(_relative, files)))


def _relative(path: Path) -> str:
    return Path(os.path.relpath(path)).as_posix()
