"""What the compiler made of each loop, for `msimd explain`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from msimd_build.errors import Location

Pattern = Literal[
    "uniform",
    "contiguous",
    "reversed",
    "interleaved",
    "transposed",
    "compressed",
    "stretched",
    "table in registers",
    "window in registers",
    "gathered",
    "scattered",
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
    kind: Literal["range", "foreach", "workgroup"]  # a workgroup has one report for each region between barriers
    width: int  # 1 if the loop runs a lane at a time
    registers: int  # how many side by side make up that width
    reason: str
    spills: int | None  # vector stores to the stack in the loop; None if there is no vector loop, or nobody asked
    accesses: tuple[AccessReport, ...]
    hoisted_checks: int
    remaining_checks: tuple[CheckReport, ...]
    hints: tuple[str, ...]


@dataclass(frozen=True)
class Remark:
    """What the loop optimiser did to a loop, or why it did not."""

    location: Location
    text: str
    kernel: str = ""


class Explanation(NamedTuple):
    loops: list[LoopReport]
    remarks: list[Remark]


@dataclass(frozen=True)
class ParallelReport:
    kernel: str
    location: Location
    threads: Literal["always", "if tested", "never"]  # when the loop is shared, if it is long enough
    reason: str = ""  # for never
    remedy: str = ""

    @property
    def note(self) -> str | None:
        """What the build's log says of it."""
        return (
            f"{self.location}: this `parallel` runs in order, since {self.reason}; {self.remedy}"
            if self.reason
            else None
        )
