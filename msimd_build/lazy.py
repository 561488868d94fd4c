"""Lets a package offer its modules' names without importing those modules until a name is used.

Importing any module runs its package's `__init__` first. The import of a cached kernel module needs one small file
of such a package, and should not wait for the others.
"""

import sys
from collections.abc import Callable
from importlib import import_module


def exports(package: str, *modules: str) -> Callable[[str], object]:
    """The package's `__getattr__`, which finds each name of its `__all__` in the first of these modules to have it."""

    def find(name: str) -> object:
        if name not in sys.modules[package].__all__:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        imported = (import_module(f"{package}.{module}") for module in modules)
        return next(getattr(module, name) for module in imported if hasattr(module, name))

    return find
