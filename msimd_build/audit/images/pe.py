"""Reads PE, the format of Windows."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lief import PE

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

_ARCHITECTURES = {PE.Header.MACHINE_TYPES.AMD64: "x86_64", PE.Header.MACHINE_TYPES.ARM64: "aarch64"}
_UNWIND_ENTRIES = (PE.RuntimeFunctionX64, PE.RuntimeFunctionAArch64)
_WRITABLE = PE.Section.CHARACTERISTICS.MEM_WRITE


def read(path: Path) -> list[Image]:
    config = PE.ParserConfig()
    config.parse_exceptions, config.parse_rsrc, config.parse_signature = True, False, False
    binary = PE.parse(path, config)
    if binary is None or len(binary.sections) < max(1, binary.header.numberof_sections):
        raise DamagedError("its PE headers are damaged or truncated")
    if binary.header.machine not in _ARCHITECTURES:
        name = getattr(binary.header.machine, "name", "an unknown architecture")
        raise ForeignError(f"it is a PE file for {name.lower()}")
    require_length(path.stat().st_size, max(each.pointerto_raw_data + each.sizeof_raw_data for each in binary.sections))

    code = sorted(
        read_section(section.virtual_address, section.content, min(section.virtual_size, section.sizeof_raw_data))
        for section in binary.sections
        if section.has_characteristic(PE.Section.CHARACTERISTICS.MEM_EXECUTE)
    )
    span = range(code[0].address, code[-1].end) if code else range(0)
    exports = {text(function.name): function.address for function in binary.exported_functions}
    pointers = {slot: target for slot, target in _pointers(binary) if target in span}
    callbacks = binary.tls.callbacks if binary.tls else []
    return [
        Image(
            "PE",
            _ARCHITECTURES[binary.header.machine],
            code,
            [*(Symbol(address, 0, name) for name, address in exports.items()), *_symbols(binary)],
            [],
            pointers,
            [
                binary.optional_header.addressof_entrypoint,
                *(callback - binary.imagebase for callback in callbacks),
                *_constructors(binary, pointers),
                *import_steps(binary, exports, pointers),
            ],
            frozenset(text(entry.name) for library in binary.imports for entry in library.entries),
            frozenset(exports),
        )
    ]


def _symbols(binary: PE.Binary) -> Iterator[Symbol]:
    functions: list[range] = []
    for entry in binary.exceptions:
        if isinstance(entry, _UNWIND_ENTRIES):
            continues = functions and functions[-1].stop == entry.rva_start and _is_chained(entry)
            functions.append(range(functions.pop().start if continues else entry.rva_start, entry.rva_end))
    yield from (Symbol(function.start, len(function)) for function in functions)
    for symbol in binary.symbols:  # MinGW keeps them. MSVC moves them to a file of their own.
        if symbol.is_function and 0 < symbol.section_idx <= len(binary.sections):
            yield Symbol(binary.sections[symbol.section_idx - 1].virtual_address + symbol.value, 0, text(symbol.name))


def _is_chained(entry: PE.ExceptionInfo) -> bool:
    """MSVC describes one function in several entries."""
    info = entry.unwind_info if isinstance(entry, PE.RuntimeFunctionX64) else None
    return info is not None and info.has(PE.RuntimeFunctionX64.UNWIND_FLAGS.CHAIN_INFO)


def _pointers(binary: PE.Binary) -> Iterator[tuple[int, int]]:
    for block in binary.relocations:
        for entry in block.entries:
            if entry.type == PE.RelocationEntry.BASE_TYPES.DIR64:
                slot = block.virtual_address + entry.position
                yield slot, (word_at(binary, slot) or 0) - binary.imagebase


def _constructors(binary: PE.Binary, pointers: Mapping[int, int]) -> Iterator[int]:
    """No header points at the C runtime's lists of constructors. They are constant, start with 0 or -1 and end in 0."""
    for first in pointers.keys() - {slot + 8 for slot in pointers}:
        end = first
        while end in pointers:
            end += 8
        if word_at(binary, first - 8) in (0, 2**64 - 1) and word_at(binary, end) == 0:
            section = binary.section_from_rva(first)
            if section and (section.name == ".CRT" or not section.has_characteristic(_WRITABLE)):
                yield from (pointers[slot] for slot in range(first, end, 8))
