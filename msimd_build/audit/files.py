"""Gives a wheel, a folder and a single binary the same face: named files to read."""

import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from msimd_build.errors import UserError, error

MAX_BYTES = 2 * 10**9  # Of a wheel once unpacked, or of one file.
MAX_MEMBERS = 200_000

_MACH_O = {bytes.fromhex(magic) for magic in ("cffaedfe", "cefaedfe", "feedface", "feedfacf")}
_UNIVERSAL = {bytes.fromhex("cafebabe"), bytes.fromhex("cafebabf")}
_FIRST_JAVA_VERSION = 45  # A class file starts as a universal one does, with this in place of the number of parts.
# zipfile raises RuntimeError for an encrypted member or an unknown method, and ValueError for a wild offset or name.
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Member:
    size: int
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Package:
    path: Path
    members: Mapping[str, Member]
    only: str | None = None  # The one binary that was asked for. The other members are the files beside it.

    def binaries(self) -> list[str]:
        """The members that are binaries, or that Python would try to import as one."""
        if self.only:
            return [self.only]
        return [name for name in sorted(self.members) if self._format(name) or _is_named_as_module(name)]

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        if self.members[name].size > MAX_BYTES:
            raise self.unreadable(name, f"it is larger than the limit of {MAX_BYTES // 10**9} GB")
        try:
            with self.members[name].open() as file:
                yield file
        except _READ_ERRORS as problem:
            raise self.unreadable(name, _reason(problem)) from None

    @contextmanager
    def unpacked(self, name: str) -> Iterator[Path]:
        """A copy of the member, under a name of our own."""
        with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
            copy = Path(folder, "binary")
            with self.reading(name) as source, copy.open("wb") as destination:
                shutil.copyfileobj(source, destination)
            yield copy

    def unreadable(self, name: str, reason: str) -> UserError:
        return _unreadable(self.path if name == self.only else f"{name} in {self.path}", reason)

    def is_one_distribution(self) -> bool:
        """False for a folder such as site-packages, whose files have nothing to do with each other."""
        return len({top for name in self.members if (top := name.partition("/")[0]).endswith(".dist-info")}) <= 1

    def _format(self, name: str) -> str | None:
        try:
            with self.members[name].open() as file:
                return binary_format(file)
        except _READ_ERRORS as problem:
            raise self.unreadable(name, _reason(problem)) from None


def binary_format(file: IO[bytes]) -> str | None:
    start = file.read(1024)
    if start.startswith(b"\x7fELF"):
        return "ELF"
    if start.startswith(b"MZ"):
        signature = int.from_bytes(start[0x3C:0x40], "little")
        return "PE" if start[signature : signature + 4] == b"PE\0\0" else None
    if start[:4] in _MACH_O or (start[:4] in _UNIVERSAL and int.from_bytes(start[4:8], "big") < _FIRST_JAVA_VERSION):
        return "Mach-O"
    return None


def with_wheels_within(path: Path) -> list[Path]:
    """A folder such as dist/ stands for the wheels in it, and for itself only if it has none or has binaries too."""
    try:
        wheels = sorted(each for each in path.iterdir() if each.suffix.lower() == ".whl") if path.is_dir() else []
        if wheels:
            with open_package(path) as folder:
                return [*wheels, path] if folder.binaries() else wheels
    except (OSError, UserError):
        pass  # Opening it again reports this in its turn.
    return [path]


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    try:
        if path.is_dir():
            source: Package | zipfile.ZipFile = Package(path, _files(path, path.rglob("*")))
        elif not path.is_file():
            raise _unreadable(path, "it is not a regular file" if path.exists() else "there is no such file or folder")
        elif path.suffix.lower() in (".whl", ".zip"):
            source = zipfile.ZipFile(path)
        else:
            source = Package(path, _files(path.parent, path.parent.iterdir()), only=path.name)
    except zipfile.BadZipFile:
        raise _unreadable(path, "it is truncated, or is not a zip archive") from None
    except _READ_ERRORS as problem:
        raise _unreadable(path, _reason(problem)) from None
    if isinstance(source, Package):
        yield source
    else:
        with source:
            yield Package(path, _entries(path, source))


def beside(name: str, filename: str) -> str:
    return name[: name.rfind("/") + 1] + filename


def _files(root: Path, paths: Iterator[Path]) -> dict[str, Member]:
    return {
        path.relative_to(root).as_posix(): Member(path.stat().st_size, partial(_open_file, path))
        for path in paths
        if path.is_file()
    }


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _entries(path: Path, archive: zipfile.ZipFile) -> dict[str, Member]:
    entries = archive.infolist()
    if len(entries) > MAX_MEMBERS:
        raise _unreadable(path, f"it holds {len(entries):,} files, and the limit is {MAX_MEMBERS:,}")
    # zipfile never gives more of a member than its stated size.
    if (size := sum(entry.file_size for entry in entries)) > MAX_BYTES:
        raise _unreadable(path, f"it unpacks to {size / 10**9:.2f} GB, and the limit is {MAX_BYTES // 10**9} GB")
    return {
        entry.filename: Member(entry.file_size, partial(archive.open, entry))
        for entry in entries
        if not entry.filename.endswith("/")
    }


def _is_named_as_module(name: str) -> bool:
    """A lib*.so may be a linker script, or what is left of a symbolic link."""
    path = PurePosixPath(name)
    return path.suffix.lower() in (".so", ".pyd") and not path.name.startswith(("lib", "._"))


def _reason(problem: Exception) -> str:
    return (isinstance(problem, OSError) and problem.strerror) or f"the archive is damaged ({problem})"


def _unreadable(what: Path | str, reason: str) -> UserError:
    return error(f"cannot read {what}: {reason}")
