"""Reads Mach-O, the format of macOS. A universal file gives an image for each architecture."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lief import MachO

from msimd_build.audit.images.image import (
    DamagedError,
    ForeignError,
    Image,
    Symbol,
    import_steps,
    read_section,
    require_length,
    text,
    word_at,
)

_ARCHITECTURES = {MachO.Header.CPU_TYPE.X86_64: "x86_64", MachO.Header.CPU_TYPE.ARM64: "aarch64"}
_LINKED = (MachO.Header.FILE_TYPE.BUNDLE, MachO.Header.FILE_TYPE.DYLIB, MachO.Header.FILE_TYPE.EXECUTE)
_INSTRUCTIONS = (MachO.Section.FLAGS.PURE_INSTRUCTIONS, MachO.Section.FLAGS.SOME_INSTRUCTIONS)
_HEADER_SIZE = 32
_KIND_BITS, _DEFINED_IN_SECTION = 0xEE, 0x0E  # N_STAB | N_TYPE, and N_SECT.


def read(path: Path) -> list[Image]:
    with path.open("rb") as file:
        start = file.read(8)
    promised = int.from_bytes(start[4:], "big") if start.startswith(b"\xca\xfe") else 1
    universal = MachO.parse(path)
    if universal is None or len(universal) < max(1, promised):
        raise DamagedError("its Mach-O headers are damaged or truncated")
    for binary in universal:
        ends = [segment.file_offset + segment.file_size for segment in binary.segments]
        require_length(path.stat().st_size, binary.fat_offset + max([_HEADER_SIZE + binary.header.sizeof_cmds, *ends]))
        if binary.header.file_type not in _LINKED:
            raise ForeignError("it is a Mach-O file that has not been linked")
    if images := [_image(binary) for binary in universal if binary.header.cpu_type in _ARCHITECTURES]:
        return images
    raise ForeignError("it is a Mach-O file for another architecture")


def _image(binary: MachO.Binary) -> Image:
    base = binary.imagebase
    code = sorted(
        read_section(section.virtual_address, section.content, section.size)
        for section in binary.sections
        if any(map(section.has, _INSTRUCTIONS)) and section.size
    )
    span = range(code[0].address, code[-1].end) if code else range(0)
    labels = [
        Symbol(symbol.value, 0, _c_name(symbol))
        for symbol in binary.symbols
        if symbol.raw_type & _KIND_BITS == _DEFINED_IN_SECTION
    ]
    starts = binary.function_starts.functions if binary.function_starts else []
    tables = list(binary.data_in_code.entries) if binary.data_in_code else []
    exports = {_c_name(symbol): symbol.value for symbol in binary.exported_symbols}
    pointers = {slot: target for slot, target in _pointers(binary) if target in span}
    return Image(
        "Mach-O",
        _ARCHITECTURES[binary.header.cpu_type],
        code,
        [*labels, *(Symbol(base + offset) for offset in starts)],
        [range(base + table.offset, base + table.offset + table.length) for table in tables],
        pointers,
        [*_constructors(binary, pointers), *import_steps(binary, exports, pointers)],
        frozenset(map(_c_name, binary.imported_symbols)),
        frozenset(exports),
    )


def _c_name(symbol: MachO.Symbol) -> str:
    return text(symbol.name).removeprefix("_")


def _pointers(binary: MachO.Binary) -> Iterator[tuple[int, int]]:
    for relocation in binary.relocations:
        if isinstance(relocation, MachO.RelocationFixup):
            yield relocation.address, relocation.target
        else:
            yield relocation.address, word_at(binary, relocation.address) or 0


def _constructors(binary: MachO.Binary, pointers: Mapping[int, int]) -> Iterator[int]:
    for section in binary.sections:
        if section.type == MachO.Section.TYPE.MOD_INIT_FUNC_POINTERS:
            slots = range(section.virtual_address, section.virtual_address + len(section.content), 8)
            yield from (pointers[slot] for slot in slots if slot in pointers)
        elif section.type == MachO.Section.TYPE.INIT_FUNC_OFFSETS:
            content = section.content
            for start in range(0, len(content), 4):
                yield binary.imagebase + int.from_bytes(content[start : start + 4], "little")
