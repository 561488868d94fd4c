"""What is to be compiled, and its key in the cache."""

import functools
import importlib.util
import os
from collections.abc import Iterator
from typing import NamedTuple, Self

from msimd_build.project.snapshot import Snapshot
from msimd_build.runtime import cache
from msimd_build.targets import hardware

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_TOOLCHAIN_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "ARCHFLAGS"),
    # Compilers read these by themselves.
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("CCC_OVERRIDE_OPTIONS", "SDKROOT", "DEVELOPER_DIR", "INCLUDE", "LIB", "CL", "_CL_"),
)
_CHOICE_VARIABLES = ("MSIMD_TARGET", "MSIMD_DISABLE", "MSIMD_BUILD_WIDTH")
_NO_EFFECT_ON_CODE = ("__pycache__", "audit", "backends", "integrations", "on_demand", "tools")


class Request(NamedTuple):
    name: str
    path: str  # the module's file, or a name for the snapshot
    content: str | None  # the file's digest
    snapshot: Snapshot = ()  # of a kernel that is compiled from live values
    extern_flags: tuple[tuple[str, ...], ...] = ()  # those with which an editable install was built

    @classmethod
    def of_file(cls, name: str, path: str) -> Self:
        return cls(name, os.path.abspath(path), cache.digest(path))

    @property
    def folder(self) -> str:
        """An entry names its inputs from here, so that it serves any copy of a project."""
        return os.path.dirname(self.path)

    def key(self) -> str:
        """Covers all that is known before the source is read. An entry's record has the rest."""
        choice = [os.environ.get(name) for name in _CHOICE_VARIABLES]
        source = (self.name, os.path.basename(self.path), self.content, self.snapshot, self.extern_flags)
        return "module-" + cache.key_of(source, _cpu(), choice, _llvm(), runtime_key())


def runtime_key() -> str:
    return "runtime-" + cache.key_of(_our_sources(), [os.environ.get(name) for name in _TOOLCHAIN_VARIABLES])


def _cpu() -> object:
    if answers := hardware.linux_answers():
        return answers
    from msimd_build.targets import host_target

    return host_target().name


@functools.cache
def _llvm() -> str | None:
    spec = importlib.util.find_spec("llvmlite")
    return cache.stamp(spec.origin) if spec and spec.origin else None


@functools.cache
def _our_sources() -> list[tuple[str, str | None]]:
    """Unlike our version number, these change with every edit to a checkout of msimd-build."""

    def stamps(folder: str) -> Iterator[tuple[str, str | None]]:
        for each in os.scandir(folder):
            if each.name.endswith((".py", ".c", ".h")):
                yield each.name, cache.stamp(each.path)
            elif each.is_dir() and each.name not in _NO_EFFECT_ON_CODE:
                yield from stamps(each.path)

    return sorted(stamps(_PACKAGE))
