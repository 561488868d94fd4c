"""Decodes aarch64, with Capstone.

Capstone is slow, so it is asked once about each distinct word. The instructions that hold an address are nearly all
distinct, and are in every CPU; they are recognised here, by the encodings in Arm's reference manual.
"""

import re
from array import array
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import capstone

from msimd_build.audit.decoding.run import FloatEvent, Flow, Needs, Run, Special
from msimd_build.audit.images import Section
from msimd_build.targets import floor

# Capstone's groups are LLVM's predicates, such as HasDotProd and HasSVEorSME. These few are not the feature's name.
_RENAMED = {"fparmv8": "neon", "fuseaes": "aes", "matmulint8": "i8mm", "matmulfp32": "f32mm", "matmulfp64": "f64mm"}
_FIRST_ALTERNATIVE = re.compile(r"Has(.+?)(?:_?or_?(?:Has)?SME\w*)?")

# Capstone gives no feature for system registers and operations. These are the ones that any program may use.
_COMMON_SYSTEM_OPERANDS = {"nzcv", "fpcr", "fpsr", "tpidr_el0", "tpidrro_el0", "ctr_el0", "dczid_el0"}
_COMMON_SYSTEM_OPERANDS |= {"cntvct_el0", "cntfrq_el0", "zva", "cvac", "cvau", "civac", "ivau"}
_IDENTIFICATION_REGISTER = re.compile(r"(midr|mpidr|revidr|id_\w+)_el1|currentel")  # The kernel answers.
_SYSTEM_SPACE, _BARRIERS = 0b1101_0101_00, 0xD5033
_GENERAL_REGISTER = re.compile(r"x(\d+|zr)|#.*")

# Common classes of instruction, as a mask and its value, with the bits in which they name only registers and
# constants. Setting those to _SOME_OPERANDS lets one answer from Capstone serve thousands of words.
_OPERAND_BITS = (
    (0x3B00_0000, 0x3900_0000, 0x003F_FFFF),  # Load or store, with an unsigned offset.
    (0x3B20_0000, 0x3800_0000, 0x001F_F3FF),  # Load or store, with a signed offset.
    (0x3A00_0000, 0x2800_0000, 0x003F_FFFF),  # Load or store a pair.
    (0x1F80_0000, 0x1100_0000, 0x003F_FFFF),  # Add or subtract a constant.
    (0x1F80_0000, 0x1280_0000, 0x001F_FFFF),  # Move a constant.
    (0x1E00_0000, 0x0A00_0000, 0x001F_03FF),  # Logic, add or subtract, on registers.
    (0x1F00_0000, 0x1B00_0000, 0x001F_03FF),  # Multiply.
    (0x5F00_0000, 0x1F00_0000, 0x001F_7FFF),  # Fused multiply-add.
    (0x1E00_0000, 0x1200_0000, 0x0000_03FF),  # Logic with a constant, and bit fields.
    (0x9E00_0000, 0x0E00_0000, 0x0000_03FF),  # Neon arithmetic.
)
_SOME_OPERANDS = 0x0000_0440
_ATOMICS = frozenset({"lse"})
_FLUSH_BIT = 1 << 24
_CONTROL_BITS = 0x07C8_9F07


@cache
def _capstone() -> capstone.Cs:
    decoder = capstone.Cs(capstone.CS_ARCH_AARCH64, capstone.CS_MODE_ARM)
    decoder.detail = True
    return decoder


def _decode(word: int, address: int = 0) -> capstone.CsInsn | None:
    return next(_capstone().disasm(word.to_bytes(4, "little"), address), None)


@cache
def _features(groups: tuple[int, ...]) -> frozenset[str]:
    predicates = (_FIRST_ALTERNATIVE.fullmatch(_capstone().group_name(group, "")) for group in groups)
    names = (predicate[1].lower() for predicate in predicates if predicate)
    return frozenset(_RENAMED.get(name, name) for name in names) - floor("aarch64").features


@lru_cache(maxsize=1 << 18)
def _needs(word: int) -> Needs | None:
    operands = next((bits for mask, value, bits in _OPERAND_BITS if word & mask == value), 0)
    return _decoded_needs(word & ~operands | _SOME_OPERANDS & operands)


@lru_cache(maxsize=1 << 18)
def _decoded_needs(word: int) -> Needs | None:
    if word & 0xFFFF_F01F == 0xD503_201F:  # A hint, such as `bti` or `paciasp`: a no-op on a CPU that does not know it.
        return None
    if word & 0xFFFF_FFE0 == 0x04E0_E3E0:
        return Special.CNTD
    instruction = _decode(word)
    if instruction is None:
        return Special.UNDECODABLE
    if word >> 22 == _SYSTEM_SPACE and word >> 12 != _BARRIERS:
        return _system_needs(instruction)
    return _features(tuple(instruction.groups)) or None


def _system_needs(instruction: capstone.CsInsn) -> Needs | None:
    operands = instruction.op_str.lower().split(", ")
    name = next((each for each in operands if each and not _GENERAL_REGISTER.fullmatch(each)), instruction.mnemonic)
    if name == "fpcr" and instruction.mnemonic == "msr":
        return Special.FLOAT_CONTROL
    if _IDENTIFICATION_REGISTER.fullmatch(name):
        return Special.PROBE
    if name in _COMMON_SYSTEM_OPERANDS:
        return None
    return _features(tuple(instruction.groups)) or frozenset({name})


def _offset(word: int, lowest_bit: int, width: int) -> int:
    field = word >> lowest_bit & (1 << width) - 1
    return field - (field >> width - 1 << width)


def _adr_offset(word: int) -> int:
    return _offset(word, 5, 19) << 2 | word >> 29 & 3


def _is_outline_atomic(before: "array[int]") -> bool:
    """Whether these two words load and test the flag by which a compiler's runtime knows that the CPU has LSE."""
    if len(before) < 2:
        return False
    load, test = before[0] & 0xFFC0_03FF, before[1] & 0xFF00_001F
    return (load, test) in (
        (0x3940_0210, 0x3400_0010),  # ldrb w16, [x16, ...]; cbz w16: libgcc and compiler-rt.
        (0xB940_0210, 0x3600_0010),  # ldr w16, [x16, ...]; tbz w16: MSVC.
    )


class Aarch64Decoder:
    alignment = 4
    padding = re.compile(rb"(?:\0{4}|\x1f\x20\x03\xd5)*+")

    def __init__(self, section: Section) -> None:
        self._base = section.address
        self._words = array("I", section.content + bytes(-len(section.content) % 4))

    def run(self, start: int, stop: int) -> Run:
        run = Run(start)
        pages: dict[int, int] = {}  # What `adrp` left in each register.
        first = (start - self._base) // 4
        for index in range(first, (stop - self._base + 3) // 4):
            word, address, ending = self._words[index], self._base + 4 * index, None
            if word & 0x1C00_0000 == 0x1400_0000:
                ending = self._add_control(run, index)
            elif word & 0x1F00_0000 == 0x1000_0000:  # adr, adrp
                offset = _adr_offset(word)
                if word >> 31:
                    pages[word & 31] = (address & ~0xFFF) + (offset << 12)
                else:
                    run.addresses_taken.append(address + offset)
            elif word & 0x3B00_0000 == 0x1800_0000 and word >> 24 != 0xDC:  # ldr of a literal
                run.reads.append(address + 4 * _offset(word, 5, 19))
            elif pages and word & 0xFFC0_0000 == 0x9100_0000 and word >> 5 & 31 in pages:  # add
                run.addresses_taken.append(pages.pop(word >> 5 & 31) + (word >> 10 & 0xFFF))
            elif pages and word & 0xFFC0_0000 == 0xF940_0000 and word >> 5 & 31 in pages:  # ldr
                run.reads.append(pages[word >> 5 & 31] + 8 * (word >> 10 & 0xFFF))
            elif word <= 0xFFFF:  # udf
                ending, run.oddities = Flow.STOP, 1
            elif _needs(word):
                ending = self._add_needs(run, index)
            if ending and ending is not Flow.CALL:
                break
        run.end, run.count, run.flow = address + 4, index - first + 1, ending or Flow.ONWARD
        return run

    def _add_control(self, run: Run, index: int) -> Flow | None:
        """For the group of branches, exceptions and system instructions."""
        word, address = self._words[index], self._base + 4 * index
        if word & 0x7C00_0000 == 0x1400_0000:  # b, bl
            run.branches.append(address + 4 * _offset(word, 0, 26))
            return Flow.CALL if word >> 31 else Flow.JUMP
        if word & 0xFF00_0010 == 0x5400_0000 or word & 0x7E00_0000 == 0x3400_0000:  # b.cond, cbz, cbnz
            run.branches.append(address + 4 * _offset(word, 5, 19))
        elif word & 0x7E00_0000 == 0x3600_0000:  # tbz, tbnz
            run.branches.append(address + 4 * _offset(word, 5, 14))
        elif self._add_needs(run, index) or word & 0xFFE0_001F == 0xD420_0000:  # brk
            return Flow.STOP
        elif word & 0xFE00_0000 == 0xD600_0000:  # br, blr, ret, and their authenticating forms
            return (Flow.COMPUTED_JUMP, Flow.CALL, Flow.STOP, Flow.STOP)[word >> 21 & 3]
        return None

    def _add_needs(self, run: Run, index: int) -> Flow | None:
        needs = _needs(self._words[index])
        if needs and not (needs == _ATOMICS and _is_outline_atomic(self._words[max(0, index - 2) : index])):
            run.uses.setdefault(needs, []).append(self._base + 4 * index)
        return Flow.STOP if needs is Special.UNDECODABLE else None

    def table_loads(self) -> Iterator[tuple[int, int]]:
        for index, (word, load) in enumerate(pairwise(self._words)):
            # adr, then a load from that register plus another
            if word & 0x9F00_0000 == 0x1000_0000 and load & 0x3F20_0FE0 == 0x3820_0800 | (word & 31) << 5:
                address = self._base + 4 * index
                yield address, address + _adr_offset(word)

    def text(self, address: int) -> str:
        word = self._words[(address - self._base) // 4]
        instruction = _decode(word, address)
        return f"{instruction.mnemonic} {instruction.op_str}".strip() if instruction else f".inst {word:#010x}"

    def float_events(self, start: int, stop: int) -> Iterator[tuple[int, FloatEvent]]:
        for address in range(start, stop, 4):
            text = self.text(address).lower()
            if text.startswith("msr fpcr"):
                yield address, FloatEvent.WRITE
            elif text.startswith("ret"):
                yield address, FloatEvent.RETURN
            elif constant := re.fullmatch(r"(?:mov|movk|orr) [wx].*?, #(\w+)(?:, lsl #(\d+))?", text):
                value = int(constant[1], 0) << int(constant[2] or 0)
                if value & _FLUSH_BIT and not value & ~_CONTROL_BITS:
                    yield address, FloatEvent.FLUSH_BITS
