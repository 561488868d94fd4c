"""Tells the code in a section from the data, and tallies what the code needs.

Whatever control can reach from a function's start is code. That leaves the cases of a `switch`, exception handlers,
functions that only a pointer leads to, and the tables that MSVC and hand-written assembly keep among the code. Each
such stretch is code too, unless there is evidence that it is data: see `_is_code`.
"""

import struct
from array import array
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from msimd_build.audit.decoding.pieces import Evidence, Piece, Pieces
from msimd_build.audit.decoding.run import Decoder, Flow, Needs, Run, Special
from msimd_build.audit.images import Image, Section

_LONGEST_RUN = 4096  # In bytes. It bounds each search for a run's end, which keeps the cost linear.
_CONVINCING_COUNT = 16  # Random bytes almost never decode to so many ordinary instructions.
_ENTRY = struct.Struct("<i")
_GOES_ON = (Flow.ONWARD, Flow.CALL)


@dataclass(slots=True)
class Tally:
    first: int
    count: int = 0


class Trace:
    def __init__(self, image: Image, section: Section, decoder: Decoder) -> None:
        self.decoder = decoder
        self.pieces = Pieces(section, image.symbols)
        self.tallies: dict[Piece, dict[Needs, Tally]] = {}
        self.inferred_data = 0  # In bytes.

        self._content, self._base, self._limits = section.content, section.address, range(section.address, section.end)
        self._all_code = range(image.code[0].address, image.code[-1].end)
        self._is_pe = image.format == "PE"
        self._settled = bytearray(len(section.content))
        self._reads: set[int] = set()
        self._addresses_taken: set[int] = set()
        self._variables, self._readers = array("Q"), array("Q")  # In PE, each read and the start of its run.
        self._targets, self._sources = array("Q"), array("Q")  # Likewise, each branch and call.
        self._jumps: dict[int, int] = {}  # From the end of each forward jump, to its target.
        self._switches: set[int] = set()  # The starts of the pieces that have a computed jump.

        for data in image.declared_data:
            if data.start in self._limits:
                self._settle(data.start, data.stop)
        for user, table in decoder.table_loads() if self._is_pe else ():
            piece = self.pieces.at(user)
            if piece.evidence is Evidence.FUNCTION and user < table < piece.end:  # MSVC's tables come last.
                self._settle(table, piece.end)
        self._follow(piece.start for piece in self.pieces.all if piece.evidence is Evidence.FUNCTION)
        labels = [piece for piece in self.pieces.all if piece.evidence is Evidence.LABEL]
        for piece in labels:
            if self._is_open(piece.start) and self._is_plausible(self._run(piece.start, piece), piece):
                self._follow([piece.start])
        for piece in self.pieces.all:
            self._fill(piece)
        for piece in labels:
            if piece.start in self._reads:  # A constant that happened to look like code.
                self.tallies.pop(piece, None)

    def readers_of(self, variables: Container[int]) -> list[int]:
        """The starts of the runs that read any of these addresses. Known only in PE."""
        return [start for variable, start in zip(self._variables, self._readers, strict=True) if variable in variables]

    def ways_into(self, region: set[int]) -> set[int]:
        """Its addresses that other code branches to, or that any code takes. Known only in PE."""
        branches = zip(self._targets, self._sources, strict=True)
        entered = {target for target, source in branches if target in region and source not in region}
        return entered | (region & self._addresses_taken)

    def cases(self, table: int, user: Piece) -> Iterator[int]:
        """Where the table of a `switch` leads. Each entry is an address in PE, and elsewhere a distance."""
        if table in self._limits:
            for entry in range(table, self.pieces.at(table).end - 3, 4):
                case = (0 if self._is_pe else table) + _ENTRY.unpack_from(self._content, entry - self._base)[0]
                if not user.start <= case < table:
                    return
                yield case

    def _follow(self, entries: Iterable[int]) -> None:
        """Records all that control reaches from addresses that are surely code."""
        pending, settled, base, limits = list(entries), self._settled, self._base, self._limits
        # A call that never returns may be followed by a table, which the rest of the function will give away.
        postponed: list[int] = []
        while pending or postponed:
            is_last_resort = not pending
            address = (pending or postponed).pop()
            if address not in limits or settled[address - base]:
                continue
            piece = self.pieces.at(address)
            run = self._run(address, piece)
            if (run.oddities or Special.UNDECODABLE in run.uses) and not is_last_resort:
                postponed.append(address)
                continue
            self._record(run, piece)
            pending += run.branches
            if run.flow in _GOES_ON and run.end < piece.end:
                pending.append(run.end)

    def _fill(self, piece: Piece) -> None:
        """Decides on each part of the piece that control was not seen to reach."""
        address, after_data, continuing = piece.start, False, False
        while (offset := self._settled.find(0, address - self._base, piece.end - self._base)) >= 0:
            if self._base + offset != address:
                after_data = continuing = False
            start = self._base + offset
            address = start if continuing else self._skip_padding(start, piece)
            if address == piece.end or not self._is_open(address):
                continue
            run = self._run(address, piece)
            if not continuing and self._is_jumped_over(run, start, piece):
                address = self._jumps[start]
                self.inferred_data += address - run.start
            elif continuing or self._is_code(run, start, piece, after_data):
                self._record(run, piece)
                address, after_data, continuing = run.end, False, run.flow in _GOES_ON
            else:
                address, after_data = self._skip_data(run, start, piece), True

    def _is_code(self, run: Run, before_padding: int, piece: Piece, after_data: bool) -> bool:
        """Whether a run that no known branch leads to is code."""
        starts = (before_padding, run.start)
        if not self._reads.isdisjoint(starts):
            return False
        if after_data:
            return self._is_convincing(run, piece, 2 * _CONVINCING_COUNT)
        if not self._addresses_taken.isdisjoint(starts):
            return self._is_convincing(run, piece, _CONVINCING_COUNT)
        if piece.evidence is not Evidence.NONE and (run.start == piece.start or piece.start in self._switches):
            return True
        is_long = run.count > _CONVINCING_COUNT and not run.oddities  # It may end in what is too new to decode.
        return is_long or self._is_plausible(run, piece)

    def _is_jumped_over(self, run: Run, start: int, piece: Piece) -> bool:
        """As in `jmp 1f; .byte ...; 1:`. A `switch` could lead there, and an exception's handler would branch."""
        if piece.evidence is Evidence.NONE or piece.start in self._switches or start not in self._jumps or run.branches:
            return False
        return self._next_settled(start, piece.end) == self._jumps[start]

    def _is_plausible(self, run: Run, piece: Piece) -> bool:
        """Whether a programmer or a compiler might have written it."""
        if Special.UNDECODABLE in run.uses or run.end > piece.end or 8 * run.oddities > run.count + 4:
            return False
        if run.end == piece.end and run.flow is Flow.ONWARD and not run.branches:
            # Only assembly runs on from one label into the next.
            return piece.evidence is not Evidence.FUNCTION and run.count >= _CONVINCING_COUNT
        return all(target in self._all_code for target in run.branches)

    def _is_convincing(self, run: Run, piece: Piece, enough: int) -> bool:
        """Whether it and what follows are plausible, for enough instructions or as far as known code."""
        count = oddities = 0
        while self._is_plausible(run, piece):
            count, oddities = count + run.count, oddities + run.oddities
            following = self._skip_padding(run.end, piece)
            if count >= enough or following == piece.end or not self._is_open(following):
                return enough * oddities <= count + _CONVINCING_COUNT
            run = self._run(following, piece)
        return False

    def _run(self, start: int, piece: Piece) -> Run:
        return self.decoder.run(start, self._open_until(start, piece))

    def _record(self, run: Run, piece: Piece) -> None:
        self._settle(run.start, run.end)
        if self._is_pe and run.reads:
            self._variables.extend(address % 2**64 for address in run.reads)
            self._readers.extend([run.start] * len(run.reads))
        if self._is_pe:
            self._targets.extend(address % 2**64 for address in run.branches)
            self._sources.extend([run.start] * len(run.branches))
        for references, known in ((run.reads, self._reads), (run.addresses_taken, self._addresses_taken)):
            for address in references:
                if address in self._limits and address not in known:
                    known.add(address)
                    self._settle_table(address, piece)
        if run.flow is Flow.COMPUTED_JUMP:
            self._switches.add(piece.start)
        elif run.flow is Flow.JUMP and run.branches and run.end < run.branches[-1] < piece.end:
            self._jumps[run.end] = run.branches[-1]
        for needs, addresses in run.uses.items():
            tallies = self.tallies.setdefault(piece, {})
            tally = tallies.get(needs) or tallies.setdefault(needs, Tally(addresses[0]))
            tally.first = min(tally.first, addresses[0])
            tally.count += len(addresses)

    def _settle_table(self, table: int, user: Piece) -> None:
        if self.pieces.at(table).end == user.end or self._is_pe:
            self._settle(table, table + _ENTRY.size * len(list(self.cases(table, user))))

    def _skip_padding(self, address: int, piece: Piece) -> int:
        stop = self._open_until(address, piece)
        padding = self.decoder.padding.match(self._content, address - self._base, stop - self._base)
        return self._base + padding.end() if padding else address

    def _skip_data(self, run: Run, before_padding: int, piece: Piece) -> int:
        """The next address at which code might start."""
        alignment, stop = self.decoder.alignment, self._open_until(run.start, piece)
        is_read = before_padding in self._reads or run.start in self._reads
        if is_read and self._is_pe and piece.evidence is Evidence.FUNCTION:
            return self._next_settled(run.start, piece.end)  # MSVC's tables of bytes come last.
        resume = max(run.start + 1, run.end - alignment)
        resume = min(resume + -resume % alignment, stop)
        self.inferred_data += 0 if is_read else resume - run.start
        return resume

    def _is_open(self, address: int) -> bool:
        return not self._settled[address - self._base]

    def _open_until(self, start: int, piece: Piece) -> int:
        return self._next_settled(start, min(piece.end, start + _LONGEST_RUN))

    def _next_settled(self, start: int, stop: int) -> int:
        offset = self._settled.find(1, start - self._base, stop - self._base)
        return stop if offset < 0 else self._base + offset

    def _settle(self, start: int, end: int) -> None:
        length = min(end, self._limits.stop) - start
        self._settled[start - self._base : start - self._base + length] = b"\x01" * length
