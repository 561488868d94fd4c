"""Finds code that turns flush-to-zero on and leaves it on, as the object that `-ffast-math` links in does."""

from collections.abc import Iterator, Mapping

from msimd_build.audit.decoding.pieces import Piece
from msimd_build.audit.decoding.run import Decoder, FloatEvent, Flow
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.images import Image


def lasting_flushes(decoder: Decoder, piece: Piece) -> Iterator[int]:
    """The writes of the flush bits that no other write undoes before a return."""
    bits_made, flush = False, None
    for address, event in [*decoder.float_events(piece.start, piece.end), (piece.end, FloatEvent.RETURN)]:
        if event is FloatEvent.FLUSH_BITS:
            bits_made = True
            continue
        if event is FloatEvent.RETURN and flush is not None:
            yield flush
        flush = address if event is FloatEvent.WRITE and bits_made else None
        bits_made = False


def reached_at_load(image: Image, traces: Mapping[int, Trace], wanted: set[int]) -> set[int]:
    """Which of the wanted instructions the initialisers lead to. `traces` is keyed by each section's address."""
    pending = list(image.initialisers)
    visited: set[int] = set()
    reached: set[int] = set()
    while pending:
        address = pending.pop()
        if address in visited or (section := image.section_at(address)) is None:
            continue
        visited.add(address)
        trace = traces[section.address]
        run = trace.decoder.run(address, min(trace.pieces.at(address).end, (address | 0xFF) + 1))
        reached.update(each for each in wanted if run.start <= each < run.end)
        pending += run.branches
        pending += (image.pointers[slot] for slot in run.reads if slot in image.pointers)  # Calls through a table.
        if run.flow is Flow.ONWARD or (run.flow is Flow.CALL and run.end < trace.pieces.at(address).end):
            pending.append(run.end)
    return reached
