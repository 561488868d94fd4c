"""Announces the wheel's PyInstaller hooks, so that an application gets every variant without asking."""

from collections.abc import Iterable
from pathlib import Path

from setuptools import Distribution

from msimd_build.glue.pyinstaller_hook import hook_entry_point, hook_package
from msimd_build.project import Settings

_GROUP, _NAME = "pyinstaller40", "hook-dirs"


def announce_hooks(distribution: Distribution, settings: Settings, kernels: Iterable[str]) -> Path:
    """Returns the hooks' folder within the wheel. A project with hooks of its own must list that folder itself."""
    prefix = f"{distribution.ext_package}." if distribution.ext_package else ""
    extensions = [
        prefix + each.name.replace("/", ".") for each in distribution.ext_modules or () if settings.extensions
    ]
    package = hook_package([*kernels, *extensions])
    line, stated = f"{_NAME} = {hook_entry_point(package)}", getattr(distribution, "entry_points", None) or {}
    if _GROUP not in stated:  # setup() takes the text of an INI file too.
        added = f"{stated}\n[{_GROUP}]\n{line}" if isinstance(stated, str) else {**stated, _GROUP: [line]}
        distribution.entry_points = added  # type: ignore[attr-defined]
    return Path(package or "")
