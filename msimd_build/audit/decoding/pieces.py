"""Cuts a section of code into functions and the gaps between them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from msimd_build.audit.images import Section, Symbol


class Evidence(Enum):
    FUNCTION = auto()  # A symbol or an unwind table gives its start and its end.
    LABEL = auto()  # Something starts here, and runs at most to the next piece.
    NONE = auto()


class Piece(NamedTuple):
    start: int
    end: int
    evidence: Evidence
    name: str


class Pieces:
    """They cover the section, and do not overlap."""

    def __init__(self, section: Section, symbols: Iterable[Symbol]) -> None:
        cuts = [*_cuts(section, symbols), (section.end, Evidence.NONE, "")]
        self.all = [
            Piece(start, end, evidence, name) for (start, evidence, name), (end, _, _) in pairwise(cuts) if start < end
        ]
        self._starts = [piece.start for piece in self.all]

    def at(self, address: int) -> Piece:
        return self.all[bisect_right(self._starts, address) - 1]


def _cuts(section: Section, symbols: Iterable[Symbol]) -> Iterator[tuple[int, Evidence, str]]:
    sizes: dict[int, int] = {}
    names: dict[int, str] = {}
    limits = range(section.address, section.end)
    for address, size, name in symbols:
        if address in limits:
            sizes[address] = max(size, sizes.get(address, 0))
            names[address] = names.get(address) or name

    yield section.address, Evidence.NONE, ""
    function_end = None
    for address in sorted(sizes):
        if function_end is not None and function_end <= address:
            yield function_end, Evidence.NONE, ""
            function_end = None
        if sizes[address]:
            yield address, Evidence.FUNCTION, names[address]
            function_end = min(section.end, max(function_end or 0, address + sizes[address]))
        elif function_end is None:
            yield address, Evidence.LABEL, names[address]
    if function_end is not None:
        yield function_end, Evidence.NONE, ""
