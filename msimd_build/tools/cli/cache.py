"""List or clear the cache of kernels that were compiled on this machine, on demand or by `msimd native`.

MSIMD_CACHE_DIR moves it, and MSIMD_CACHE_MB sets its size, beyond which the least recently used entries go.
It is safe to clear at any time.
"""

import argparse
from datetime import datetime
from pathlib import Path

from msimd_build.errors import error
from msimd_build.on_demand import store
from msimd_build.runtime import cache
from msimd_build.tools.cli.output import add_json_option, counted, print_json, print_table, printable, size_text

JSON_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "clear"), default="list", help="(default: list)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    folder, limit, entries = Path(cache.cache_folder()).parent, store.size_limit(), store.all_entries()
    listed = list(map(_fields, entries))
    size = sum(entry.size for entry in entries)
    if arguments.action == "clear":
        for entry in entries:
            store.remove(entry.path)
        if left := [entry.path for entry in entries if entry.path.exists()]:
            raise error(f"cannot remove {left[0]}", "check its permissions; on Windows, end the programs that use it")
    if arguments.json:
        fields = {"folder": str(folder), "action": arguments.action, "size": size, "limit": limit, "entries": listed}
        print_json("cache", JSON_VERSION, fields)
    elif arguments.action == "clear":
        print(f"Removed {counted(len(entries), 'entry', 'entries')} ({size_text(size)}) from {folder}")
    else:
        rows = [
            [size_text(entry.size), *(printable(str(each[key] or "")) for key in ("used", "kind", "module", "target"))]
            for entry, each in zip(entries, listed, strict=True)
        ]
        if rows:
            print_table(["size", "last used", "kind", "module", "target"], rows, align=">")
        print(f"{counted(len(entries), 'entry', 'entries')}, {size_text(size)} of {size_text(limit)}, in {folder}")
    return 0


def _fields(entry: store.Entry) -> dict[str, object]:
    record = cache.read_entry(str(entry.path)) or {}
    return {
        "kind": entry.kind if record else "unusable",
        "module": record.get("module"),
        "target": record.get("target"),
        "size": entry.size,
        "used": datetime.fromtimestamp(entry.used).isoformat(" ", "seconds"),
        "path": str(entry.path),
    }
