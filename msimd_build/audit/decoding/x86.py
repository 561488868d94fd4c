"""Decodes x86-64, with iced-x86."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from itertools import takewhile
from types import ModuleType

import iced_x86 as iced
from iced_x86 import FlowControl, Mnemonic, OpKind, Register

from msimd_build.audit.decoding.run import FloatEvent, Flow, Needs, Run, Special
from msimd_build.audit.images import Section
from msimd_build.targets import architecture, floor
from msimd_build.targets.names import feature_spellings, spelling_key


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In iced's names: what every x86-64 CPU has, and hints encoded as what older CPUs take for no-ops.
_ALWAYS_THERE = _words(
    "intel8086 intel186 intel286 intel386 intel486 x64 fpu fpu287 fpu387 mmx sse fxsr cmov cx8 clfsh tsc syscall"
    " multibytenop pause cet_ibt cldemote prefetchw prefetchiti"
)
_RENAMED = {"cmpxchg16b": "cx16", "d3now": "3dnow", "d3nowext": "3dnowa", "hle_or_rtm": "rtm"}
_BY_MNEMONIC: dict[str, Needs | None] = {
    "tzcnt": None,  # Compilers emit it for any CPU, as `rep bsf`, where the two agree.
    "lahf": frozenset({"sahf"}),  # Every 32-bit CPU has these two, but the first 64-bit ones did not.
    "sahf": frozenset({"sahf"}),
    "cpuid": Special.PROBE,
    "xgetbv": Special.XGETBV,
    "rdsspq": Special.SHADOW_STACK_READ,
    "rdsspd": Special.SHADOW_STACK_READ,
    "invalid": Special.UNDECODABLE,
}
# Common in random bytes, and all but absent from 64-bit programs.
_ODD_MNEMONICS = _words(
    "in out insb insw insd outsb outsw outsd hlt cli sti std cmc clc stc int int1 iret iretd iretq retf enter xlatb"
    " loop loope loopne lodsb lodsw lodsd lodsq scasd cmpsd rcl rcr pushfq popfq lahf sahf sal"
)
_ODD_FORMS = re.compile(r"moffs|sreg|^retnq_imm|^(adc|sbb)_(eax|rm8|r8)_|^xchg_r32_eax|^add_rm8_r8|^(call|jmp)_m16")
# The loads with which MSVC reads the tables of a `switch`, which it keeps among the code.
_TABLE_LOADS = _words("mov_r32_rm32 movzx_r32_rm8 movsxd_r64_rm32")

_CONTROL_WRITES = (Mnemonic.LDMXCSR, Mnemonic.VLDMXCSR)
_FLUSH_BITS = 0x8040
_EXCEPTION_MASKS = 0x1F80


class _Role(Enum):
    BRANCH = auto()
    ODDITY = auto()
    TABLE_LOAD = auto()
    FLOAT_CONTROL = auto()


_Kind = tuple[Needs | None, _Role | None, Flow | None]
_ENDINGS = {
    FlowControl.UNCONDITIONAL_BRANCH: Flow.JUMP,
    FlowControl.INDIRECT_BRANCH: Flow.COMPUTED_JUMP,
    FlowControl.RETURN: Flow.STOP,
    FlowControl.EXCEPTION: Flow.STOP,
}
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)


@cache
def _names(constants: ModuleType) -> dict[int, str]:
    return {value: name.lower() for name, value in vars(constants).items() if isinstance(value, int)}


def _feature(iced_name: str) -> str:
    ours = {spelling_key(spelling): name for spelling, name in feature_spellings(architecture("x86_64")).items()}
    return _RENAMED.get(iced_name) or ours.get(spelling_key(iced_name), iced_name.replace("_", ""))


def _classify(instruction: iced.Instruction, tables_in_code: bool) -> _Kind | None:
    """What all instructions of this one's form have in common; None for the many that are of no interest."""
    form, mnemonic = _names(iced.Code)[instruction.code], _names(Mnemonic)[instruction.mnemonic]
    reported = {_names(iced.CpuidFeature)[feature] for feature in instruction.cpuid_features()}
    features = frozenset(map(_feature, reported - _ALWAYS_THERE)) - floor("x86_64").features
    needs = _BY_MNEMONIC.get(mnemonic, features or None)

    role = None
    if (mnemonic in _ODD_MNEMONICS and "xmm" not in form) or _ODD_FORMS.search(form) or instruction.is_privileged:
        role = _Role.ODDITY
    elif instruction.op0_kind == OpKind.NEAR_BRANCH64:
        role = _Role.BRANCH
    elif instruction.mnemonic in _CONTROL_WRITES:
        role = _Role.FLOAT_CONTROL
    elif tables_in_code and form in _TABLE_LOADS:
        role = _Role.TABLE_LOAD
    ending = Flow.STOP if mnemonic in ("int3", "hlt") else _ENDINGS.get(instruction.flow_control)
    return (needs, role, ending) if needs or role or ending else None


class X86Decoder:
    alignment = 16
    padding = re.compile(rb"(?:[\x00\xcc]|\x66*\x2e?(?:\x90|\x0f\x1f(?:\x00|\x40\x00|\x44\0\0|\x80\0{4}|\x84\0{5})))*+")

    def __init__(self, section: Section, *, tables_in_code: bool) -> None:
        self._section = section
        self._tables_in_code = tables_in_code
        self._decoder = iced.Decoder(64, section.content, ip=section.address)
        self._kinds: dict[int, _Kind | None] = {}

    def run(self, start: int, stop: int) -> Run:
        """This loop sees every instruction of a binary, so it asks iced as little as it can."""
        run, kinds = Run(start), self._kinds
        count = 0
        for instruction in self._from(start):
            count += 1
            try:
                kind = kinds[instruction.code]
            except KeyError:
                kind = kinds[instruction.code] = _classify(instruction, self._tables_in_code)
            if instruction.is_ip_rel_memory_operand:
                references = run.addresses_taken if instruction.mnemonic == Mnemonic.LEA else run.reads
                references.append(instruction.ip_rel_memory_address)
            if kind:
                needs, role, ending = kind
                if needs:
                    run.uses.setdefault(needs, []).append(instruction.ip)
                if role:
                    if target := instruction.near_branch_target:
                        run.branches.append(target)
                    elif role is _Role.ODDITY:
                        run.oddities += 1
                    elif role is _Role.FLOAT_CONTROL:
                        run.uses.setdefault(Special.FLOAT_CONTROL, []).append(instruction.ip)
                    elif instruction.memory_index:
                        run.reads.append(instruction.memory_displacement)
                if ending:
                    run.flow = ending
                    break
            if instruction.next_ip >= stop:
                run.flow = Flow.CALL if instruction.flow_control in _CALLS else Flow.ONWARD
                break
        run.end, run.count = instruction.next_ip, count
        return run

    def table_loads(self) -> Iterator[tuple[int, int]]:
        return iter(())  # Where instructions start is not known until control has been followed.

    def text(self, address: int) -> str:
        instruction = self._from(address).decode()
        if instruction.is_invalid:
            offset = address - self._section.address
            return self._section.content[offset : offset + 8].hex(" ")
        return format(instruction, "ixs")

    def float_events(self, start: int, stop: int) -> Iterator[tuple[int, FloatEvent]]:
        for instruction in self.instructions(start, stop):
            if instruction.mnemonic in _CONTROL_WRITES:
                yield instruction.ip, FloatEvent.WRITE
            elif instruction.flow_control == FlowControl.RETURN:
                yield instruction.ip, FloatEvent.RETURN
            elif _makes_flush_bits(instruction):
                yield instruction.ip, FloatEvent.FLUSH_BITS

    def instructions(self, start: int, stop: int) -> Iterator[iced.Instruction]:
        return takewhile(lambda instruction: instruction.ip < stop, self._from(start))

    def _from(self, address: int) -> iced.Decoder:
        decoder = self._decoder
        decoder.position, decoder.ip = address - self._section.address, address
        return decoder


def _makes_flush_bits(instruction: iced.Instruction) -> bool:
    if instruction.op_count != 2 or not _names(OpKind)[instruction.op1_kind].startswith("immediate"):
        return False
    value = instruction.immediate(1)
    if instruction.mnemonic == Mnemonic.BTS:
        return value in (6, 15)
    if instruction.mnemonic == Mnemonic.MOV:
        is_control_word = value < 1 << 16 and value & _EXCEPTION_MASKS == _EXCEPTION_MASKS
        return value in (0x8000, _FLUSH_BITS) or (is_control_word and bool(value & _FLUSH_BITS))
    if instruction.mnemonic != Mnemonic.OR:
        return False
    if instruction.op0_register in (Register.AH, Register.BH, Register.CH, Register.DH):
        value <<= 8
    elif instruction.op1_kind == OpKind.IMMEDIATE8 and instruction.op0_kind == OpKind.MEMORY:
        value <<= 8 * (instruction.memory_displacement % 4)
    return value < 1 << 16 and bool(value & _FLUSH_BITS)
