"""With --doctest-modules: runs the examples of a built kernel module, and passes over the hooks for PyInstaller."""

import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.doctest import DoctestModule
from _pytest.pathlib import ImportPathMismatchError

from msimd_build.glue.pyinstaller_hook import is_hook


class _MaybeBuilt(DoctestModule):
    def _getobj(self) -> Any:
        """pytest objects if importing a file's name gives another file, as it does where a loader hides its source."""
        try:
            return super()._getobj()  # type: ignore[no-untyped-call]
        except self.CollectError as problem:
            mismatch = problem.__cause__
            module = sys.modules.get(mismatch.args[0]) if isinstance(mismatch, ImportPathMismatchError) else None
            if not hasattr(module, "__msimd_target__"):
                raise
            return module


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, list[Any], list[Any]]:
    collectors = yield
    if is_hook(file_path):
        return []
    return [
        _MaybeBuilt.from_parent(parent, path=file_path) if type(each) is DoctestModule else each for each in collectors
    ]
