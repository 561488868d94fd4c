"""Recognises the dispatch that MSVC adds unasked: its vectoriser and its library test `__isa_available`."""

from collections import defaultdict
from collections.abc import Iterable

from iced_x86 import Code, Instruction

from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.run import Special
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.decoding.x86 import X86Decoder

_LEVELS = {2, 3, 5}  # __ISA_AVAILABLE_SSE42, _AVX and _AVX2, of isa_availability.h.


def guarded_functions(traces: Iterable[Trace]) -> set[Piece]:
    functions = [
        (trace.decoder, piece, tallies)
        for trace in traces
        for piece, tallies in trace.tallies.items()
        if isinstance(trace.decoder, X86Decoder) and piece.evidence is Evidence.FUNCTION
    ]
    probing = [(decoder, piece) for decoder, piece, tallies in functions if Special.PROBE in tallies]
    variables = {address for decoder, piece in probing for address in _level_variables(decoder, piece)}
    return {piece for decoder, piece, _ in functions if variables and _consults(decoder, piece, variables)}


def _level_variables(decoder: X86Decoder, probing_function: Piece) -> set[int]:
    """The variable has no symbol. It is the one in which the function that runs CPUID stores each level in turn."""
    stored = defaultdict(set)
    for instruction in _with_global_operand(decoder, probing_function):
        if instruction.code == Code.MOV_RM32_IMM32:
            stored[instruction.ip_rel_memory_address].add(instruction.immediate32)
    return {address for address, values in stored.items() if values >= _LEVELS}


def _consults(decoder: X86Decoder, function: Piece, variables: set[int]) -> bool:
    return any(each.ip_rel_memory_address in variables for each in _with_global_operand(decoder, function))


def _with_global_operand(decoder: X86Decoder, piece: Piece) -> Iterable[Instruction]:
    return (each for each in decoder.instructions(piece.start, piece.end) if each.is_ip_rel_memory_operand)
