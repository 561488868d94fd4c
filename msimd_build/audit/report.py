"""What `msimd check` learns of a wheel, a folder or a binary."""

from dataclasses import dataclass, field
from typing import Literal

# In place of a feature, for bytes that the CPU would run but the decoder does not know.
UNKNOWN = "unknown"

Role = Literal["loader", "variant", "other"]
FindingKind = Literal[
    "instruction", "undecodable", "flush-to-zero", "missing-variant", "bad-variant", "missing-loader", "unbuilt-kernels"
]
NoteKind = Literal[
    "redundant-variant", "allowed", "own-dispatch", "flush-to-zero", "data-in-code", "not-checked", "unbuilt-kernels"
]


@dataclass(frozen=True, slots=True)
class Site:
    function: str  # Its address, in a stripped file.
    address: int
    instruction: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A way in which the wheel can crash, or give wrong results, on a CPU that it claims to support."""

    kind: FindingKind
    file: str
    arch: str
    message: str
    site: Site | None = None
    features: tuple[str, ...] = ()  # Those that the instruction needs, and nothing guarantees.
    count: int = 1  # Of such instructions in the function.


@dataclass(frozen=True)
class Note:
    kind: NoteKind
    file: str
    message: str


@dataclass(frozen=True)
class Binary:
    """One architecture's code in one file."""

    file: str
    format: str
    arch: str
    role: Role
    target: str | None  # What it was held to.
    level: str  # What it appears to need.
    features: tuple[str, ...]  # All that it uses beyond the floor.
    probes_cpu: bool  # If so, it may well guard the code that uses them.
    code_bytes: int


@dataclass
class Report:
    path: str
    binaries: list[Binary] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
