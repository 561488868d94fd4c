"""Adds to the cache, and keeps it within its size. It has no locks: an entry appears whole, by a rename."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msimd_build.errors import error
from msimd_build.runtime import cache

DEFAULT_MEGABYTES = 200
_UNFINISHED = "unfinished-"
_OURS = re.compile(rf"(module|native|runtime)-[0-9a-f-]{{32,}}|{_UNFINISHED}\w+")
_ABANDONED_AFTER_SECONDS = 3600


class NotPrivateError(PermissionError):
    """Someone else could put code in the cache."""


@dataclass(frozen=True)
class Entry:
    path: Path
    size: int
    used: float

    @property
    def kind(self) -> str:
        return self.path.name.partition("-")[0]


def size_limit() -> int:
    text = os.environ.get("MSIMD_CACHE_MB", "").strip() or str(DEFAULT_MEGABYTES)
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise error(f"MSIMD_CACHE_MB is {text!r}", "give a whole number of megabytes")
    return int(text) * 10**6


def publish(entry: Path, files: Iterable[Path], record: cache.Record) -> None:
    """Raises OSError if the cache cannot be used. If several processes publish one entry, the first wins."""
    limit, folder = size_limit(), entry.parent
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if not cache.is_private(str(folder)):
        raise NotPrivateError(f"{folder} is another user's, or others can write to it")
    draft = Path(tempfile.mkdtemp(prefix=_UNFINISHED, dir=folder))
    try:
        record = {**record, "files": {path.name: cache.digest(str(shutil.copy(path, draft))) for path in files}}
        (draft / cache.RECORD).write_text(json.dumps([cache.key_of_record(record), record]))
        for path in draft.iterdir():
            path.chmod(0o700)
        _put(draft, entry)
    finally:
        remove(draft)
    _prune(limit, keep=entry)


def all_entries() -> list[Entry]:
    """Most recently used first, in every version's format. The user's own files in that folder are not among them."""
    found = []
    for path in Path(cache.cache_folder()).parent.glob("v[0-9]*/*"):
        with contextlib.suppress(OSError):  # Another process may be removing it.
            if _OURS.fullmatch(path.name):
                found.append(Entry(path, sum(file.stat().st_size for file in path.iterdir()), path.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used, reverse=True)


def remove(path: Path) -> None:
    """It need not be atomic: what is left of an entry fails its checksums, and is not used."""
    shutil.rmtree(path, ignore_errors=True)


def _put(draft: Path, entry: Path) -> None:
    if entry.exists() and not cache.read_entry(str(entry)):
        remove(entry)
    try:
        draft.rename(entry)
    except OSError:
        if not cache.read_entry(str(entry)):
            raise


def _prune(limit: int, keep: Path) -> None:
    total = 0
    for entry in all_entries():
        total += entry.size
        is_draft = entry.path.name.startswith(_UNFINISHED)
        if time.time() - entry.used > _ABANDONED_AFTER_SECONDS if is_draft else total > limit and entry.path != keep:
            remove(entry.path)
