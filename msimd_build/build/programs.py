"""Runs compilers and linkers."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from msimd_build.errors import Location, UserError, error

_INSTALL_A_COMPILER = (
    "install one (Debian: build-essential; macOS: xcode-select --install; Windows: Visual Studio's C++ build tools), "
    "or name one in CC, and in CXX for C++"
)


def run(
    command: Sequence[str], search_path: str | None = None, variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **(variables or {}), **({} if search_path is None else {"PATH": search_path})}
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env=environment
        )
    except OSError as problem:
        raise error(f"cannot run the compiler {command[0]!r}: {problem.strerror}", _INSTALL_A_COMPILER) from None


def failure(
    what: str, result: subprocess.CompletedProcess[str], remedy: str = "", location: Location | None = None
) -> UserError:
    output = (result.stdout + result.stderr).strip() or f"exit status {result.returncode}"
    return error(f"{what}:\n{output}\n  command: {shlex.join(result.args)}", remedy, location)
