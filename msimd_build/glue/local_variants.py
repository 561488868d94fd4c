"""Finds variants that were built on this machine, in the user's cache.

A loader that may prefer one to its own carries this file's text and runs it (runtime/loader/local.c), where
msimd-build need not be installed. So it imports only the standard library, and the slow parts of that only when there
is something to look at.
"""

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CACHE_FORMAT = "v1"
RECORD = "entry.json"
IMPORTS = ("contextlib", "hashlib", "importlib.machinery", "json")  # which a frozen application must include

Record = dict[str, "Any"]
Found = tuple[str, str, bool] | None  # a target, its file, and whether it displaces all the loader's own variants


def cache_folder() -> str:
    """It holds a folder for each entry: some files, and a record with their digests."""
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        usual = os.environ.get("XDG_CACHE_HOME") or ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    root = os.environ.get("MSIMD_CACHE_DIR") or os.path.join(usual, "msimd")
    return os.path.join(os.path.abspath(os.path.expanduser(root)), CACHE_FORMAT)


def is_private(path: str) -> bool:
    """Whether it is this user's own, and closed to others' writes."""
    if sys.platform == "win32":
        return os.path.realpath(path).lower().startswith(os.path.expanduser("~\\").lower())
    status = os.stat(path)
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def open_to_others(entry: str) -> str | None:
    """The first place, from the cache's root down to the entry's files, where someone else could put code."""
    folder = os.path.dirname(entry)
    files = (os.path.join(entry, name) for name in os.listdir(entry))
    return next((path for path in (os.path.dirname(folder), folder, entry, *files) if not is_private(path)), None)


def digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return _sha256(file.read())
    except OSError:
        return None


def first_changed(folder: str, digests: dict[str, str]) -> str | None:
    paths = ((os.path.join(folder, name), expected) for name, expected in digests.items())
    return next((os.path.normpath(path) for path, expected in paths if digest(path) != expected), None)


def key_of(*facts: object) -> str:
    """A name for all that a binary depends on: these facts, the Python ABI and the C library."""
    try:
        libc = os.confstr("CS_GNU_LIBC_VERSION")
    except (AttributeError, ValueError, OSError):
        libc = None
    return _sha256(ascii((facts, EXTENSION_SUFFIXES[0], sys.platform, libc)).encode())[:32]


def read_entry(entry: str) -> Record | None:
    """None if it is missing or damaged."""
    import json

    try:
        with open(os.path.join(entry, RECORD), "rb") as file:
            seal, record = json.load(file)
        is_whole = seal == key_of_record(record) and not first_changed(entry, record["files"])
    except (OSError, ValueError, TypeError):
        return None
    return record if is_whole else None


def key_of_record(record: Record) -> str:
    import json

    return _sha256(json.dumps(record, sort_keys=True).encode())[:16]


def use(entry: str, record: Record) -> tuple[str, str]:
    """The target and file of an entry that holds a variant. The least recently used entries are the first to go."""
    import contextlib

    with contextlib.suppress(OSError):
        os.utime(entry)
    return record["target"], os.path.join(entry, next(iter(record["files"])))


def native_entry(module: str, origin: str, features: int) -> str:
    return os.path.join(cache_folder(), "native-" + key_of(module, origin, features))


def find(module: str, origin: str | None, watched: dict[str, str], loader: str, features: int) -> Found:
    """What the loader calls. `watched` has the digests of the module's own file and then of its other sources."""
    folder = os.path.dirname(os.path.realpath(loader))
    if changed := first_changed(folder, watched):
        return *_rebuilt(module, os.path.normpath(os.path.join(folder, next(iter(watched)))), changed), True
    if origin is None:
        return None
    entry = native_entry(module, origin, features) if os.path.isdir(cache_folder()) else None
    if not entry or not (record := read_entry(entry)):
        debug(module, "`msimd native` has built nothing for this source and CPU")
    elif unsafe := open_to_others(entry):
        debug(module, f"not the native variant: others can write to {unsafe}")
    else:
        return *use(entry, record), False
    return None


def debug(module: str, text: str) -> None:
    if os.environ.get("MSIMD_DEBUG", "") not in ("", "0"):
        print(f"msimd: {module}: {text}", file=sys.stderr)


def _sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


def _rebuilt(module: str, source: str, changed: str) -> tuple[str, str]:
    again = "build it again (`pip install -e .` in its project)"
    delete = f"delete the binaries named {module.rpartition('.')[2]}.* that were built from it"
    if not os.path.exists(source):
        raise ImportError(f"{module} was built from {source}, which is gone: {delete}", name=module)
    with open(source, "rb") as file:
        if b"msimd_build" not in file.read():
            raise ImportError(
                f"{source} is no longer a kernel module, but its old build hides it: {delete}", name=module
            )
    debug(module, f"{changed} has changed since it was built")
    try:
        on_demand = importlib.import_module("msimd_build.integrations.on_demand")
    except ModuleNotFoundError:
        raise ImportError(
            f"{module} is out of date, since {changed} has changed: {again}, or install msimd-build[kernels] here to "
            "have edits compiled at import",
            name=module,
        ) from None
    found: tuple[str, str] = on_demand.variant_for_loader_v1(module, source)
    return found
