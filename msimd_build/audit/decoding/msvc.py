"""Verifies the dispatch that MSVC adds unasked.

Its runtime runs CPUID once and sets two variables. Vectorised loops and inline functions test `__isa_available`, and
the C++ library's algorithms test `__isa_enabled`. We follow the code that tests them once for each level of CPU, and
see which instructions that level can reach.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from iced_x86 import Code

from msimd_build.audit.decoding.constants import Walker
from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.reaching import reached_from
from msimd_build.audit.decoding.run import Needs, Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.decoding.x86 import X86Decoder
from msimd_build.audit.images import Image
from msimd_build.targets import parse_target

# The variables have no symbols, so each is known by the values that are stored in it.
_AVAILABLE = {2, 3, 5}  # __ISA_AVAILABLE_SSE42, _AVX and _AVX2, of isa_availability.h.
_ENABLED = {0b010, 0b110}  # A bit for each level: SSE2, and then SSE4.2 too.


class _Level(NamedTuple):
    available: int
    enabled: int
    target: str  # what MSVC takes a CPU of this level to have


_LEVELS = (
    _Level(1, 0b0000010, "x86-64"),
    _Level(2, 0b0000110, "x86-64-v2"),
    _Level(3, 0b0001110, "x86-64-v2+avx"),
    _Level(5, 0b0101110, "x86-64-v3"),
    _Level(6, 0b1101110, "x86-64-v4"),
)


def own_dispatch(image: Image, traces: Mapping[int, Trace]) -> set[tuple[Piece, Needs]]:
    """The tallies that belong to it: the runtime's CPUID, and instructions that no CPU which lacks them can reach."""
    found: set[tuple[Piece, Needs]] = set()
    available: set[int] = set()
    enabled: set[int] = set()
    for piece, stored in _stores_of_probing_functions(traces):
        if levels := {address for address, values in stored.items() if values >= _AVAILABLE}:
            found.add((piece, Special.PROBE))
            available |= levels
            enabled |= {address for address, values in stored.items() if values >= _ENABLED} - levels

    tallies = {piece: each for trace in traces.values() for piece, each in trace.tallies.items()}
    library = [start for trace in traces.values() for start in trace.readers_of(enabled)]
    walker = Walker(image, traces, tallies.keys() | {piece for piece, _ in reached_from(library, image, traces)})
    region, entries = _tested_code(image, traces, walker, available | enabled)
    reached = {
        parse_target(level.target).features: walker.reached(
            entries, dict.fromkeys(available, level.available) | dict.fromkeys(enabled, level.enabled)
        )
        for level in _LEVELS
    }
    guarded: dict[tuple[Piece, Needs], int] = defaultdict(int)
    for address in region:
        trace = walker.trace_at(address)
        if trace and (piece := trace.pieces.at(address)) in tallies:
            for needs in trace.decoder.run(address, address + 1).uses:
                if isinstance(needs, frozenset):
                    guarded[piece, needs] += all(needs <= has for has, run in reached.items() if address in run)
    return found | {
        (piece, needs)
        for piece, own in tallies.items()
        for needs, tally in own.items()
        if guarded[piece, needs] >= tally.count
    }


def _tested_code(
    image: Image, traces: Mapping[int, Trace], walker: Walker, variables: set[int]
) -> tuple[set[int], set[int]]:
    """The instructions that can follow a read of the variables, and those at which control can arrive from others."""
    region: set[int] = set()
    entries: set[int] = set()
    for trace in traces.values():
        for reader in sorted(trace.readers_of(variables)):
            piece = trace.pieces.at(reader)
            for start in (piece.start, reader) if piece.evidence is Evidence.FUNCTION else (reader,):
                if start not in region:
                    entries.add(start)
                    region |= walker.reached([start], {})
    entries |= region.intersection(image.pointers.values())
    entries |= region.intersection(symbol.address for symbol in image.symbols if symbol.name in image.exports)
    for trace in traces.values():
        entries |= trace.ways_into(region)
    return region, entries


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
