"""What a kernel module shows to the rest of the build. `runtime/kernel_abi.h` is its counterpart in C."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msimd_build.compiler.report import ParallelReport
from msimd_build.errors import Location
from msimd_build.project.snapshot import Snapshot
from msimd_build.targets import Target

Number = bool | int | float
Constant = Number | complex | str | tuple["Constant", ...] | None

# How the names of externs' files may end, besides ".c".
CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
IR_SUFFIXES = (".ll", ".bc")


@dataclass(frozen=True)
class KernelSource:
    """A kernel module's dotted name and file. The modules that it imports are found relative to both."""

    name: str
    path: Path
    snapshot: Snapshot = ()  # of a script's kernel, which then has no file


@dataclass(frozen=True)
class ScalarType:
    name: str  # "bool", "i8" ... "u64", "f16", "bf16", "f32", "f64", "c64" or "c128"

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("c")

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ArrayType:
    element: ScalarType
    rank: int | None  # None is ArrayND

    def __str__(self) -> str:
        return f"Array{'ND' if self.rank is None else '' if self.rank == 1 else f'{self.rank}D'}[{self.element}]"


@dataclass(frozen=True)
class ConstantType:
    """None, a string, or one of the numbers of a `Literal`. It takes no word, since its type says it all."""

    value: Constant

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class NamedClass:
    """That of a named tuple."""

    module: str | None  # None if no module holds it under that name
    name: str
    fields: tuple[str, ...]


@dataclass(frozen=True)
class TupleType:
    items: tuple["PythonType", ...]
    named: NamedClass | None = None

    def __str__(self) -> str:
        return self.named.name if self.named else f"tuple[{', '.join(map(str, self.items)) or '()'}]"


@dataclass(frozen=True)
class ListType:
    item: "PythonType"

    def __str__(self) -> str:
        return f"list[{self.item}]"


@dataclass(frozen=True)
class UnionType:
    """Of a result whose kind is known only at run time."""

    items: tuple["PythonType", ...]

    def __str__(self) -> str:
        return " | ".join(map(str, self.items))


ValueType = ScalarType | ArrayType
PythonType = ValueType | ConstantType | TupleType | ListType | UnionType


def parts(*types: PythonType) -> Iterator[PythonType]:
    """The types, and all those within them."""
    for each in types:
        yield each
        if isinstance(each, TupleType | UnionType | ListType):
            yield from parts(each.item) if isinstance(each, ListType) else parts(*each.items)


def ends(*types: PythonType) -> Iterator[ValueType | ListType]:
    """The scalars, arrays and lists in parameters of these types."""
    for each in types:
        if isinstance(each, TupleType):
            yield from ends(*each.items)
        elif isinstance(each, ScalarType | ArrayType | ListType):
            yield each


def leaves(*types: PythonType) -> Iterator[ValueType]:
    """What an entry takes for them. A list goes as an array."""
    return (ArrayType(ScalarType(str(each.item)), 1) if isinstance(each, ListType) else each for each in ends(*types))


@dataclass(frozen=True)
class ConstantArray:
    element: ScalarType
    shape: tuple[int, ...]
    items: tuple[complex, ...]  # in C's order


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["positional-only", "either", "keyword-only"]
    has_default: bool
    default: Constant
    default_array: ConstantArray | None = None  # in the place of that


@dataclass(frozen=True)
class Specialisation:
    """A kernel with every type variable and union settled: one entry point in each target's object.

    Positions count the parameters' `leaves`.
    """

    symbol: str
    parameters: tuple[PythonType, ...]
    result: PythonType
    changes: tuple[PythonType, ...]  # more results: for each list that it takes, its new items or None
    outputs: frozenset[int]  # positions of the arrays that it stores into
    returned: frozenset[int]  # positions of the arrays that its result may view
    as_given: frozenset[int]  # positions of the arrays that must be C-contiguous, since a copy would change the answer
    contiguous: frozenset[int]  # positions of the arrays whose rows must have no gaps between them
    strided: frozenset[int]  # positions of the arrays that may have any strides, until it asks for copies
    in_place: frozenset[tuple[int, int]]  # (input, output) positions that may be one view, with no copy
    fold: "Specialisation | None" = None  # of a ufunc's loop: the one for `reduce` and `accumulate`


@dataclass(frozen=True)
class Ufunc:
    signature: str | None
    inputs: int
    cores: tuple[tuple[str, ...], ...]  # the names of each operand's core axes, if it has a signature
    identity: Constant


@dataclass(frozen=True)
class Kernel:
    """The specialisations of a ufunc are its loops, narrowest first, which take an array for each operand."""

    name: str
    doc: str | None
    parameters: tuple[Parameter, ...]
    specialisations: tuple[Specialisation, ...]  # in the order of the type variables' constraints
    casts: bool = False  # as with casting="safe"
    ufunc: Ufunc | None = None

    @property
    def returns_arrays(self) -> bool:
        return any(isinstance(part, ArrayType) for each in self.specialisations for part in parts(each.result))


@dataclass(frozen=True)
class ExternParameter:
    name: str
    type: ValueType
    is_written: bool


@dataclass(frozen=True)
class ExternBody:
    """A C, C++ or LLVM file that must define `symbol`, and the targets whose objects call it."""

    path: Path
    symbol: str
    parameters: tuple[ExternParameter, ...]
    result: ScalarType | None
    targets: frozenset[Target]
    location: Location


@dataclass(frozen=True)
class CompiledGlobal:
    """A number or a table that the body of some function reads."""

    module: str
    name: str
    number: Number | None  # if it is one of Python's


@dataclass(frozen=True)
class ModuleInterface:
    name: str
    doc: str | None
    kernels: tuple[Kernel, ...]
    constants: tuple[tuple[str, Number], ...]
    exported: tuple[str, ...] | None  # __all__
    externs: tuple[ExternBody, ...]
    sources: tuple[Path, ...]  # its own file, then the modules that its kernels reach; none for a snapshot
    parallel_loops: tuple[ParallelReport, ...]
    compiled_in: tuple[CompiledGlobal, ...]
    overrides: tuple[tuple[str, str], ...]  # the names of a kernel and of a function that replaces it on some targets

    @property
    def uses_threads(self) -> bool:
        return bool(self.parallel_loops)

    @property
    def needs_numpy(self) -> bool:
        return any(kernel.returns_arrays or kernel.ufunc or kernel.casts for kernel in self.kernels)
