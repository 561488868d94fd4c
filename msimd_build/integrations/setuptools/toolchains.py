"""Describes setuptools' compilers to the pipeline."""

import os
import sys
from collections.abc import Sequence
from distutils.ccompiler import new_compiler
from distutils.sysconfig import customize_compiler
from pathlib import Path
from typing import Any

from setuptools.errors import PlatformError

from msimd_build.errors import error
from msimd_build.pipeline import Toolchain, find_toolchains

Compiler = Any  # a distutils CCompiler, whose attributes depend on its kind


def toolchains_of(compiler: Compiler, includes: Sequence[str], platform: str | None = None) -> tuple[Toolchain, ...]:
    python_includes = [Path(folder).absolute() for folder in includes]
    if compiler.compiler_type != "msvc":
        return find_toolchains(compiler.compiler_so, compiler.compiler_so_cxx, python_includes=python_includes)
    try:
        if not compiler.initialized:
            compiler.initialize(platform)
    except PlatformError as problem:
        raise error(f"there is no C compiler: {problem}") from None
    kind = type(compiler)  # The SDK's folders are kept on the class.
    cl = [compiler.cc, *(f"-I{folder}" for folder in kind.include_dirs)]
    libraries = [f"/LIBPATH:{folder}" for folder in (*compiler.library_dirs, *kind.library_dirs)]
    return find_toolchains(cl, cl, libraries, python_includes, compiler._paths)


def default_toolchains(kind: str | None, includes: Sequence[str], platform: str) -> tuple[Toolchain, ...]:
    """For kernel modules. Only on Windows does setuptools know more than the environment says."""
    if sys.platform != "win32" or "CC" in os.environ:
        return find_toolchains(python_includes=[Path(folder).absolute() for folder in includes])
    compiler = new_compiler(compiler=kind)
    customize_compiler(compiler)
    return toolchains_of(compiler, includes, platform)
