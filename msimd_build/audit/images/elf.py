"""Reads ELF."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from lief import ELF

from msimd_build.audit.images.image import (
    DamagedError,
    ForeignError,
    Image,
    Section,
    Symbol,
    import_steps,
    read_section,
    require_length,
    text,
    word_at,
)

_ARCHITECTURES = {ELF.ARCH.X86_64: "x86_64", ELF.ARCH.AARCH64: "aarch64"}
_HEADER_SIZE = 64


def read(path: Path) -> list[Image]:
    length = path.stat().st_size
    require_length(length, _HEADER_SIZE)
    binary = ELF.parse(path)
    if binary is None:
        raise DamagedError("its ELF headers are damaged")
    arch = _architecture(binary.header)
    require_length(length, _extent(binary))

    code = _code(binary)
    span = range(code[0].address, code[-1].end) if code else range(0)
    defined = [symbol for symbol in binary.symbols if symbol.shndx and symbol.value in span]
    exports = {text(symbol.name): symbol.value for symbol in binary.exported_symbols}
    pointers = {slot: target for slot, target in _pointers(binary) if target in span}
    return [
        Image(
            "ELF",
            arch,
            code,
            [*_symbols(defined), *(Symbol(each.address, each.size) for each in binary.functions if each.size)],
            list(_declared_data(defined, code)),
            pointers,
            [*_constructors(binary, pointers), *import_steps(binary, exports, pointers)],
            frozenset(text(symbol.name) for symbol in binary.dynamic_symbols if not symbol.shndx),
            frozenset(exports),
        )
    ]


def _architecture(header: ELF.Header) -> str:
    if header.machine_type not in _ARCHITECTURES:
        name = getattr(header.machine_type, "name", "an unknown architecture")
        raise ForeignError(f"it is an ELF file for {name.lower()}")
    if header.identity_class != ELF.Header.CLASS.ELF64 or header.identity_data != ELF.Header.ELF_DATA.LSB:
        raise ForeignError("it is a 32-bit or big-endian ELF file")
    if header.file_type not in (ELF.Header.FILE_TYPE.DYN, ELF.Header.FILE_TYPE.EXEC):
        raise ForeignError("it is an ELF file that has not been linked")
    return _ARCHITECTURES[header.machine_type]


def _extent(binary: ELF.Binary) -> int:
    header = binary.header
    return max(
        header.program_header_offset + header.numberof_segments * header.program_header_size,
        header.section_header_offset + header.numberof_sections * header.section_header_size,
        *(segment.file_offset + segment.physical_size for segment in binary.segments if segment.physical_size),
    )


def _code(binary: ELF.Binary) -> list[Section]:
    sections = [
        read_section(section.virtual_address, section.content, section.size)
        for section in binary.sections
        if section.has(ELF.Section.FLAGS.EXECINSTR) and section.type != ELF.Section.TYPE.NOBITS and section.size
    ]
    # A file needs no table of sections to be loaded.
    return sorted(sections) or sorted(
        read_section(segment.virtual_address, segment.content, segment.physical_size)
        for segment in binary.segments
        if segment.type == ELF.Segment.TYPE.LOAD and segment.has(ELF.Segment.FLAGS.X) and segment.physical_size
    )


def _symbols(defined: list[ELF.Symbol]) -> Iterator[Symbol]:
    for symbol in defined:
        name = text(symbol.name)
        if symbol.type in (ELF.Symbol.TYPE.FUNC, ELF.Symbol.TYPE.GNU_IFUNC):
            yield Symbol(symbol.value, symbol.size, name)
        elif symbol.type == ELF.Symbol.TYPE.NOTYPE and symbol.binding != ELF.Symbol.BINDING.LOCAL:
            yield Symbol(symbol.value, 0, name)


def _declared_data(defined: list[ELF.Symbol], code: list[Section]) -> Iterator[range]:
    """Objects, and on Arm what lies between the assembler's marks `$d` and `$x`."""
    marks = [(section.end, "$x") for section in code]
    for symbol in defined:
        if symbol.type == ELF.Symbol.TYPE.OBJECT:
            yield range(symbol.value, symbol.value + symbol.size)
        elif (mark := text(symbol.name).partition(".")[0]) in ("$d", "$x"):
            marks.append((symbol.value, mark))
    marks.sort()
    yield from (range(start, end) for (start, mark), (end, _) in pairwise(marks) if mark == "$d")


def _constructors(binary: ELF.Binary, pointers: Mapping[int, int]) -> Iterator[int]:
    """Some linkers write the array's entries in place. LLD leaves zeros there, for relocations to fill."""
    yield from (function.address for function in binary.ctor_functions)
    start, size = binary.get(ELF.DynamicEntry.TAG.INIT_ARRAY), binary.get(ELF.DynamicEntry.TAG.INIT_ARRAYSZ)
    if start and size:
        yield from (target for slot, target in pointers.items() if 0 <= slot - start.value < size.value)


def _pointers(binary: ELF.Binary) -> Iterator[tuple[int, int]]:
    for relocation in binary.relocations:
        symbol = relocation.symbol
        if not relocation.is_rela:
            yield relocation.address, word_at(binary, relocation.address) or 0
        elif symbol is None or not symbol.name:
            yield relocation.address, relocation.addend
        elif symbol.shndx:
            yield relocation.address, symbol.value + relocation.addend
