"""What the builder's flags mean for externs: the files that they bring in, and how to repeat them elsewhere."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msimd_build.build.programs import run
from msimd_build.build.toolchain import Command, Toolchain

# The flags for C, for C++ and for linking. An editable install's loader stores them.
ExternFlags = tuple[Command, ...]

_COMPILING = re.compile(r"([-/][DI]|-U|/FI|-iquote|-isystem|-idirafter|-include|-imacros|-std=)(.*)")
_LINKING = re.compile(r"(-L|/LIBPATH:|-l)(.*)")
_LINKED_IN = (".a", ".lib", ".o", ".obj")


def options(command: Sequence[str], known: re.Pattern[str] = _COMPILING) -> Iterator[tuple[str, str]]:
    """Each known flag with its value, which may be the next word. Any other word has "" for its flag."""
    words = iter(command)
    for word in words:
        # A path such as /Data/cc is no option.
        option = None if word.startswith("/") and Path(word).exists() else known.fullmatch(word)
        yield (option[1], option[2] or next(words, "")) if option else ("", word)


def files_in_flags(toolchain: Toolchain) -> set[Path]:
    """The static libraries, objects and response files that they could bring in, whether or not those exist."""
    flags = list(options(toolchain.link_flags, _LINKING))
    names = [value[1:] if value.startswith(":") else f"lib{value}.a" for flag, value in flags if flag == "-l"]
    paths = [part for flag, word in flags if not flag for part in word.split(",") if part.endswith(_LINKED_IN)]
    folders = [value for flag, value in flags if flag in ("-L", "/LIBPATH:")]
    files = {Path(folder, name) for folder in folders for name in (*names, *paths)} | set(map(Path, paths))
    for name in () if toolchain.msvc_syntax else names:  # The compiler knows its own folders, and LIBRARY_PATH.
        found = Path(run([*toolchain.cc, f"-print-file-name={name}"], toolchain.search_path).stdout.strip())
        files |= {found} if found.is_absolute() else set()
    return files | {
        Path(word[1:]) for word in (*toolchain.cc, *toolchain.cxx, *toolchain.link_flags) if word[:1] == "@"
    }


def extern_flags(toolchain: Toolchain) -> ExternFlags:
    """They hold in any working directory and environment, so that an edit is compiled as the install was."""

    def for_compiler(command: Command, variable: str) -> Command:
        flags = [*options(command[1:]), *_from_variable("CPATH", "-I"), *_from_variable(variable, "-isystem")]
        return tuple(_spelt(flag, value) for flag, value in flags if flag)

    linking = [*options(toolchain.link_flags, _LINKING), *_from_variable("LIBRARY_PATH", "-L")]
    return (
        for_compiler(toolchain.cc, "C_INCLUDE_PATH"),
        for_compiler(toolchain.cxx, "CPLUS_INCLUDE_PATH"),
        tuple(_spelt(flag, value) for flag, value in linking),
    )


def with_extern_flags(toolchain: Toolchain, flags: ExternFlags) -> Toolchain:
    c, cxx, linking = flags or ((), (), ())
    return replace(toolchain, cc=toolchain.cc + c, cxx=toolchain.cxx + cxx, link_flags=toolchain.link_flags + linking)


def _from_variable(name: str, flag: str) -> list[tuple[str, str]]:
    return [(flag, folder) for folder in os.environ.get(name, "").split(os.pathsep) if folder]


def _spelt(flag: str, value: str) -> str:
    is_folder = flag in ("-I", "/I", "-iquote", "-isystem", "-idirafter", "-L", "/LIBPATH:")
    is_file = flag in ("", "-include", "-imacros", "/FI") and Path(value).is_file()
    return flag + (str(Path(value).absolute()) if is_folder or is_file else value)
