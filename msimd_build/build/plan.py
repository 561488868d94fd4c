"""What to generate, compile and link, as data. Each step makes one file, from files that earlier steps make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msimd_build.build.toolchain import Command, Toolchain
from msimd_build.compiler.interface import ExternBody, KernelSource
from msimd_build.targets import Target


@dataclass(frozen=True)
class Write:
    output: Path
    text: str | bytes = field(repr=False)


@dataclass(frozen=True)
class Generate:
    """LLVM makes an object of a kernel module, or of a .ll or .bc file."""

    output: Path
    source: KernelSource | Path
    target: Target
    triple: str
    width: int | None = None
    defines: tuple[ExternBody, ...] = ()


@dataclass(frozen=True)
class Compile:
    output: Path
    source: Path
    target: Target
    toolchain: Toolchain
    compiler: Command  # all but the names of the source and the output
    defines: tuple[ExternBody, ...] = ()
    reusable: bool = False  # the output's name stands for all that goes into it, so one that exists is right


@dataclass(frozen=True)
class Link:
    output: Path
    inputs: tuple[Path, ...]
    target: Target
    toolchain: Toolchain
    cxx: bool = False
    externs: tuple[ExternBody, ...] = ()  # if any, this links only their objects, to prove that they lack nothing


@dataclass(frozen=True)
class Merge:
    """Makes a universal Mach-O file of one for each architecture."""

    output: Path
    inputs: tuple[Path, ...]


Step = Write | Generate | Compile | Link | Merge


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    products: Mapping[Path, Path] = field(default_factory=dict)  # each file to deliver, and the output that it copies
    loaders: tuple[Path, ...] = ()  # the products beside which no other variants may stay
    sources: tuple[Path, ...] = ()  # the files and folders whose change calls for building again
    imports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # what each kernel module imports when it runs
    notes: tuple[str, ...] = ()  # for the build's log
    obsolete: tuple[Path, ...] = ()  # loaders of earlier builds, which would hide a module that now stays Python

    def __add__(self, other: "Plan") -> "Plan":
        return Plan(
            tuple(dict.fromkeys(self.steps + other.steps)),
            {**self.products, **other.products},
            self.loaders + other.loaders,
            tuple(dict.fromkeys(self.sources + other.sources)),
            {**self.imports, **other.imports},
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.obsolete + other.obsolete,
        )


def inputs_of(step: Step) -> tuple[Path, ...]:
    """The files that a step reads and that another may make."""
    match step:
        case Compile():
            return (step.source,)
        case Link() | Merge():
            return step.inputs
    return ()
