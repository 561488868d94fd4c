"""Each kind of compiler that can build externs, for tests that compile C but need not link or run it."""

from pathlib import Path

import pytest
from support.tools import require

from msimd_build.build import find_toolchains

WINE_HEADERS = Path("/usr/include/wine/wine")
WINE_FLAGS = [f"/imsvc{WINE_HEADERS / folder}" for folder in ("windows", "msvcrt")]
COMMANDS = {
    "gcc": ["gcc"],
    "clang": ["clang-19"],
    "clang-cl": ["clang-19", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc", *WINE_FLAGS],
    "mingw": ["x86_64-w64-mingw32-gcc"],
    "aarch64": ["aarch64-linux-gnu-gcc"],
    "macos": ["clang-19", "--target=arm64-apple-macos11", "-ffreestanding"],
}
WITH_CXX = ["gcc", "clang", "clang-cl"]  # Debian packages the others' C++ compilers apart.


def toolchain(name, *flags, cxx_flags=()):
    program, *options = COMMANDS[name]
    if name == "clang-cl" and not WINE_HEADERS.is_dir():
        pytest.skip("needs Wine's headers")
    command = [require(program), *options, *map(str, flags)]
    return find_toolchains(command, [*command, *cxx_flags], [])[0]
