"""Builds our kernels as a user would: a project, `pip wheel`, and the wheel's files."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

from benchmarks.contenders import load
from benchmarks.workspace import BUILD, run, write_if_changed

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


def write_project(package: str, modules: Mapping[str, str], targets: Sequence[str] = TARGETS) -> Path:
    """A fresh project of one package, which holds the given module texts."""
    project = BUILD / "projects" / package
    shutil.rmtree(project, ignore_errors=True)
    write_if_changed(project / "pyproject.toml", PYPROJECT.format(package=package, targets=json.dumps(targets)))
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
    shutil.rmtree(SITE / package, ignore_errors=True)
    with ZipFile(wheel) as archive:
        archive.extractall(SITE)


def chosen_variant(package: str, module: str) -> ModuleType:
    return load(f"{package}.{module}", SITE / package / f"{module}.abi3.so")


def baseline_variant(package: str, module: str) -> ModuleType:
    """Opened directly, since the loader gives a process only one variant."""
    return load(f"{package}_baseline.{module}", SITE / package / f"{module}.{BASELINE}.abi3.so")
