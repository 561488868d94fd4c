"""A C compiler, and what it builds for. That is asked of the compiler itself, so cross builds need no switch."""

import functools
import itertools
import os
import re
import shlex
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msimd_build.build.msvc import find_msvc
from msimd_build.build.programs import failure, run
from msimd_build.errors import error
from msimd_build.targets import Family, architecture, predefined_macros

Command = tuple[str, ...]
System = Literal["linux", "macos", "windows", "mingw"]  # "linux" stands for every system with ELF files

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
OLDEST_PYTHON = (3, 11)  # of the stable ABI that loaders and kernel modules use


@dataclass(frozen=True)
class Toolchain:
    """For one architecture. The commands still hold the builder's and the project's flags."""

    cc: Command
    cxx: Command
    link_flags: Command
    python_includes: tuple[Path, ...]
    search_path: str | None  # PATH, if the compiler needs its own
    family: Family
    version: str
    arch: str
    system: System
    triple: str

    @property
    def msvc_syntax(self) -> bool:
        return self.family in ("msvc", "clang-cl")

    def __str__(self) -> str:
        return f"{' '.join(program_of(self.cc))} ({self.version})"


def find_toolchains(
    cc: Sequence[str] | None = None,
    cxx: Sequence[str] | None = None,
    link_flags: Sequence[str] | None = None,
    python_includes: Sequence[Path] | None = None,
    search_path: str | None = None,
    library_dirs: Sequence[str] = (),
) -> tuple[Toolchain, ...]:
    """One toolchain, or one for each `-arch` on macOS. What is not given comes from the usual variables.

    `library_dirs` may hold the import library of a Python for Windows: in a cross build, not the running one's.
    """
    is_ours_to_find = cc is None and sys.platform == "win32"
    cc = _from_environment("CC", "CFLAGS", "cc") if cc is None else cc
    cxx = _from_environment("CXX", "CXXFLAGS", "c++") if cxx is None else cxx
    if link_flags is None:
        shared = _words("LDSHARED")
        link_flags = [*shared[len(program_of(shared)) :], *_words("LDFLAGS")]
    if is_ours_to_find and program_of(cc) == ("cl",) and (msvc := find_msvc()):
        cc, cxx = ([*msvc.cl, *each[1:]] if program_of(each) == ("cl",) else each for each in (cc, cxx))
        link_flags, search_path = [*link_flags, *msvc.link_flags], msvc.search_path
    includes = tuple(_python_includes() if python_includes is None else python_includes)

    def for_arch(arch: str | None) -> Toolchain:
        c = with_arch(cc, arch)
        macros = predefined(c, search_path)
        machine, system = _machine(c, macros), _system(macros)
        option = "/LIBPATH:" if _msvc_driver(c) else "-L"
        libraries = [option + folder for folder in library_dirs if system in ("windows", "mingw")]
        return Toolchain(
            cc=c,
            cxx=with_arch(cxx, arch),
            link_flags=(*libraries, *with_arch(link_flags, None)),
            python_includes=includes,
            search_path=search_path,
            family=_family(c, macros),
            version=macros.get("__VERSION__", macros.get("_MSC_FULL_VER", "")).strip('"'),
            arch=machine,
            system=system,
            triple=triple_for(machine, system),
        )

    any_one = for_arch(_archs(cc)[0] if _archs(cc) else None)
    if any_one.system != "macos":
        return (any_one,)
    archs = _archs(_words("ARCHFLAGS")) or _archs(cc) or _archs((sysconfig.get_config_var("CFLAGS") or "").split())
    return tuple(map(for_arch, archs)) or (any_one,)


def triple_for(arch: str, system: System) -> str:
    """LLVM's name for the platform. Kernel objects suit any C library, and any macOS that Python runs on."""
    if system == "macos":
        return "arm64-apple-macosx11.0" if arch == "aarch64" else f"{arch}-apple-macosx10.9"
    return arch + {"linux": "-unknown-linux-gnu", "windows": "-pc-windows-msvc", "mingw": "-w64-windows-gnu"}[system]


def extension_suffix(toolchain: Toolchain) -> str:
    """How the name of a kernel module's file ends."""
    if FREE_THREADED:
        return str(sysconfig.get_config_var("EXT_SUFFIX"))
    return ".pyd" if toolchain.system in ("windows", "mingw") else ".abi3.so"


def program_of(command: Sequence[str]) -> Command:
    """The words before the first flag, such as `ccache gcc`."""
    return tuple(itertools.takewhile(lambda word: not re.match(r"-|/[A-Za-z][^/]*$|/I", word), command))


def with_arch(command: Sequence[str], arch: str | None) -> Command:
    """Replaces the command's `-arch` flags, or only removes them."""
    rest = (word for before, word in itertools.pairwise(["", *command]) if "-arch" not in (before, word))
    return (*rest, "-arch", arch) if arch else tuple(rest)


def arch_flags(toolchain: Toolchain) -> Command:
    """What picks the toolchain's architecture from a compiler that has several."""
    return toolchain.cc[len(with_arch(toolchain.cc, None)) :]


@functools.cache
def predefined(command: Command, search_path: str | None, language: str = "c") -> dict[str, str]:
    """The macros that a compiler defines when given these flags."""
    options = {"cl": ["/nologo", "/Zc:preprocessor", "/PD", "/EP"], "clang-cl": ["/clang:-dM", "/E"]}
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, f"empty.{language}")
        empty.touch()
        driver = _msvc_driver(command)
        arguments = [*options[driver], source_argument(empty)] if driver else ["-dM", "-E", str(empty)]
        result = run([*command, *arguments], search_path)
    if result.returncode:
        raise failure("the compiler refuses its flags", result, "check CC, CXX and their flags")
    return predefined_macros(result.stdout)


def source_argument(path: Path) -> str:
    """In MSVC's syntax, where a bare path may look like an option."""
    return f"/Tc{path}" if path.suffix.lower() == ".c" else f"/Tp{path}"


def _from_environment(program: str, flags: str, usual: str) -> list[str]:
    default = "cl" if sys.platform == "win32" else sysconfig.get_config_var(program) or usual
    return [*(_words(program) or shlex.split(default)), *_words(flags), *_words("CPPFLAGS")]


def _words(variable: str) -> list[str]:
    text = os.environ.get(variable, "")
    try:
        return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
    except ValueError as problem:
        raise error(f"{variable} cannot be split into words: {problem}", "quote it as a shell would need") from None


def _python_includes() -> list[Path]:
    # In a cross build only INCLUDEPY is the target's; in a Python that has been moved only the others exist.
    folders = [sysconfig.get_config_var("INCLUDEPY"), sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    return [Path(folder) for folder in dict.fromkeys(folders) if folder]


def _archs(flags: Sequence[str]) -> list[str]:
    return sorted({word for before, word in itertools.pairwise(flags) if before == "-arch"})


def _msvc_driver(command: Command) -> str | None:
    if "--driver-mode=cl" in command:
        return "clang-cl"
    names = (re.fullmatch(r"(cl|clang-cl)(-[\d.]+)?(\.exe)?", Path(word).name.lower()) for word in command[:2])
    return next((match[1] for match in names if match), None)


def _family(command: Command, macros: dict[str, str]) -> Family:
    if _msvc_driver(command):
        return "clang-cl" if "__clang__" in macros else "msvc"
    return "clang" if "__clang__" in macros else "gcc"


def _system(macros: dict[str, str]) -> System:
    if "_WIN32" in macros:
        return "mingw" if "__MINGW32__" in macros else "windows"
    return "macos" if "__APPLE__" in macros else "linux"


def _machine(command: Command, macros: dict[str, str]) -> str:
    if macros.keys() & {"__x86_64__", "_M_X64"}:
        return "x86_64"
    if macros.keys() & {"__aarch64__", "_M_ARM64"}:
        return "aarch64"
    if macros.keys() & {"__i386__", "_M_IX86"}:  # `gcc -m32` would still name its default machine.
        return "i686"
    return architecture(run([*command, "-dumpmachine"]).stdout.partition("-")[0]).name
