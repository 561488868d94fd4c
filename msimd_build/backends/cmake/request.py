"""What CMake asks while it configures, and our answer. cmake/helper.cmake is the other end."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


class Section(dict[str, list[str]]):
    """Every value of each key, in order. CMake sends nothing for a variable that is empty."""

    def __missing__(self, key: str) -> list[str]:
        return []

    def one(self, key: str) -> str:
        return next(iter(self[key]), "")


@dataclass(frozen=True)
class Request:
    project: Section
    targets: dict[str, Section]  # CMake's targets, each of which starts with a line `target=NAME`


def read_request(path: Path) -> Request:
    request = Request(Section(), {})
    section = request.project
    for line in path.read_text("utf-8", "surrogateescape").split("\n"):
        key, _, value = line.partition("=")
        if key == "target":
            section = request.targets[value] = Section()
        elif value:
            section.setdefault(key, []).append(value)
    return request


def write_answer(path: Path, **lists: Iterable[str | Path]) -> None:
    """Sets `answer_NAME` to each list."""
    lines = (f"set(answer_{name} {' '.join(map(_literal, items))})\n" for name, items in lists.items())
    path.write_text("".join(lines), "utf-8", "surrogateescape")


def _literal(item: str | Path) -> str:
    text = (item.as_posix() if isinstance(item, Path) else item).replace(";", "\\;")  # or it would end the item
    fence = "=" * (text.count("=") + 1)
    return f"[{fence}[{text}]{fence}]"
