"""What a kernel module shows to the rest of the build. `runtime/kernel_abi.h` is its counterpart in C."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msimd_build.errors import Location
from msimd_build.targets import Target

Number = bool | int | float

# How the names of externs' files may end, besides ".c".
CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
IR_SUFFIXES = (".ll", ".bc")


@dataclass(frozen=True)
class KernelSource:
    """A kernel module's dotted name and file. The modules that it imports are found relative to both."""

    name: str
    path: Path


@dataclass(frozen=True)
class ScalarType:
    name: str  # "bool", "i8" ... "u64", "f32" or "f64"


@dataclass(frozen=True)
class ArrayType:
    element: ScalarType
    rank: int | None  # None is ArrayND


ValueType = ScalarType | ArrayType


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["positional-only", "either", "keyword-only"]
    default: Number | None


@dataclass(frozen=True)
class Specialisation:
    """A kernel with every type variable fixed: one entry point in each target's object."""

    symbol: str
    parameters: tuple[ValueType, ...]
    result: ValueType | tuple[ValueType, ...] | None
    outputs: frozenset[int]  # positions of the arrays that it stores into
    contiguous: frozenset[int]  # positions of the arrays whose rows must have no gaps between them
    in_place: frozenset[tuple[int, int]]  # (input, output) positions that may be one view, with no copy

    @property
    def results(self) -> tuple[ValueType, ...]:
        """The type of each value that it returns, whether or not they are in a tuple."""
        return self.result if isinstance(self.result, tuple) else () if self.result is None else (self.result,)


@dataclass(frozen=True)
class Kernel:
    name: str
    doc: str | None
    parameters: tuple[Parameter, ...]
    specialisations: tuple[Specialisation, ...]  # in the order of the type variables' constraints


@dataclass(frozen=True)
class ExternBody:
    """A C, C++ or LLVM file that must define `symbol`, and the targets whose objects call it."""

    path: Path
    symbol: str
    targets: frozenset[Target]
    location: Location


@dataclass(frozen=True)
class ModuleInterface:
    name: str
    doc: str | None
    kernels: tuple[Kernel, ...]
    constants: tuple[tuple[str, Number], ...]
    exported: tuple[str, ...] | None  # __all__
    externs: tuple[ExternBody, ...]
    sources: tuple[Path, ...]  # its own file, then the kernel modules that it imports at any depth
    uses_threads: bool

    @property
    def returns_arrays(self) -> bool:
        """Only then does it need NumPy."""
        results = (each.results for kernel in self.kernels for each in kernel.specialisations)
        return any(isinstance(type_, ArrayType) for types in results for type_ in types)
