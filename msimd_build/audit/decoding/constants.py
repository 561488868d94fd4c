"""Follows x86-64 control flow with some global variables known, so that a branch on them goes only one way."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import iced_x86 as iced
from iced_x86 import ConditionCode, FlowControl, Mnemonic, OpAccess, OpKind, Register, RegisterExt

from msimd_build.audit.decoding.pieces import Evidence, Piece
from msimd_build.audit.decoding.tracing import Trace
from msimd_build.audit.decoding.x86 import X86Decoder
from msimd_build.audit.images import Image

# What a function must preserve on Windows.
_PRESERVED = {getattr(Register, name) for name in ("RBX", "RBP", "RSI", "RDI", "R12", "R13", "R14", "R15")}
_HIGH_BYTES = (Register.AH, Register.BH, Register.CH, Register.DH)
_WRITES = (OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_IMMEDIATES = (OpKind.IMMEDIATE8, OpKind.IMMEDIATE8TO32, OpKind.IMMEDIATE8TO64, OpKind.IMMEDIATE32)
_ENDINGS = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH, FlowControl.RETURN, FlowControl.EXCEPTION)
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_LIMIT = 128  # Smaller values mean the same in any width, signed or not. Others are taken as unknown.
_CONDITIONS: dict[int, Callable[[int, int], bool]] = {
    ConditionCode.E: operator.eq,
    ConditionCode.NE: operator.ne,
    ConditionCode.L: operator.lt,
    ConditionCode.LE: operator.le,
    ConditionCode.G: operator.gt,
    ConditionCode.GE: operator.ge,
    ConditionCode.B: operator.lt,
    ConditionCode.BE: operator.le,
    ConditionCode.A: operator.gt,
    ConditionCode.AE: operator.ge,
}


class _Known(NamedTuple):
    """What is the same on every path to an instruction."""

    registers: frozenset[tuple[int, int]] = frozenset()  # with their values
    jumps: frozenset[tuple[int, bool]] = frozenset()  # each condition, and whether the flags meet it


class Walker:
    def __init__(self, image: Image, traces: Mapping[int, Trace], callees: Collection[Piece]) -> None:
        """It follows calls only into `callees`."""
        self._image, self._traces, self._callees = image, traces, callees
        self._details = iced.InstructionInfoFactory()

    def reached(self, entries: Iterable[int], variables: Mapping[int, int]) -> set[int]:
        """The addresses of the instructions that may run, given the values of the variables at these addresses."""
        seen: dict[int, _Known] = {}
        pending = [(entry, _Known()) for entry in entries]
        while pending:
            address, known = pending.pop()
            if before := seen.get(address):
                known = _Known(known.registers & before.registers, known.jumps & before.jumps)
            if known != before and (trace := self.trace_at(address)):
                seen[address] = known
                pending += self._step(trace, address, known, variables)
        return set(seen)

    def trace_at(self, address: int) -> Trace | None:
        section = self._image.section_at(address)
        return section and self._traces[section.address]

    def _step(
        self, trace: Trace, address: int, known: _Known, variables: Mapping[int, int]
    ) -> Iterator[tuple[int, _Known]]:
        assert isinstance(trace.decoder, X86Decoder)
        piece = trace.pieces.at(address)
        instruction = next(trace.decoder.instructions(address, piece.end))
        flow, target = instruction.flow_control, instruction.near_branch_target
        is_taken = dict(known.jumps).get(instruction.condition_code) if instruction.is_jcc_short_or_near else None
        after = self._after(instruction, known, variables)
        if flow in _CALLS:
            if target and (home := self.trace_at(target)) and home.pieces.at(target) in self._callees:
                yield target, _Known()
            if instruction.next_ip >= piece.end and piece.evidence is Evidence.FUNCTION:
                return  # It never returns.
        elif target and is_taken is not False:
            yield target, after
        if instruction.mnemonic == Mnemonic.MOV and instruction.memory_index_scale == 4:
            # A `switch` loads an address from its table, and jumps there. The registers in between are not followed.
            scratch = RegisterExt.full_register(instruction.op0_register)
            kept = _Known(frozenset(each for each in after.registers if each[0] != scratch))
            yield from ((case, kept) for case in trace.cases(instruction.memory_displacement, piece))
        if flow not in _ENDINGS and instruction.mnemonic != Mnemonic.INT3 and not is_taken:
            yield instruction.next_ip, after

    def _after(self, instruction: iced.Instruction, known: _Known, variables: Mapping[int, int]) -> _Known:
        registers = dict(known.registers)
        if instruction.flow_control in _CALLS:
            return _Known(frozenset(each for each in known.registers if each[0] in _PRESERVED))
        values = [_operand(instruction, index, registers, variables) for index in range(instruction.op_count)]
        for used in self._details.info(instruction).used_registers() if registers else ():
            if used.access in _WRITES:
                registers.pop(RegisterExt.full_register(used.register), None)
        jumps = {} if instruction.rflags_modified else dict(known.jumps)
        result: int | None = None
        match instruction.mnemonic, values:
            case Mnemonic.MOV | Mnemonic.MOVZX, [_, int(right)] if instruction.op1_kind not in _IMMEDIATES:
                result = right
            case Mnemonic.CMP, [int(left), int(right)]:
                jumps = _compared(left, right)
            case Mnemonic.TEST, [int(left), int(right)]:
                jumps = _compared(left & right, 0)
            case Mnemonic.AND, [int(left), int(right)]:
                jumps = _compared(result := left & right, 0)
            case Mnemonic.BT, [int(left), int(right)] if right < 8:
                jumps = {ConditionCode.B: bool(left >> right & 1), ConditionCode.AE: not left >> right & 1}
        is_whole = instruction.op0_kind == OpKind.REGISTER and RegisterExt.size(instruction.op0_register) >= 4
        if result is not None and is_whole:
            registers[RegisterExt.full_register(instruction.op0_register)] = result
        return _Known(frozenset(registers.items()), frozenset(jumps.items()))


def _operand(
    instruction: iced.Instruction, index: int, registers: Mapping[int, int], variables: Mapping[int, int]
) -> int | None:
    kind = instruction.op_kind(index)
    if kind == OpKind.REGISTER and instruction.op_register(index) not in _HIGH_BYTES:
        return registers.get(RegisterExt.full_register(instruction.op_register(index)))
    if kind == OpKind.MEMORY and instruction.is_ip_rel_memory_operand:
        return variables.get(instruction.ip_rel_memory_address)
    return instruction.immediate(index) if kind in _IMMEDIATES and instruction.immediate(index) < _LIMIT else None


def _compared(left: int, right: int) -> dict[int, bool]:
    return {condition: holds(left, right) for condition, holds in _CONDITIONS.items()}
