"""Limits the threads of `parallel` loops, for scripts. A built module has these functions itself: see calling.md."""

import functools
from types import ModuleType

from msimd_build.lang import Array, parallel, u8
from msimd_build.lang._decorators import Kernel
from msimd_build.on_demand import loading
from msimd_build.on_demand.scripts.definitions import Definition
from msimd_build.on_demand.scripts.excerpts import Excerpt

__all__ = ["get_num_threads", "set_num_threads"]


def get_num_threads() -> int:
    """The most threads that a loop called from this thread will use."""
    return int(_any_parallel_module().__msimd_get_num_threads__())


def set_num_threads(count: int) -> None:
    """Limits the loops that this thread calls, in every kernel module."""
    _any_parallel_module().__msimd_set_num_threads__(count)


def _clear(out: Array[u8]) -> None:
    for i in parallel(len(out)):
        out[i] = 0


@functools.cache
def _any_parallel_module() -> ModuleType:
    """The limit lives in compiled code, and must hold for kernels that are not yet compiled."""
    return loading.compiled(Excerpt(Kernel(_clear, Definition(_clear, "kernel", {}))).request)[0]  # type: ignore[arg-type]
