"""Finds the cache's entries that are still valid."""

import os
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from msimd_build.on_demand.request import Request
from msimd_build.runtime import cache
from msimd_build.runtime.binding import Notes


class Variant(NamedTuple):
    target: str
    file: str  # a complete extension
    notes: Notes


def cached(request: Request) -> Variant | None:
    for entry, record in entries(request.key()):
        if _is_for_here(record, request) and not cache.first_changed(request.folder, record["inputs"]):
            warn(record["warnings"])
            return Variant(*cache.use(entry, record), record.get("notes", (request.name, (), (), ())))
    return None


def entries(key: str) -> Iterator[tuple[str, cache.Record]]:
    """Those with this key that are whole, and were made by the compilers that are here now."""
    folder = cache.cache_folder()
    try:
        names = [name for name in os.listdir(folder) if name.startswith(key)] if cache.is_private(folder) else []
    except OSError:
        names = []
    for entry in (os.path.join(folder, name) for name in names):
        record = cache.read_entry(entry)
        if record and all(program_stamp(program) == stamp for program, stamp in record["programs"].items()):
            yield entry, record


def program_stamp(program: str) -> str | None:
    """Of the file that the name would run. `shutil.which` takes a tenth of a cached import's time to load."""
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    paths = (os.path.join(folder, program + suffix) for folder in folders for suffix in ("", ".exe"))
    return next((cache.stamp(path) for path in paths if os.path.isfile(path)), None)


def warn(texts: list[str]) -> None:
    for text in texts:
        warnings.warn(text, RuntimeWarning, stacklevel=1)


def _is_for_here(record: cache.Record, request: Request) -> bool:
    """Which headers an extern finds may depend on the module's folder, and on the working directory (`-Iinc`)."""
    place: list[str] = record.get("place", [])
    return not place or (place[0] == request.folder and (len(place) == 1 or place[1] == os.getcwd()))
