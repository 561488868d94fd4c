"""Reads the user's cache, and tells whether files have changed.

Some loaders carry this file's text and run it where msimd-build need not be installed (see loader/local.c). So it
imports only the standard library, and the slow parts of that only when there is something to look at.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CACHE_FORMAT = "v1"
RECORD = "entry.json"
_TRUSTED_SIDS = ((5, 18), (5, 32, 544), (3, 0), (3, 4))  # SYSTEM, Administrators, and two names for the owner

Record = dict[str, "Any"]


def cache_folder() -> str:
    """Each entry is a folder in this one, with some files and a record of their digests."""
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        usual = os.environ.get("XDG_CACHE_HOME") or ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    root = os.environ.get("MSIMD_CACHE_DIR") or os.path.join(usual, "msimd")
    return os.path.join(os.path.abspath(os.path.expanduser(root)), CACHE_FORMAT)


def is_private(path: str) -> bool:
    """Whether it is this user's own, and closed to others' writes."""
    if sys.platform == "win32":
        is_in_profile = os.path.realpath(path).lower().startswith(os.path.expanduser("~\\").lower())
        return is_in_profile or _has_private_acl(path)
    status = os.stat(path)
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _has_private_acl(path: str) -> bool:
    """Whether only this user, the system and administrators own it or may change it. Windows only."""
    import ctypes

    api, size = ctypes.WinDLL("advapi32"), ctypes.c_ulong()  # type: ignore[attr-defined]
    descriptor, user = ctypes.create_string_buffer(1 << 17), ctypes.create_string_buffer(256)
    owner_and_dacl, this_process, token_user = 5, ctypes.c_void_p(-4), 1
    if not api.GetFileSecurityW(path, owner_and_dacl, descriptor, len(descriptor), ctypes.byref(size)):
        return False
    if not api.GetTokenInformation(this_process, token_user, user, len(user), ctypes.byref(size)):
        return False
    sid_offset = (ctypes.c_void_p.from_buffer(user).value or 0) - ctypes.addressof(user)
    return _writers(descriptor.raw) <= {_sid(user.raw, sid_offset), *_TRUSTED_SIDS}


def _writers(descriptor: bytes) -> set[tuple[int, ...]]:
    """The owner, and all whom a self-relative SECURITY_DESCRIPTOR allows to write, delete or change permissions."""
    everyone, denies, writing = (1, 0), 1, 0x500D_0046
    owner, dacl = _number(descriptor, 4, 4), _number(descriptor, 16, 4)
    if not owner or not dacl:
        return {everyone}
    found, entry = {_sid(descriptor, owner)}, dacl + 8
    for _ in range(_number(descriptor, dacl + 4, 2)):
        if descriptor[entry] != denies and _number(descriptor, entry + 4, 4) & writing:
            found.add(_sid(descriptor, entry + 8))
        entry += _number(descriptor, entry + 2, 2)
    return found


def _sid(data: bytes, start: int) -> tuple[int, ...]:
    """S-1-5-18 is (5, 18)."""
    return data[start + 7], *(_number(data, start + 8 + 4 * index, 4) for index in range(data[start + 1]))


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")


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


def stamp(path: str) -> str | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_size}@{status.st_mtime_ns}"


def first_changed(folder: str, states: dict[str, str | None]) -> str | None:
    """A file's state is its `digest` or its `stamp`, or None if nothing may have its name."""
    for name, expected in states.items():
        path = os.path.join(folder, name)
        if (stamp if expected is None or "@" in expected else digest)(path) != expected:
            return os.path.normpath(path)
    return None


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
            checksum, record = json.load(file)
        is_whole = checksum == key_of_record(record) and not first_changed(entry, record["files"])
    except (OSError, ValueError, TypeError):
        return None
    return record if is_whole else None


def key_of_record(record: Record) -> str:
    import json

    return _sha256(json.dumps(record, sort_keys=True).encode())[:16]


def use(entry: str, record: Record) -> tuple[str, str]:
    """Returns a variant's target and file, and marks its entry as recently used, so that it is removed last."""
    import contextlib

    with contextlib.suppress(OSError):
        os.utime(entry)
    return record["target"], os.path.join(entry, next(iter(record["files"])))


def native_entry(module: str, origin: str, features: int) -> str:
    return os.path.join(cache_folder(), "native-" + key_of(module, origin, features))


def debug(module: str, text: str) -> None:
    if os.environ.get("MSIMD_DEBUG", "") not in ("", "0"):
        print(f"msimd: {module}: {text}", file=sys.stderr)


def _sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
