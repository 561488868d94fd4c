"""The files behind `@extern`: which a target needs, and whether they define what they should."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from msimd_build.build.symbols import defined_symbols
from msimd_build.compiler.interface import CXX_SUFFIXES, IR_SUFFIXES, ExternBody, ModuleInterface
from msimd_build.errors import Problem, UserError, nearest
from msimd_build.project.redirection import read_source
from msimd_build.targets import Target


def is_cxx(path: Path) -> bool:
    return path.suffix.lower() in CXX_SUFFIXES


def is_ir(path: Path) -> bool:
    return path.suffix.lower() in IR_SUFFIXES


def bodies_by_file(interface: ModuleInterface, target: Target) -> dict[Path, tuple[ExternBody, ...]]:
    files: dict[Path, tuple[ExternBody, ...]] = {}
    for body in interface.externs:
        if target in body.targets:
            path = body.path.resolve()
            files[path] = (*files.get(path, ()), body)
    return files


def contents_digest(files: Iterable[Path]) -> str:
    """Whatever their names and order, and their line ends, which differ in a checkout on Windows."""
    digests = sorted(hashlib.sha256(read_source(path).replace(b"\r\n", b"\n")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def relative_name(path: Path, folder: Path) -> str:
    """Absolute if the folder is not, or is on another drive."""
    is_reachable = folder.is_absolute() and folder.drive == path.absolute().drive
    return Path(os.path.relpath(path, folder) if is_reachable else path.absolute()).as_posix()


def check_definitions(object_file: Path, bodies: Iterable[ExternBody], target: Target) -> None:
    """A linker would let a missing symbol through, since Python's own are missing too."""
    defined = defined_symbols(object_file.read_bytes())
    problems = [
        Problem(f"{body.path.name} does not define {body.symbol}() for {target}", _advice(body, defined), body.location)
        for body in bodies
        if body.symbol not in defined
    ]
    if problems:
        raise UserError(*problems)


def _advice(body: ExternBody, defined: set[str]) -> str:
    if any(name.startswith((f"_Z{len(body.symbol)}{body.symbol}", f"?{body.symbol}@")) for name in defined):
        return 'declare it extern "C"'
    if close := nearest(body.symbol, defined):
        return f'did you mean symbol="{close}"?'
    return "define it there, neither static nor inline, or give its name as symbol="
