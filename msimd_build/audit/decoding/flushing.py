"""Finds code that turns flush-to-zero on and leaves it on, as the object that `-ffast-math` links in does."""

from collections.abc import Iterator

from msimd_build.audit.decoding.pieces import Piece
from msimd_build.audit.decoding.run import Decoder, FloatEvent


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
