"""Keeps the text of a function's file or cell as it is at the `def`, since it may be edited before the first call."""

import os
import sys
import time
from types import FunctionType

from msimd_build.lang._decorators import IMPORTED_AT


class Text:
    def __init__(self, content: bytes | str, *, is_newer_than_code: bool = False) -> None:
        self.content = content  # bytes from a file, or a string from a cell, which cannot change
        self.is_newer_than_code = is_newer_than_code  # known to have been saved after Python compiled the file


_seen: dict[str, dict[bytes, Text]] = {}  # the versions of each file, oldest first


def texts_of(function: FunctionType) -> list[Text]:
    """Those that it may have been compiled from, newest first: a factory's `def` may run long after an edit."""
    path = function.__code__.co_filename
    try:
        with open(path, "rb") as file:
            content, saved = file.read(), os.fstat(file.fileno()).st_mtime
    except OSError:
        return list(reversed(_seen[path].values())) if path in _seen else _kept_by_python(function)
    versions = _seen.setdefault(path, {})
    shared = versions.pop(content, Text(content)).content  # by all the file's functions
    versions[content] = Text(shared, is_newer_than_code=_was_compiled_before(saved, function))
    return list(reversed(versions.values()))


def _was_compiled_before(saved: float, function: FunctionType) -> bool:
    namespace = function.__globals__
    if not IMPORTED_AT < saved <= time.time() or namespace.get("__file__") != function.__code__.co_filename:
        return False
    if (spec := namespace.get("__spec__")) is None:
        return namespace.get("__loader__") is not None  # The main script has one. What `%run` runs again has none.
    bytecode = None if sys.dont_write_bytecode else spec.cached
    return bool(bytecode and os.path.exists(bytecode) and os.stat(bytecode).st_mtime < saved)


def _kept_by_python(function: FunctionType) -> list[Text]:
    import inspect

    try:
        return [Text("".join(inspect.findsource(function)[0]))]
    except OSError:
        return []
