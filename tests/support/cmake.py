"""Writes scikit-build-core projects, and builds them with plain CMake."""

import re
import sys
import textwrap
from pathlib import Path

import pytest
from support import projects
from support.projects import ROOT, TINY, Wheel, edit, program, succeeded, write_files
from support.tools import require

GENERATORS = {"Ninja": "ninja", "Unix Makefiles": "make"}


def scikit_build(generator="Ninja", **variables):
    """The variables for a build through the backend."""
    pytest.importorskip("scikit_build_core")
    require("cmake"), require(GENERATORS[generator])
    return {"CMAKE_GENERATOR": generator, **variables}


def pyproject(table='targets = ["x86-64-v3"]', more=""):
    return projects.pyproject(table, more, requires="scikit-build-core", backend="scikit_build_core.build")


def cmake_lists(body, languages="C"):
    return (
        f"cmake_minimum_required(VERSION 3.15...4.1)\nproject(sample LANGUAGES {languages})\n"
        "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
        f"find_package(msimd CONFIG REQUIRED)\n{textwrap.dedent(body)}\n"
    )


def tiny_project(folder, body="", files=(), **settings):
    """One C module, `sample.tiny`, with these lines after its msimd_multiversion()."""
    start = "Python_add_library(tiny MODULE WITH_SOABI tiny.c)\nmsimd_multiversion(tiny DESTINATION sample)\n"
    own = {"tiny.c": TINY, "sample/__init__.py": "", "pyproject.toml": pyproject(**settings)}
    return write_files(folder, own | {"CMakeLists.txt": cmake_lists(start + textwrap.dedent(body))} | dict(files))


class BuildTree:
    """A project under plain CMake. Each step returns the finished process."""

    def __init__(self, source, generator="Ninja", **variables):
        require(GENERATORS[generator])
        self.source, self.generator = source, generator
        self.folder, self.prefix = source.with_name("build tree"), source.with_name("prefix")
        self.variables = variables

    def cmake(self, *arguments):
        return program(require("cmake"), *arguments, **self.variables)

    def configure(self, *options):
        ours = [f"-Dmsimd_DIR={ROOT / 'cmake'}", f"-DPython_EXECUTABLE={sys.executable}"]
        return self.cmake("-S", self.source, "-B", self.folder, "-G", self.generator, *ours, *options)

    def build(self, *options):
        return self.cmake("--build", self.folder, *options)

    def install(self, *options):
        return self.cmake("--install", self.folder, "--prefix", self.prefix, *options)

    def installed(self, *options):
        """Builds and installs, and returns what can be imported, with the build's log."""
        log = "" if (self.folder / "CMakeCache.txt").exists() else succeeded(self.configure())
        log += succeeded(self.build(*options))
        succeeded(self.install(*options))
        return Wheel(Path(), self.prefix, log)

    def edit(self, name, old, new):
        edit(self.source / name, old, new)


def steps(log):
    """The files that a build compiled or linked, and the kernel modules that it built."""
    return sorted(Path(line.split()[-1]).name for line in re.findall(r"\] (?:Building|Linking) .*", log))


def complaint(result):
    """What a step that must fail says, on one line."""
    assert result.returncode != 0 and "Traceback" not in result.stdout, result.stdout
    return " ".join(result.stdout.split())
