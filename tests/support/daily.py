"""A small package, and ways to run Python and `msimd` on it as its maintainer would."""

import functools
import json
import shutil
import tempfile
import textwrap
from pathlib import Path

from support.cmake import FAST, TINY
from support.kernels import scratch
from support.projects import build_wheel, pyproject, python, succeeded, write_files

from msimd_build.integrations.cli import main

SCALING = """\
from msimd_build.lang import Array, f32, foreach, kernel

FACTOR = 2


@kernel
def total(x: Array[f32]) -> f32:
    result = f32(0)
    for i in foreach(len(x)):
        result += FACTOR * x[i]
    return result
"""
THREE = "__import__('array').array('f', [1, 2])"  # which `total` doubles


def run(*arguments, **options):
    """`python`, with bytecode for msimd-build. Without it, starting takes longer than compiling a kernel."""
    return python(*arguments, **(FAST | options))


def evaluate(setup, expression, *flags, **options):
    code = f"{textwrap.dedent(setup)}\nimport json; print(json.dumps({expression}))"
    return json.loads(succeeded(run(*flags, "-c", code, **options)).splitlines()[-1])


def edit(path, old, new):
    """Without bytecode left over: Python takes a file of the same size and second for the same."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    for root in filter(None, [FAST.get("PYTHONPYCACHEPREFIX")]):
        shutil.rmtree(Path(root, *path.parent.parts[1:]), ignore_errors=True)
    shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)


def msimd(capsys, *arguments, status=0):
    """Runs a command in this process. Returns what it prints, or else its complaint."""
    assert main(list(map(str, arguments))) == status, capsys.readouterr().err
    printed = capsys.readouterr()
    return printed.err if status else printed.out


def sample_project(folder, table):
    """The kernel module `sample.scaling`, and the C extension `sample.tiny`."""
    extension = '[tool.setuptools]\next-modules = [{name = "sample.tiny", sources = ["tiny.c"]}]'
    files = {"src/sample/__init__.py": "", "src/sample/scaling.py": SCALING, "tiny.c": TINY}
    return write_files(folder, files | {"pyproject.toml": pyproject(f'extensions = ["*"]\n{table}', extension)})


@functools.cache
def sample_wheel():
    folder = Path(tempfile.mkdtemp(dir=scratch()), "project")
    return build_wheel(sample_project(folder, 'targets = ["x86-64-v2", "x86-64-v3"]\nnative = true'), **FAST)
