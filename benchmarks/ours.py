"""Builds our kernels: as a user would, with `pip wheel`, or by a short cut for work on the compiler."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

from benchmarks.contenders import load
from benchmarks.workspace import BUILD, BenchmarkError, run, write_if_changed
from msimd_build.build import Build, Project, Purpose, execute, find_toolchains
from msimd_build.project import Settings
from msimd_build.targets import Target, host_target, parse_target

BASELINE = "x86-64"
TARGETS = ("x86-64-v3", "x86-64-v4", "x86-64-v4+avx512vnni+avx512vpopcntdq+avx512vbmi")
SITE = BUILD / "site"  # every built package, ready to import

PYPROJECT = """\
[build-system]
requires = ["setuptools>=77", "msimd-build"]
build-backend = "setuptools.build_meta"

[project]
name = "{package}"
version = "1"

[tool.msimd]
targets = {targets}
"""


def write_project(package: str, modules: Mapping[str, str]) -> Path:
    """A fresh project of one package, which holds the given module texts."""
    project = BUILD / "projects" / package
    shutil.rmtree(project, ignore_errors=True)
    write_if_changed(project / "pyproject.toml", PYPROJECT.format(package=package, targets=json.dumps(TARGETS)))
    for name, text in {"__init__": "", **modules}.items():
        write_if_changed(project / package / f"{name}.py", text)
    return project


def wheel_command(project: Path) -> list[str | Path]:
    options = ["--quiet", "--no-build-isolation", "--no-deps", "--no-index", "--disable-pip-version-check"]
    return [sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", project / "dist", project]


def install_wheel(package: str, modules: Mapping[str, str]) -> None:
    project = write_project(package, modules)
    run(*wheel_command(project))
    (wheel,) = (project / "dist").glob("*.whl")
    if wheel.name.endswith("-any.whl"):
        raise BenchmarkError(f"setuptools did not find msimd-build. Install this checkout for {sys.executable}.")
    shutil.rmtree(SITE / package, ignore_errors=True)
    with ZipFile(wheel) as archive:
        archive.extractall(SITE)


def install_directly(package: str, modules: Mapping[str, str]) -> None:
    """The same files without pip or setuptools, and for only the two variants that will run."""
    folder = write_project(package, modules) / package
    settings = Settings(targets=(_best_target(),))
    project = Project(settings, {f"{package}.{name}": folder / f"{name}.py" for name in modules})
    build = Build(settings, find_toolchains(), folder.with_name("build"), runtime_cache=BUILD / "runtime")
    execute(project.plan(build, Purpose.FOLDER, folder.parent))
    shutil.rmtree(SITE / package, ignore_errors=True)
    shutil.copytree(folder, SITE / package)


def chosen_variant(package: str, module: str) -> ModuleType:
    return load(f"{package}.{module}", SITE / package / f"{module}.abi3.so")


def baseline_variant(package: str, module: str) -> ModuleType:
    """Opened directly, since the loader gives a process only one variant."""
    return load(f"{package}_baseline.{module}", SITE / package / f"{module}.{BASELINE}.abi3.so")


def _best_target() -> Target:
    ceiling = os.environ.get("MSIMD_TARGET")
    limit = parse_target(ceiling) if ceiling else host_target()
    return [target for target in map(parse_target, (BASELINE, *TARGETS)) if limit.includes(target)][-1]
