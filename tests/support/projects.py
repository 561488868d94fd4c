"""Writes projects, builds them as a frontend would, and runs what comes out, natively or on an emulated CPU."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.levels import HOST
from support.tools import require

ROOT = Path(__file__).parents[2]
HOSTILE_FLAGS = "-march=native -mavx2 -flto -ffast-math"

x86_only = pytest.mark.skipif(HOST.arch != "x86_64" or sys.platform != "linux", reason="needs Linux on x86-64")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return folder


def copy_project(source, folder):
    leftovers = shutil.ignore_patterns("build", "dist", "wheels", "*.egg-info", "__pycache__", "*.so", "*.pyd")
    return Path(shutil.copytree(source, folder, ignore=leftovers, dirs_exist_ok=True))


def pyproject(table="", more=""):
    """The text for a setuptools project, with these lines in [tool.msimd]."""
    return (
        '[build-system]\nrequires = ["setuptools>=77", "msimd-build"]\nbuild-backend = "setuptools.build_meta"\n'
        f'[project]\nname = "sample"\nversion = "1"\n[tool.msimd]\n{table}\n{textwrap.dedent(more)}'
    )


def python(*arguments, cwd=None, cpu=None, **variables):
    """Runs this interpreter. The result's `stdout` has its standard error too."""
    emulator = [require("qemu-x86_64"), "-cpu", f"{cpu},check=off"] if cpu else []
    command = [*emulator, sys.executable, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def succeeded(result):
    assert result.returncode == 0, result.stdout
    return result.stdout


def call_backend(project, hook, *arguments, **variables):
    named = project / "pyproject.toml"
    uses_cmake = named.exists() and b"scikit_build_core.build" in named.read_bytes()
    backend = "scikit_build_core.build" if uses_cmake else "setuptools.build_meta"
    code = f"import sys, {backend} as backend; print(backend.{hook}(*sys.argv[1:]))"
    return python("-P", "-c", code, *arguments, cwd=project, **variables)


@dataclass(frozen=True)
class Wheel:
    path: Path
    site: Path  # where it is unpacked
    log: str = ""

    @property
    def files(self):
        """But for the metadata, and the hooks for PyInstaller."""
        with zipfile.ZipFile(self.path) as archive:
            return sorted(name for name in archive.namelist() if not re.search(r"\.dist-info/|\bhook-", name))

    @property
    def binaries(self):
        return {name: (self.site / name).read_bytes() for name in self.files if name.endswith((".so", ".pyd"))}

    def evaluate(self, setup, expression, cpu=None, **variables):
        """The expression's value, through JSON, in a process that has only the wheel and the standard library."""
        code = f"{textwrap.dedent(setup)}\nimport json; print(json.dumps({expression}))"
        return json.loads(succeeded(python("-S", "-P", "-c", code, cpu=cpu, PYTHONPATH=self.site, **variables)))


def unpacked(path, log=""):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(path.with_name("site"))
    return Wheel(path, path.with_name("site"), log)


def build_wheel(project, **variables):
    folder = Path(tempfile.mkdtemp(prefix="wheel-", dir=project.parent))
    log = succeeded(call_backend(project, "build_wheel", folder, **variables))
    return unpacked(*folder.glob("*.whl"), log)


def build_sdist(project, **variables):
    """Returns the unpacked sdist."""
    folder = Path(tempfile.mkdtemp(prefix="sdist-", dir=project.parent))
    succeeded(call_backend(project, "build_sdist", folder, **variables))
    (path,) = folder.glob("*.tar.gz")
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder / path.name.removesuffix(".tar.gz")


def refusal(project, **variables):
    """What a build that must fail says. It may leave neither a traceback nor a wheel."""
    folder = Path(tempfile.mkdtemp(prefix="wheel-", dir=project.parent))
    result = call_backend(project, "build_wheel", folder, **variables)
    assert result.returncode != 0 and "Traceback" not in result.stdout, result.stdout
    assert not list(folder.rglob("*.whl"))
    return result.stdout


def compiler_wrapper(path, script):
    """A shell script to name in CC."""
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
