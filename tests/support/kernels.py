"""Compiles a kernel module by the plan that builds wheels, and imports its variants into this process."""

import atexit
import functools
import importlib.util
import shutil
import tempfile
import textwrap
from pathlib import Path

from support.levels import RUNNABLE

from msimd_build import compiler
from msimd_build.build import Build, Workers, execute, extension_suffix, find_toolchains, plan_variants, variant_path
from msimd_build.compiler.interface import KernelSource
from msimd_build.project import Settings
from msimd_build.targets import parse_target

# What `variants` puts before text that does not import the language itself.
PRELUDE = "import math; from msimd_build.lang import *"

WORKERS = Workers()
atexit.register(WORKERS.close)


@functools.cache
def scratch():
    """A folder that lasts as long as this process. The C runtime's objects are kept in it."""
    folder = Path(tempfile.mkdtemp(prefix="msimd-tests-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def new_folder():
    return Path(tempfile.mkdtemp(dir=scratch()))


def kernel_source(source, name=None, files=None):
    """`source` is a path or text. `files` maps names to the contents of files to put beside the text."""
    if isinstance(source, Path):
        return KernelSource(name or source.stem, source)
    name, text = name or "sample", textwrap.dedent(source)
    path = new_folder().joinpath(*name.split(".")).with_suffix(".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if "msimd_build" in text else f"{PRELUDE}\n{text.removeprefix(chr(10))}", encoding="utf-8")
    for file, content in (files or {}).items():
        (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / file).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return KernelSource(name, path)


def new_build(settings, toolchains=None):
    """It has a folder of its own, and shares the C runtime's objects."""
    return Build(settings, toolchains or find_toolchains(), new_folder(), scratch())


def variant_files(source, targets=RUNNABLE, width=None, toolchains=None):
    """Builds a KernelSource for targets or their names, which this CPU need not have. Returns {name: file}."""
    targets = [parse_target(target) if isinstance(target, str) else target for target in targets]
    build, folder = new_build(Settings(width=width), toolchains), new_folder()
    loader = folder / (source.name.rpartition(".")[2] + extension_suffix(build.toolchains[0]))
    try:
        execute(plan_variants(build, source, compiler.describe(source, targets), targets, loader), WORKERS)
    finally:
        shutil.rmtree(build.work)
    return {target.name: variant_path(loader, target) for target in targets}


def load(name, path):
    """Imports an extension's file, without entering it in sys.modules."""
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def variants(source, targets=RUNNABLE, width=None, *, name=None, files=None):
    """{target's name: imported module}. A mistake in the source raises UserError."""
    source = kernel_source(source, name, files)
    return {target: load(source.name, path) for target, path in variant_files(source, targets, width).items()}


def variant(source, target=RUNNABLE[-1], width=None, *, name=None, files=None):
    """The module for one target: by default the best level that this CPU can run."""
    (module,) = variants(source, [target], width, name=name, files=files).values()
    return module
