"""Lists the symbols that an ELF, Mach-O or COFF object defines for others, by their names in C."""

import struct
from collections.abc import Iterator


def defined_symbols(data: bytes) -> set[str]:
    if data.startswith(b"\x7fELF"):
        return set(_elf(data))
    if data.startswith(b"\xcf\xfa\xed\xfe"):
        return set(_mach_o(data))
    return set(_coff(data))


def _string(data: bytes, start: int) -> str:
    return data[start : data.index(b"\0", start)].decode(errors="replace")


def _elf(data: bytes) -> Iterator[str]:
    order, is_64_bit = "<" if data[5] == 1 else ">", data[4] == 2
    header, section, symbol = (
        ("40xQ10xHH", "4xI16xQQI", "IBxH16x") if is_64_bit else ("32xI10xHH", "4xI8xIII", "I8xBxH")
    )
    table, entry_size, count = struct.unpack_from(order + header, data)
    sections = [struct.unpack_from(order + section, data, table + index * entry_size) for index in range(count)]
    sht_symtab = 2
    for kind, start, size, strings in sections:
        if kind == sht_symtab:
            for name, info, home in struct.iter_unpack(order + symbol, data[start : start + size]):
                binding = info >> 4
                if binding and home:
                    yield _string(data, sections[strings][1] + name)


def _mach_o(data: bytes) -> Iterator[str]:
    lc_symtab, n_ext, n_type = 2, 0x01, 0x0E
    position = 32
    for _ in range(struct.unpack_from("<16xI", data)[0]):
        command, size = struct.unpack_from("<II", data, position)
        if command == lc_symtab:
            start, count, strings = struct.unpack_from("<8xIII", data, position)
            for name, kind in struct.iter_unpack("<IB11x", data[start : start + 16 * count]):
                if kind & n_ext and kind & n_type:
                    yield _string(data, strings + name).removeprefix("_")
        position += size


def _coff(data: bytes) -> Iterator[str]:
    i386, external, entry = 0x14C, 2, struct.Struct("<8s4xh2xBB")
    machine, position, count = struct.unpack_from("<H6xII", data)
    strings = position + entry.size * count
    while position < strings:
        name, section, storage, auxiliaries = entry.unpack_from(data, position)
        if storage == external and section > 0:
            text = _string(name + b"\0", 0) or _string(data, strings + int.from_bytes(name[4:], "little"))
            yield text.removeprefix("_") if machine == i386 else text
        position += entry.size * (1 + auxiliaries)
