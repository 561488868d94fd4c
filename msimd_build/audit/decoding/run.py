"""What a decoder tells of a stretch of instructions, in the same terms for every architecture."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol


class Special(Enum):
    """Instructions that matter for another reason than a feature that they plainly need."""

    UNDECODABLE = auto()
    PROBE = auto()  # Asks the CPU what it has.
    XGETBV = auto()
    SHADOW_STACK_READ = auto()
    CNTD = auto()  # Reads the length of SVE's vectors.
    FLOAT_CONTROL = auto()  # Writes the register that holds flush-to-zero.


# The features that an instruction needs beyond the floor. Those that the table lacks keep the decoder's name, so that
# no target allows them.
Needs = frozenset[str] | Special


class Flow(Enum):
    """How a run ends."""

    ONWARD = auto()  # It was stopped, and goes on into what follows.
    CALL = auto()  # Likewise, but in a call, which need not return.
    JUMP = auto()
    COMPUTED_JUMP = auto()
    STOP = auto()  # A return, a trap, or bytes that do not decode.


class FloatEvent(Enum):
    FLUSH_BITS = auto()  # A constant with the flush-to-zero or denormals-are-zero bit is made, or merged into a value.
    WRITE = auto()
    RETURN = auto()


@dataclass(slots=True)
class Run:
    """Instructions that follow each other, up to the first that never goes on to the next."""

    start: int
    end: int = 0
    count: int = 0
    flow: Flow = Flow.ONWARD
    oddities: int = 0  # Instructions that are common in random bytes and rare in programs.
    branches: list[int] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    addresses_taken: list[int] = field(default_factory=list)
    uses: dict[Needs, list[int]] = field(default_factory=dict)


class Decoder(Protocol):
    """Decodes one section."""

    alignment: int  # Of functions that follow data.
    padding: re.Pattern[bytes]

    def run(self, start: int, stop: int) -> Run: ...

    def table_loads(self) -> Iterator[tuple[int, int]]:
        """Where a table is indexed, and its address, as far as that can be told without following control."""

    def text(self, address: int) -> str: ...

    def float_events(self, start: int, stop: int) -> Iterator[tuple[int, FloatEvent]]: ...
