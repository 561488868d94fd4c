"""A TOML file, and the places of its keys and strings, which `tomllib` does not keep."""

import re
import tomllib
from pathlib import Path

from msimd_build.errors import Location, error

TOKEN = re.compile(
    r"""\#.* | "{3}(?P<a>(?s:\\.|[^\\])*?)"{3,5} | '{3}(?P<b>(?s:.*?))'{3,5}
      | "(?P<c>(?:\\.|[^"\\\n])*)" | '(?P<d>[^'\n]*)' | (?P<e>[\w-]+|=)""",
    re.VERBOSE,
)


class TomlFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._text = path.read_text(encoding="utf-8-sig")
            self.content = tomllib.loads(self._text)
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as problem:
            raise error(f"{path} is not valid TOML: {problem}", "mend it, and save it as UTF-8") from None
        matches = (match for match in TOKEN.finditer(self._text) if match.lastgroup)
        self._tokens = [(match[match.lastgroup or 0], match.start()) for match in matches]

    def locate(self, table: str, key: str | None = None, value: str | None = None) -> Location:
        """The place of `[tool.TABLE]`, of a key in it, or of a string in that key's value."""
        index = self._find(0, "tool", table, otherwise=self._find(0, table, otherwise=0))
        if key is not None:
            index = self._find(index, key, "=", otherwise=self._find(index, key, otherwise=index))
        if value is not None:
            index = self._find(index + 1, value, otherwise=index)
        before = self._text[: self._tokens[index][1]].split("\n")
        return Location(str(self._path), len(before), len(before[-1]) + 1, self._text.split("\n")[len(before) - 1])

    def _find(self, start: int, *words: str, otherwise: int) -> int:
        for index in range(start, len(self._tokens)):
            if tuple(word for word, _ in self._tokens[index : index + len(words)]) == words:
                return index
        return otherwise
