"""Runs one action. It starts for every source file of a module, so it imports only what that action needs."""

import importlib
import sys

from msimd_build.errors import UserError

_ACTIONS = {
    "configure-kernels": ("kernels", "configure"),
    "configure-finish": ("extensions", "configure"),
    "build-kernels": ("kernels", "build"),
    "compile": ("compiling", "compile_each"),
    "archive": ("archiving", "archive_each"),
    "link": ("linking", "link_each"),
}


def main(action: str, *arguments: str) -> None:
    module, function = _ACTIONS[action]
    try:
        getattr(importlib.import_module(f"{__package__}.{module}"), function)(*arguments)
    except UserError as mistake:
        raise SystemExit(str(mistake)) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
