"""What the audit needs to know of a binary, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import lief


class DamagedError(Exception):
    """The file is a binary, but cut short or inconsistent."""


class ForeignError(Exception):
    """The file is sound, but not a program or library for an architecture that we decode."""


class Section(NamedTuple):
    address: int
    content: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.content)


class Symbol(NamedTuple):
    """With a size, a function. Without, a label, which hand-written assembly also puts on data."""

    address: int
    size: int = 0
    name: str = ""


@dataclass(frozen=True)
class Image:
    """One architecture's part of a file. Addresses are those of its disassembly; in PE, less the image's base."""

    format: str
    arch: str
    code: list[Section]
    symbols: list[Symbol]
    declared_data: list[range]  # Within the code.
    pointers: Mapping[int, int]  # The addresses of code that are stored in data, by where they are stored.
    initialisers: list[int]  # What runs when the file is loaded or imported.
    imports: frozenset[str]
    exports: frozenset[str]

    def section_at(self, address: int) -> Section | None:
        return next((section for section in self.code if section.address <= address < section.end), None)


def text(name: str | bytes) -> str:
    """LIEF gives a name that is not UTF-8 as bytes."""
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")


def require_length(length: int, needed: int) -> None:
    if needed > length:
        raise DamagedError(f"it is truncated: its headers describe {needed:,} bytes, but it has {length:,}")


def read_section(address: int, content: memoryview, size: int) -> Section:
    if len(content) < size:
        raise DamagedError("a section of its code lies outside the file")
    return Section(address, bytes(content[:size]))


def word_at(binary: lief.Binary, address: int) -> int | None:
    content = binary.get_content_from_virtual_address(address, 8) if address >= 0 else memoryview(b"")
    # In a damaged file LIEF may give a view of negative size, on which `len` fails.
    return int.from_bytes(content, "little") if content.nbytes == 8 else None


def import_steps(binary: lief.Binary, exports: Mapping[str, int], pointers: Mapping[int, int]) -> list[int]:
    """What Python calls to import a module: its entry point, and what look like its `Py_mod_exec` slots."""
    # Python 3.15 has a second number for the slot, and in a PySlot that is followed by up to three bits of flags.
    py_mod_exec = {number | flags << 16 for number in (2, 85) for flags in range(8)}
    steps = [address for name, address in exports.items() if name.startswith(("PyInit", "PyModExport"))]
    return steps and steps + [target for slot, target in pointers.items() if word_at(binary, slot - 8) in py_mod_exec]
