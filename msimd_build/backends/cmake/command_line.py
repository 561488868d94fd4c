"""Takes apart and runs the commands that CMake has written."""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msimd_build.errors import error

_MARK = re.compile(r"[-/]DMSIMD_BUILD_[0-9a-f]{16}=(.*)")
_BEFORE_A_PATH = re.compile(r"(?:-Wl,.*,|[-/](?i:out|wholearchive):)?")


def split(text: str) -> list[str]:
    """As a shell or a compiler would. Unlike them, shlex keeps the backslash of "\\$ORIGIN"."""
    if sys.platform == "win32":
        return shlex.split(text.replace("\\", "\\\\"))
    return shlex.split(re.sub(r"(\\\\)|\\([$`])", r"\1\2", text))


def expanded(command: Iterable[str]) -> list[str]:
    """With the words of each response file in its place."""
    return [word for each in command for word in (_response(each) if _is_response_file(each) else [each])]


def rewritten(command: Iterable[str], change: Callable[[Sequence[str]], Iterable[str]], folder: Path) -> list[str]:
    """Changes the words of a command and of its response files, which stay files, since they may be very long."""
    words = list(change(list(command)))
    for index, word in enumerate(words):
        if _is_response_file(word):
            quoted = (
                re.sub(r'["\\]' if sys.platform != "win32" else '"', r"\\\g<0>", w) for w in change(_response(word))
            )
            copy = folder / f"{index}.rsp"
            folder.mkdir(parents=True, exist_ok=True)
            copy.write_text("".join(f'"{each}"\n' for each in quoted), "utf-8", "surrogateescape")
            words[index] = f"@{copy}"
    return words


def configuration(command: Iterable[str]) -> str:
    """Such as "Release", from the definition with which cmake/multiversion.cmake marks a target's commands."""
    return next((match[1] for match in map(_MARK.fullmatch, command) if match), "")


def is_debug(config: str) -> bool:
    return config.lower() in ("debug", "relwithdebinfo")


def unmarked(command: Iterable[str]) -> list[str]:
    return [word for word in command if not _MARK.fullmatch(word)]


def with_paths(command: Iterable[str], replacement: Callable[[str], Path | None]) -> list[str]:
    """Replaces paths, also in words like `/out:PATH`."""

    def replaced(word: str) -> str:
        prefix = match[0] if (match := _BEFORE_A_PATH.match(word)) else ""
        path = word.removeprefix(prefix)
        return prefix + str((path and not path.startswith("-") and replacement(path)) or path)

    return [replaced(word) for word in command]


class Runner:
    """Runs one command for each variant, and passes on what they print, though not the same warnings again."""

    def __init__(self) -> None:
        self._printed: set[tuple[bytes, bytes]] = set()

    def run(self, command: Sequence[str], failure: str, remedy: str = "") -> None:
        try:
            result = subprocess.run(command, capture_output=True)
        except OSError as problem:
            raise error(f"{failure}: cannot run {command[0]}: {problem.strerror}") from None
        if (result.stdout, result.stderr) not in self._printed:
            self._printed.add((result.stdout, result.stderr))
            for stream, output in ((sys.stdout, result.stdout), (sys.stderr, result.stderr)):
                stream.buffer.write(output)
                stream.buffer.flush()
        if result.returncode:
            raise error(f"{failure}\n  command: {shlex.join(command)}", remedy)


def _is_response_file(word: str) -> bool:
    return word.startswith("@") and Path(word[1:]).is_file()


def _response(word: str) -> list[str]:
    return split(Path(word[1:]).read_text("utf-8-sig", "surrogateescape"))
