"""Writes the Python script that a loader runs before it chooses, if it needs one: see runtime/loader/local.c."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msimd_build import runtime
from msimd_build.glue.manifest import Manifest

NATIVE_IMPORTS = ("contextlib", "ctypes", "hashlib", "importlib.machinery", "json")  # for a frozen application

_IMPORT_OF_CACHE = re.compile(r"^from msimd_build\.runtime\.cache import .*$", re.MULTILINE)


def loader_script(
    manifest: Manifest,
    watched: Mapping[str, str | None],
    extern_flags: tuple[tuple[str, ...], ...],
    extension_sources: Sequence[str] | None,
) -> str | None:
    """In an editable install, a kernel module has `watched` files, and a C extension has `extension_sources`."""
    calls = {}  # by the file that defines the function
    if watched:
        calls["editable.py"] = f"edited_variant({manifest.module!a}, {dict(watched)!a}, {extern_flags!a}, loader)"
    elif extension_sources is not None:
        files = [*extension_sources, *(each.file for each in manifest.variants)]
        calls["editable.py"] = f"guard_extension({manifest.module!a}, {files!a}, loader)"
    if manifest.origin:
        calls["native.py"] = f"native_variant({manifest.module!a}, {str(manifest.origin)!a}, features)"
    if not calls:
        return None
    folder = Path(runtime.__file__).parent
    texts = [path.read_text("utf-8") for path in (folder / "cache.py", *(folder / "loader" / name for name in calls))]
    entry_point = f"find_for_this_loader = lambda loader, features: {' or '.join(calls.values())}\n"
    return _IMPORT_OF_CACHE.sub("", "".join(texts)) + entry_point
