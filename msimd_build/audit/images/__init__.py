"""Reads a binary's code, symbols and initialisers, with LIEF."""

import warnings
from pathlib import Path

import lief

from msimd_build.audit.files import binary_format
from msimd_build.audit.images import elf, macho, pe
from msimd_build.audit.images.image import DamagedError, ForeignError, Image, Section, Symbol

__all__ = ["DamagedError", "ForeignError", "Image", "Section", "Symbol", "read_images"]

_READERS = {"ELF": elf.read, "PE": pe.read, "Mach-O": macho.read}


def read_images(path: Path) -> list[Image]:
    with path.open("rb") as file:
        kind = binary_format(file)
    if kind is None:
        raise DamagedError("it is not an ELF, PE or Mach-O file" if path.stat().st_size else "it is empty")
    # LIEF reads on past damage, with a message or a warning. Each reader makes its own checks instead.
    lief.logging.disable()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _READERS[kind](path)
