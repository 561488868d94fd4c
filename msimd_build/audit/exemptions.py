"""The patterns of `--allow`, which exempt code that has its own guarded dispatch."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_LOOKS_LIKE_FILE = re.compile(r"/|\.(so|pyd|dll|dylib|exe)\b", re.IGNORECASE)


class Exemptions:
    """Each pattern is `FUNCTION`, `FILE:FUNCTION` or `FILE`, with a shell's wildcards."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = {pattern: _split(pattern) for pattern in patterns}
        self._used: set[str] = set()

    def cover(self, file: str, function: str) -> bool:
        # Compilers split a function into parts such as f.cold and f.constprop.0.
        files, functions = (file, file.rpartition("/")[2]), (function, function.partition(".")[0])
        matching = {
            pattern
            for pattern, (file_pattern, function_pattern) in self._patterns.items()
            if any(fnmatchcase(each, file_pattern) for each in files)
            and any(fnmatchcase(each, function_pattern) for each in functions)
        }
        self._used |= matching
        return bool(matching)

    def unused(self) -> list[str]:
        return [pattern for pattern in self._patterns if pattern not in self._used]


def _split(pattern: str) -> tuple[str, str]:
    file, colon, function = pattern.replace("\\", "/").rpartition(":")
    if colon:
        return file, function
    return (function, "*") if _LOOKS_LIKE_FILE.search(function) else ("*", function)
