"""Builds one kernel module into a folder, with no build backend."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource
from msimd_build.pipeline.execution import execute
from msimd_build.pipeline.planning import Build, plan_kernel_module, plan_variants, variant_path
from msimd_build.pipeline.toolchain import Toolchain, extension_suffix, find_toolchains
from msimd_build.pipeline.workers import Workers
from msimd_build.project import Settings
from msimd_build.targets import Target


def build_kernel_module(
    source: KernelSource,
    folder: Path,
    settings: Settings,
    *,
    only: Sequence[Target] | None = None,
    toolchains: tuple[Toolchain, ...] | None = None,
    runtime_cache: Path | None = None,
    workers: Workers | None = None,
) -> dict[Target, Path]:
    """Writes the loader, the variants and the stub, or else `only` these variants. Returns each variant's file."""
    toolchains = toolchains or find_toolchains()
    loader = folder / (source.name.rpartition(".")[2] + extension_suffix(toolchains[0]))
    with tempfile.TemporaryDirectory(prefix="msimd-") as work:
        build = Build(settings, toolchains, Path(work), runtime_cache)
        if only is None:
            execute(plan_kernel_module(build, source, loader), workers)
        else:
            execute(plan_variants(build, source, compiler.describe(source, only), only, loader), workers)
    return {target: variant_path(loader, target) for target in (build.targets if only is None else only)}
