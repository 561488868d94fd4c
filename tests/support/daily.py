"""A small package, and ways to run Python and `msimd` on it as its maintainer would."""

import functools
import json

from support.kernels import new_folder
from support.projects import TINY, build_wheel, printing, pyproject, python, succeeded, write_files

from msimd_build.tools.cli import main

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


def evaluate(setup, expression, *flags, **options):
    return json.loads(succeeded(python(*flags, "-c", printing(setup, expression), **options)).splitlines()[-1])


def msimd(capsys, *arguments, status=0):
    """Runs a command in this process. Returns what it prints, or else its complaint."""
    assert main(list(map(str, arguments))) == status, capsys.readouterr().err
    printed = capsys.readouterr()
    return printed.err if status else printed.out


def sample_project(folder, table):
    """The kernel module `sample.scaling`, and the C extension `sample.tiny`."""
    extension = '[tool.setuptools]\next-modules = [{name = "sample.tiny", sources = ["tiny.c"]}]'
    example = f'-> f32:\n    """\n    >>> total({THREE})\n    6.0\n    """'
    files = {"src/sample/__init__.py": "", "src/sample/scaling.py": SCALING.replace("-> f32:", example), "tiny.c": TINY}
    return write_files(folder, files | {"pyproject.toml": pyproject(f'extensions = ["*"]\n{table}', extension)})


@functools.cache
def sample_wheel():
    folder = new_folder() / "project"
    return build_wheel(sample_project(folder, 'targets = ["x86-64-v2", "x86-64-v3"]\nnative = true'))
