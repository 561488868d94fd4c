"""What the subcommands print with: versioned JSON, tables, colour and progress."""

import argparse
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, TextIO

Style = Literal["bold", "dim", "red", "green", "yellow"]

_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_ESCAPE = re.compile(r"\x1b\[\d+m")
_CLEAR_LINE = "\r\x1b[K"


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, for programs")


def print_json(command: str, version: int, fields: Mapping[str, object]) -> None:
    """Raise `version` whenever a field is removed or changes its meaning."""
    print(json.dumps({"format": f"msimd-{command}", "version": version, **fields}, indent=2))


def styled(text: str, style: Style) -> str:
    """`text` for stdout: coloured on a terminal, unless NO_COLOR is set."""
    if not _is_terminal(sys.stdout) or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str = "", indent: int = 0) -> None:
    """`align` has a `<` or `>` for each column; those that it leaves out go to the left. Cells may be `styled`."""
    lines = [[styled(title, "bold") for title in header], *rows] if header else rows
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths), "<"), strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        print((" " * indent + "  ".join(cells)).rstrip())


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows what is going on, in one line of a terminal's stderr that is erased at the end."""

    def show(activity: str) -> None:
        if _is_terminal(sys.stderr):
            print(_CLEAR_LINE + activity[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


def printable(text: str) -> str:
    """Text from somebody's file, with its control characters spelt out so that they do not reach the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def size_text(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _width(cell: str) -> int:
    return len(_ESCAPE.sub("", cell))
