"""Describes setuptools' compilers as toolchains."""

import os
import sys
from distutils.ccompiler import new_compiler
from distutils.sysconfig import customize_compiler
from pathlib import Path
from typing import Any

from setuptools.errors import PlatformError

from msimd_build.build import Toolchain, find_toolchains
from msimd_build.errors import error

Compiler = Any  # a distutils CCompiler, whose attributes depend on its kind
BuildExt = Any  # the command, with its options


def toolchains_of(compiler: Compiler, command: BuildExt) -> tuple[Toolchain, ...]:
    if compiler.compiler_type != "msvc":
        return find_toolchains(compiler.compiler_so, compiler.compiler_so_cxx, **_folders(command))
    try:
        if not compiler.initialized:
            compiler.initialize(command.plat_name)
    except PlatformError as problem:
        raise error(f"there is no C compiler: {problem}") from None
    kind = type(compiler)  # The SDK's folders are kept on the class.
    cl = [compiler.cc, *(f"-I{folder}" for folder in kind.include_dirs)]
    libraries = [f"/LIBPATH:{folder}" for folder in (*compiler.library_dirs, *kind.library_dirs)]
    return find_toolchains(cl, cl, libraries, search_path=compiler._paths, **_folders(command))


def default_toolchains(kind: str | None, command: BuildExt) -> tuple[Toolchain, ...]:
    """For kernel modules. Only on Windows does setuptools know more than the environment says."""
    if sys.platform != "win32" or "CC" in os.environ:
        return find_toolchains(**_folders(command))
    compiler = new_compiler(compiler=kind)
    customize_compiler(compiler)
    return toolchains_of(compiler, command)


def _folders(command: BuildExt) -> dict[str, Any]:
    """A cross build names its Python's folders in these options."""
    return {
        "python_includes": [Path(folder).absolute() for folder in command.include_dirs],
        "library_dirs": [str(Path(folder).absolute()) for folder in command.library_dirs],
    }
