"""One way of calling a kernel, whoever compiled it."""

import ctypes
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.cases import Arguments, Case

Call = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # builds of one family share a column: ISPC's widths, and Numba's two modes
    bind: Callable[[Case, Arguments], Call]


def from_extension(name: str, module: ModuleType) -> Contender:
    def bind(case: Case, arguments: Arguments) -> Call:
        plain = (value.item() if isinstance(value, np.generic) else value for value in arguments)
        return partial(getattr(module, case.name), *plain)

    return Contender(name, name, bind)


def from_numba(name: str, module: ModuleType) -> Contender:
    # Scalars stay NumPy's: given a Python float, Numba would compute in 64 bits.
    return Contender(name, "Numba", lambda case, arguments: partial(getattr(module, case.name), *arguments))


def from_library(name: str, family: str, path: Path) -> Contender:
    library = ctypes.CDLL(str(path))

    def bind(case: Case, arguments: Arguments) -> Call:
        function = library[case.name]
        function.restype = case.result and np.ctypeslib.as_ctypes_type(case.result)
        return partial(function, *(item for value in arguments for item in _c_arguments(value)))

    return Contender(name, family, bind)


def load(name: str, path: Path) -> ModuleType:
    """Imports a source file or an extension from outside sys.path."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _c_arguments(value: Any) -> tuple[Any, ...]:
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p), *value.shape
    return (np.ctypeslib.as_ctypes_type(value.dtype)(value.item()),)
