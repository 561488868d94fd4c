"""Recognises the dispatch that MSVC adds unasked: its vectoriser and its library test `__isa_available`."""

from collections import defaultdict
from collections.abc import Iterable

from iced_x86 import Code, Instruction

from msimd_build.audit.decoding.pieces import Piece
from msimd_build.audit.decoding.x86 import X86Decoder

_LEVELS = {2, 3, 5}  # __ISA_AVAILABLE_SSE42, _AVX and _AVX2, of isa_availability.h.


def level_variables(decoder: X86Decoder, probing_function: Piece) -> set[int]:
    """The variable has no symbol. It is the one in which the function that runs CPUID stores each level in turn."""
    stored = defaultdict(set)
    for instruction in _with_global_operand(decoder, probing_function):
        if instruction.code == Code.MOV_RM32_IMM32:
            stored[instruction.ip_rel_memory_address].add(instruction.immediate32)
    return {address for address, values in stored.items() if values >= _LEVELS}


def consults(decoder: X86Decoder, function: Piece, variables: set[int]) -> bool:
    return any(each.ip_rel_memory_address in variables for each in _with_global_operand(decoder, function))


def _with_global_operand(decoder: X86Decoder, piece: Piece) -> Iterable[Instruction]:
    return (each for each in decoder.instructions(piece.start, piece.end) if each.is_ip_rel_memory_operand)
