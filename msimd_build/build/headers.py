"""The headers of a module's externs: those that the compiler reads, and those that it would read if they appeared."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msimd_build.build.commands import extern_compiler
from msimd_build.build.extern_flags import files_in_flags, options
from msimd_build.build.externs import bodies_by_file, is_cxx, is_ir
from msimd_build.build.preprocessor import SearchPath, files_read, preprocess, search_path
from msimd_build.build.toolchain import Toolchain
from msimd_build.compiler.interface import ModuleInterface

_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(["<])([^">\r\n]+)[">]', re.MULTILINE)
# These depend on a file, but leave no line marker for it.
_UNMARKED = re.compile(rb'(?:__has_include\s*\(|#\s*embed|\.incbin)\s*\\?["<]([^"<>\\\r\n]+)')


@dataclass(frozen=True)
class Headers:
    """All paths are absolute. The system's folders are those that the compiler searches with no flag or variable."""

    own: frozenset[Path] = frozenset()  # the files read outside the system's folders, with the externs' own
    system: frozenset[Path] = frozenset()
    folders: SearchPath = field(default=SearchPath(frozenset(), frozenset()))
    names: frozenset[Path] = frozenset()  # the relative names that were looked up in those folders
    definitions: frozenset[str] = frozenset()  # the -D flags whose macros `own` mentions
    libraries: frozenset[Path] = frozenset()  # see `files_in_flags`
    depends_on_cwd: bool = False

    def own_places(self) -> set[Path]:
        """Where, outside the system's folders, a new file could be read in place of an old one."""
        return self._places(self.folders.own | {file.parent for file in self.own})

    def system_places(self) -> set[Path]:
        return self._places(self.folders.system)

    def _places(self, folders: Iterable[Path]) -> set[Path]:
        """A missing folder stands for all that it could hold, which keeps the list short."""
        places = {_first_that_is_no_folder(folder, name) for folder in folders for name in self.names}
        return {place for place in places if not place.is_dir()}


def headers_of(interface: ModuleInterface, toolchains: Sequence[Toolchain], *, fp_contract: bool) -> Headers:
    """Runs the preprocessor for each target of the interface, since an `#include` may stand behind `#if __AVX2__`."""
    read: set[Path] = set()
    flags: set[str] = set()
    paths: dict[tuple[Toolchain, bool], SearchPath] = {}
    targets = sorted({target for body in interface.externs for target in body.targets}, key=str)
    for toolchain, target in ((each, target) for each in toolchains for target in targets if target.arch == each.arch):
        for source, bodies in bodies_by_file(interface, target).items():
            if not is_ir(source):
                compiler = extern_compiler(toolchain, target, source, fp_contract=fp_contract)
                read |= files_read(preprocess(toolchain, compiler, source, target, bodies[0].location))
                stated = options(toolchain.cxx if is_cxx(source) else toolchain.cc)
                flags.update(value for flag, value in stated if flag in ("-D", "/D"))
                if (toolchain, is_cxx(source)) not in paths:
                    paths[toolchain, is_cxx(source)] = search_path(toolchain, compiler, cxx=is_cxx(source))

    own_folders = {folder for path in paths.values() for folder in path.own}
    system_folders = {folder for path in paths.values() for folder in path.system}
    system = {file for file in read if not system_folders.isdisjoint(file.parents)}
    texts = [file.read_bytes() for file in read - system]
    unmarked = {Path(os.fsdecode(name)) for text in texts for name in _UNMARKED.findall(text)}
    libraries = {file for toolchain in toolchains if targets for file in files_in_flags(toolchain)}
    return Headers(
        own=frozenset(map(_tidy, read - system)),
        system=frozenset(map(_tidy, system)),
        folders=SearchPath(frozenset(map(_tidy, own_folders)), frozenset(map(_tidy, system_folders))),
        names=frozenset(_names(read, system_folders | own_folders) | unmarked),
        definitions=frozenset(flag for flag in flags if _mentions(texts, flag.partition("=")[0])),
        libraries=frozenset(map(_tidy, libraries)),
        depends_on_cwd=not all(path.is_absolute() for path in read | own_folders | system_folders | libraries),
    )


def named_headers(files: Iterable[Path], folders: Collection[Path] = ()) -> list[Path]:
    """The files, and all that they include by a literal name from beside them or from these folders.

    Every branch of an `#if` counts, so this finds the headers of platforms for which there is no compiler here.
    """
    found: dict[Path, Path] = {}
    waiting = list(files)
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        if path.is_file() and found.setdefault(path.resolve(), path) is path:
            for opening, name in _INCLUDE.findall(path.read_bytes()):
                homes = [path.parent, *folders] if opening == b'"' else folders
                waiting += (home / os.fsdecode(name) for home in homes)
    return sorted(found.values())


def _mentions(texts: Iterable[bytes], macro: str) -> bool:
    """NDEBUG never counts: we define it whatever the flags are."""
    word = re.compile(rb"\b%b\b" % re.escape(os.fsencode(macro)))
    return macro != "NDEBUG" and any(map(word.search, texts))


def _names(files: Iterable[Path], folders: Collection[Path]) -> set[Path]:
    """What an `#include` would say to find each file in one of these folders."""
    return {path.relative_to(parent) for path in files for parent in path.parents if parent in folders}


def _tidy(path: Path) -> Path:
    """Keeps symbolic links, which may be pointed elsewhere, unless a `..` follows one."""
    short = Path(os.path.normpath(path.absolute()))
    return short if ".." not in path.parts or short.resolve() == path.resolve() else path.resolve()


def _first_that_is_no_folder(folder: Path, name: Path) -> Path:
    path = folder
    for part in name.parts:
        if not path.is_dir():
            break
        path /= part
    return path
