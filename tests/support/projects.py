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
TINY = (ROOT / "tests/backends/samples/tiny.c").read_text()
TWICE = "from msimd_build.lang import kernel\n@kernel\ndef twice(x: int) -> int:\n    return 2 * x\n"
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


def copy_checkout(folder):
    """What it takes to build msimd-build itself."""
    for name in ("msimd_build", "cmake"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)


def pyproject(table="", more="", *, requires="setuptools>=77", backend="setuptools.build_meta"):
    """The text for a project with these lines in [tool.msimd]."""
    return (
        f'[build-system]\nrequires = ["{requires}", "msimd-build"]\nbuild-backend = "{backend}"\n'
        f'[project]\nname = "sample"\nversion = "1"\n[tool.msimd]\n{table}\n{textwrap.dedent(more)}'
    )


def environment(variables):
    return os.environ | {name: str(value) for name, value in variables.items()}


def program(*command, cwd=None, **variables):
    """Runs it. The result's `stdout` has its standard error too."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(list(map(str, command)), cwd=cwd, env=environment(variables), text=True, **streams)


def python(*arguments, cpu=None, **options):
    """Runs this interpreter, perhaps on an emulated CPU."""
    emulator = [require("qemu-x86_64"), "-cpu", f"{cpu},check=off"] if cpu else []
    return program(*emulator, sys.executable, *arguments, **options)


def printing(setup, expression):
    """Code that prints the expression's value as JSON."""
    return f"{textwrap.dedent(setup)}\nimport json; print(json.dumps({expression}))"


def edit(path, old, new):
    """Without bytecode left over: Python takes a file of the same size and second for the same."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    if root := os.environ.get("PYTHONPYCACHEPREFIX"):
        shutil.rmtree(Path(root, *path.parent.parts[1:]), ignore_errors=True)
    shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)


def succeeded(result):
    assert result.returncode == 0, result.stdout
    return result.stdout


def call_backend(project, hook, *arguments, **variables):
    named = project / "pyproject.toml"
    text = named.read_bytes() if named.exists() else b""
    others = (name for name in ("msimd_build.backend", "scikit_build_core.build") if name.encode() in text)
    backend = next(others, "setuptools.build_meta")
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
        code = printing(setup, expression)
        return json.loads(succeeded(python("-S", "-P", "-c", code, cpu=cpu, PYTHONPATH=self.site, **variables)))


def unpacked(path, log="", site=None):
    site = site or path.with_name("site")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(site)
    return Wheel(path, site, log)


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
