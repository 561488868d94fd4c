"""A user's mistakes, as the one exception that backends and tools print without a traceback."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count characters from 1."""

    file: str
    line: int
    column: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        """The source line with a caret under the column, cut down if it is very long."""
        if not self.text.strip():
            return []
        start = max(0, self.column - 100)
        before = self.text[start : self.column - 1].expandtabs(4)
        shown = self.text[start : start + 200].expandtabs(4).rstrip()
        return [f"    {shown}", f"    {' ' * len(before)}^"]


@dataclass(frozen=True)
class Problem:
    """What is wrong, where, and what to do. Notes point at other places that play a part."""

    cause: str
    remedy: str = ""
    location: Location | None = None
    notes: tuple[tuple[Location, str], ...] = ()

    def __str__(self) -> str:
        if self.location is None:
            lines = [f"error: {self.cause}"]
        else:
            lines = [f"{self.location}: error: {self.cause}", *self.location.excerpt()]
        for location, note in self.notes:
            lines += [f"{location}: note: {note}", *location.excerpt()]
        if self.remedy:
            lines.append(f"  help: {self.remedy}")
        return "\n".join(lines)


class UserError(Exception):
    """One or more problems that the user can mend. Any other exception is our own bug."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.problems))


def error(cause: str, remedy: str = "", location: Location | None = None) -> UserError:
    return UserError(Problem(cause, remedy, location))


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` is most likely a slip for."""
    return next(iter(difflib.get_close_matches(name, sorted(valid), n=1)), None)
