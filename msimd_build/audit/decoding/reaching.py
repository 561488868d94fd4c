"""Follows control from some addresses, through calls and tables of pointers."""

from collections.abc import Iterable, Iterator, Mapping

from msimd_build.audit.decoding.pieces import Piece
from msimd_build.audit.decoding.run import Flow, Run
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.images import Image


def reached_from(entries: Iterable[int], image: Image, traces: Mapping[int, Trace]) -> Iterator[tuple[Piece, Run]]:
    """The runs may overlap. `traces` is keyed by each section's address."""
    pending = list(entries)
    visited: set[int] = set()
    while pending:
        address = pending.pop()
        if address in visited or (section := image.section_at(address)) is None:
            continue
        visited.add(address)
        trace = traces[section.address]
        piece = trace.pieces.at(address)
        run = trace.decoder.run(address, min(piece.end, (address | 0xFF) + 1))
        yield piece, run
        onward = [*run.branches, *(image.pointers[slot] for slot in run.reads if slot in image.pointers)]
        if run.flow is Flow.ONWARD or (run.flow is Flow.CALL and run.end < piece.end):
            onward.append(run.end)
        pending += onward
