"""Compiles a kernel module through the real pipeline, and imports its variants into this process."""

import atexit
import functools
import importlib.util
import shutil
import tempfile
import textwrap
from pathlib import Path

from support.levels import RUNNABLE

from msimd_build.compiler.interface import KernelSource
from msimd_build.pipeline import Workers, build_kernel_module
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


def kernel_source(source, name=None, files=None):
    """`source` is a path or text. `files` maps names to the contents of files to put beside the text."""
    if isinstance(source, Path):
        return KernelSource(name or source.stem, source)
    name, text = name or "sample", textwrap.dedent(source)
    path = Path(tempfile.mkdtemp(dir=scratch()), *name.split(".")).with_suffix(".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if "msimd_build" in text else f"{PRELUDE}\n{text.removeprefix(chr(10))}", encoding="utf-8")
    for file, content in (files or {}).items():
        (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / file).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return KernelSource(name, path)


def variant_files(source, targets=RUNNABLE, width=None, toolchains=None):
    """Builds a KernelSource for targets or their names, which this CPU need not have. Returns {name: file}."""
    files = build_kernel_module(
        source,
        Path(tempfile.mkdtemp(dir=scratch())),
        Settings(width=width),
        only=[parse_target(target) if isinstance(target, str) else target for target in targets],
        toolchains=toolchains,
        runtime_cache=scratch(),
        workers=WORKERS,
    )
    return {target.name: path for target, path in files.items()}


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
