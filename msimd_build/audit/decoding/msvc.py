"""Recognises the dispatch that MSVC adds unasked.

Its runtime runs CPUID once and sets two variables. Vectorised loops and inline functions test `__isa_available`, and
the C++ library's algorithms test `__isa_enabled`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

from iced_x86 import Code

from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.reaching import reached_from
from msimd_build.audit.decoding.run import Needs, Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.decoding.x86 import X86Decoder
from msimd_build.audit.images import Image

# The variables have no symbols, so each is known by the values that are stored in it.
_AVAILABLE = {2, 3, 5}  # __ISA_AVAILABLE_SSE42, _AVX and _AVX2, of isa_availability.h.
_ENABLED = {0b010, 0b110}  # A bit for each level: SSE2, and then SSE4.2 too.


def own_dispatch(image: Image, traces: Mapping[int, Trace]) -> set[tuple[Piece, Needs]]:
    """The tallies that belong to it: the runtime's CPUID, and the instructions that the variables guard."""
    found: set[tuple[Piece, Needs]] = set()
    available: set[int] = set()
    enabled: set[int] = set()
    for piece, stored in _stores_of_probing_functions(traces):
        if levels := {address for address, values in stored.items() if values >= _AVAILABLE}:
            found.add((piece, Special.PROBE))
            available |= levels
            enabled |= {address for address, values in stored.items() if values >= _ENABLED} - levels

    # Users' functions test the first variable too, so what they call is not taken for guarded.
    inline = [start for trace in traces.values() for start in trace.readers_of(available)]
    library = [start for trace in traces.values() for start in trace.readers_of(enabled)]
    sites = defaultdict(set)
    testing = set()
    for piece, run in chain(
        reached_from(inline, image, traces, leave_piece=False), reached_from(library, image, traces)
    ):
        if piece.evidence is Evidence.FUNCTION and not available.isdisjoint(run.reads):
            testing.add(piece)  # All of it counts, since the cases of a `switch` are not followed.
        for needs, addresses in run.uses.items():
            sites[piece, needs].update(addresses)
    return found | {
        (piece, needs)
        for trace in traces.values()
        for piece, tallies in trace.tallies.items()
        for needs, tally in tallies.items()
        if needs is not Special.PROBE and (piece in testing or len(sites.get((piece, needs), ())) >= tally.count)
    }


def _stores_of_probing_functions(traces: Mapping[int, Trace]) -> Iterator[tuple[Piece, dict[int, set[int]]]]:
    """For each function that runs CPUID, the constants that it stores in each global variable."""
    for trace in traces.values():
        assert isinstance(trace.decoder, X86Decoder)
        for piece, tallies in trace.tallies.items():
            if Special.PROBE in tallies:
                stored = defaultdict(set)
                for instruction in trace.decoder.instructions(piece.start, piece.end):
                    if instruction.code == Code.MOV_RM32_IMM32 and instruction.is_ip_rel_memory_operand:
                        stored[instruction.ip_rel_memory_address].add(instruction.immediate32)
                yield piece, stored
