"""Asks a compiler what a C or C++ file expands to, which files that reads, and where it looks for them."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from msimd_build.build.externs import is_cxx
from msimd_build.build.flags import verify
from msimd_build.build.programs import failure, run
from msimd_build.build.toolchain import Command, Toolchain, source_argument
from msimd_build.errors import Location
from msimd_build.targets import Target

# Says where the next line of the output comes from. MSVC writes `#line`, and the others only `#`.
_LINE_MARKER = re.compile(r'^[ \t]*#(?:line)? (\d+) "((?:[^"\\\n]|\\.)*)".*', re.MULTILINE)

_ESCAPE = re.compile(r"\\([0-7]{3}|.)")
_FOLDER_FLAG = re.compile(r"(?:[-/]I|-iquote|-isystem|-idirafter|[-/]external:I)(.*)")
_FOLDER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_LISTED_FOLDERS = re.compile(r'#include "\.\.\." search starts here:(.*)End of search list', re.DOTALL)
_ABSENT_FOLDER = re.compile(r'^ignoring nonexistent directory "(.*)"', re.MULTILINE)
# On Windows, setuptools names the compiler's and the SDK's folders with -I. Each holds one of these.
_WINDOWS_HEADERS = ("vcruntime.h", "corecrt.h", "windows.h", "sdkddkver.h")


@dataclass(frozen=True)
class SearchPath:
    """The folders in which a compiler looks for headers, whether or not they exist. Their order is not kept."""

    own: frozenset[Path]  # those that flags and variables add
    system: frozenset[Path]


def preprocess(toolchain: Toolchain, compiler: Command, source: Path, target: Target, location: Location) -> str:
    """The text has a character for each byte (Latin-1), since the source may be in any encoding."""
    verify(compiler, toolchain, target, "cpp" if is_cxx(source) else "c")
    with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
        output = Path(folder, "expanded.i")
        if toolchain.msvc_syntax:
            arguments = ["/P", f"/Fi{output}", source_argument(source)]
        else:
            arguments = ["-E", "-x", "c++" if is_cxx(source) else "c", str(source), "-o", str(output)]
        if toolchain.family == "gcc":
            arguments.append("-fno-canonical-system-headers")  # It would follow links out of the folders that it lists.
        # -P would drop the line markers.
        result = run([*(word for word in compiler if word != "-P"), *arguments], toolchain.search_path)
        if result.returncode:
            raise failure(f"{source.name} does not compile for {target}", result, location=location)
        return output.read_text("latin-1")


def files_read(expanded: str) -> set[Path]:
    """As the compiler spells them: the folder in which it found each, then the name in the `#include`."""
    paths = map(_marked_file, {marker[2] for marker in _LINE_MARKER.finditer(expanded)})
    return {path for path in paths if path.is_file()}


def location_in(expanded: str, position: int) -> Location:
    """Where the word at this position came from."""
    *_, marker = _LINE_MARKER.finditer(expanded, 0, position)
    path, line = _marked_file(marker[2]), int(marker[1]) + expanded.count("\n", marker.end() + 1, position)
    lines = path.read_text("utf-8-sig", "replace").split("\n") if path.is_file() else []
    text = "".join(lines[line - 1 : line])
    word = re.split(r"\W", expanded[position : position + 200])[0]
    found = re.search(rf"\b{word}\b", text)  # A macro may have made it.
    return Location(str(path), line, found.start() + 1 if found else 1, text)


def _marked_file(quoted: str) -> Path:
    """A line marker spells its file as a C string."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 8)) if len(escape[1]) == 3 else {"n": "\n", "t": "\t"}.get(escape[1], escape[1])

    return Path(os.fsdecode(_ESCAPE.sub(character, quoted).encode("latin-1")))


def search_path(toolchain: Toolchain, compiler: Command, *, cxx: bool) -> SearchPath:
    bare, named = _split_folders(compiler)
    if toolchain.family == "msvc":  # It cannot list them.
        system = {Path(folder) for folder in os.environ.get("INCLUDE", "").split(";") if folder}
        searched = system | named
    else:
        system = set(_listed(toolchain, bare, cxx, dict.fromkeys(_FOLDER_VARIABLES, "")))
        searched = set(_listed(toolchain, compiler, cxx, {}))
    if toolchain.msvc_syntax:
        system |= {folder for folder in named if any((folder / name).exists() for name in _WINDOWS_HEADERS)}
    return SearchPath(frozenset(searched - system), frozenset(system))


def _split_folders(compiler: Command) -> tuple[Command, set[Path]]:
    """The command without its flags that add a folder, and those folders."""
    rest, folders, words = [compiler[0]], set(), iter(compiler[1:])
    for word in words:
        if flag := _FOLDER_FLAG.fullmatch(word):
            folders.add(Path(flag[1] or next(words, "")))
        else:
            rest.append(word)
    return tuple(rest), folders


def _listed(toolchain: Toolchain, compiler: Command, cxx: bool, variables: Mapping[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
        empty = Path(folder, "empty.cpp" if cxx else "empty.c")
        empty.touch()
        command = [*compiler, "-v", "-E", source_argument(empty) if toolchain.msvc_syntax else str(empty)]
        result = run(command, toolchain.search_path, {**variables, "LC_ALL": "C"})  # GCC translates the headings.
    output = result.stdout + result.stderr
    if not (listing := _LISTED_FOLDERS.search(output)):
        raise failure("the compiler does not say where it looks for headers", result, "check CC, CXX and their flags")
    lines = (line[1:] for line in listing[1].splitlines() if line.startswith(" "))
    yield from (Path(line.removesuffix(" (framework directory)")) for line in lines)
    yield from map(Path, _ABSENT_FOLDER.findall(output))
