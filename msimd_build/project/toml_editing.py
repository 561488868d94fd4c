"""Changes a TOML file's text in place, so that its comments, layout and line endings stay as they are."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msimd_build.project.toml_file import TOKEN

Key = tuple[str, ...]


@dataclass(frozen=True)
class _Statement:
    """A table's header, or a key with its value."""

    key: Key  # in full
    is_header: bool
    start: int
    end: int  # after its line ending


class TomlText:
    """The text must be valid. Keys in inline tables are out of reach, so parse the result to see what has been done."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text

    def add_to_table(self, table: Key, lines: list[str]) -> None:
        """At its top. A new table goes at the end of the file."""
        header = next((each for each in self._statements() if each.is_header and each.key == table), None)
        if header is None:
            is_apart = not self.text.strip() or self.text.endswith(2 * self._newline)
            lines = [*([] if is_apart else [""]), f"[{'.'.join(table)}]", *lines]
        position = header.end if header else len(self.text)
        opening = self._newline if self.text[:position] and self.text[position - 1] != "\n" else ""
        self._splice(position, position, opening + "".join(line + self._newline for line in lines))

    def replace_string(self, key: Key, value: str) -> None:
        if strings := self._strings(key):
            self._splice(*strings[0].span(), _quoted(value, like=strings[0][0]))

    def append_string(self, key: Key, value: str) -> None:
        """To an array of strings that is not empty. Where its last item has a line to itself, so does the new one."""
        if not (strings := self._strings(key)):
            return
        last, item = strings[-1], _quoted(value, like=strings[-1][0])
        indent = self.text[self.text.rfind("\n", 0, last.start()) + 1 : last.start()]
        rest = re.compile(r"[ \t]*(,?)[ \t]*(#[^\r\n]*)?(?=\r?\n)").match(self.text, last.end())
        if indent.strip() or rest is None:
            self._splice(last.end(), last.end(), f", {item}")
        else:
            self._splice(rest.end(), rest.end(), f"{self._newline}{indent}{item}{rest[1]}")
            self._splice(last.end(), last.end(), "" if rest[1] else ",")

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _strings(self, key: Key) -> list[re.Match[str]]:
        """Those in the key's value."""
        for statement in self._statements():
            if statement.key == key and not statement.is_header:
                tokens = list(TOKEN.finditer(self.text, statement.start, statement.end))
                equals = [token[0] for token in tokens].index("=")
                return [token for token in tokens[equals:] if token[0][0] in "\"'"]
        return []

    def _statements(self) -> Iterator[_Statement]:
        """A statement ends at the first line that makes it valid."""
        table: Key = ()
        start = 0
        for line in re.finditer(r".*\n|.+", self.text):
            text = self.text[start : line.end()]
            try:
                key = _only_key(tomllib.loads(text))
            except tomllib.TOMLDecodeError:
                continue
            is_header = text.lstrip().startswith("[")
            if key:
                yield _Statement(key if is_header else table + key, is_header, start, line.end())
            table, start = key if is_header else table, line.end()


def _only_key(content: Any) -> Key:
    if not isinstance(content, dict) or len(content) != 1:
        return ()
    ((name, value),) = content.items()
    return (name, *_only_key(value))


def _quoted(value: str, like: str) -> str:
    """Our own values need no escapes."""
    return f"{like[0]}{value}{like[0]}"
