"""What the compiler made of each loop, for `msimd explain`."""

from dataclasses import dataclass
from typing import Literal

from msimd_build.errors import Location

Pattern = Literal[
    "uniform", "contiguous", "reversed", "interleaved", "stretched", "table in registers", "gathered", "scattered"
]


@dataclass(frozen=True)
class AccessReport:
    location: Location
    array: str
    stores: bool
    pattern: Pattern | Literal["lane by lane"]


@dataclass(frozen=True)
class CheckReport:
    """A check that is still made in every iteration of the widest loop."""

    location: Location
    exception: str


@dataclass(frozen=True)
class LoopReport:
    kernel: str  # with its types, if it is generic
    location: Location
    kind: Literal["foreach", "workgroup"]  # a workgroup has one report for each stretch between barriers
    width: int  # 1 if the loop runs a lane at a time
    registers: int  # how many side by side make up that width
    reason: str
    spills: int | None  # vector stores to the stack in the loop; None if there is no vector loop
    accesses: tuple[AccessReport, ...]
    hoisted_checks: int
    remaining_checks: tuple[CheckReport, ...]
    hints: tuple[str, ...]
