"""Sets a project up, once setuptools has read all of its configuration."""

import distutils.core
import traceback
from pathlib import Path
from typing import Any

import setuptools.errors
from setuptools import Distribution
from setuptools.command.build_py import build_py

from msimd_build.backends.setuptools.reporting import without_traceback
from msimd_build.errors import error
from msimd_build.project import Settings, checkout_modules, is_kernel_module, kernel_modules, read_settings

_OLDEST_SETUPTOOLS = 77


@without_traceback()
def configure(distribution: Distribution, pyproject: Path) -> None:
    settings = read_settings(pyproject)
    if settings is None:
        return
    if int(setuptools.__version__.partition(".")[0]) < _OLDEST_SETUPTOOLS:
        raise error(
            f"msimd-build needs setuptools {_OLDEST_SETUPTOOLS} or later, and this build has {setuptools.__version__}",
            f'require "setuptools>={_OLDEST_SETUPTOOLS}"; without build isolation, `pip install --upgrade setuptools`',
            settings.location,
        )
    try:
        distribution.set_defaults()  # type: ignore[attr-defined]  # discovers the packages
    except setuptools.errors.PackageDiscoveryError as problem:  # setuptools hides the traceback only in a command.
        raise error(str(problem)) from None
    kernels = kernel_modules(_python_modules(distribution), settings)
    if not kernels and not settings.extensions:
        remedy = "remove `kernels = []`" if settings.kernels == () else _what_to_add(distribution, pyproject)
        raise error("[tool.msimd] has nothing to build", remedy, settings.location)
    _hand_over(distribution, settings, kernels)
    if "editable_wheel" in (distribution.script_args or ()) and any("." not in name for name in kernels):
        # For a flat layout setuptools installs a finder, which prefers k.py to the loader. This gets a plain .pth.
        distribution.package_dir = distribution.package_dir or {"": "."}
    if kernels:
        # They are not in ext_modules, where a project's own build_ext would add flags to them or run Cython on them.
        distribution.has_ext_modules = lambda: True  # type: ignore[method-assign]


def _python_modules(distribution: Distribution) -> dict[str, Path]:
    """Those that the wheel will hold. The real build_py cannot be set up before the command line is read."""
    finder: Any = build_py(distribution)
    finder.packages, finder.py_modules = distribution.packages, distribution.py_modules
    finder.package_dir = distribution.package_dir or {}
    finder.check_package = lambda package, package_dir: None  # it may be generated later
    return {f"{package}.{name}".lstrip("."): Path(file) for package, name, file in finder.find_all_modules()}


def _what_to_add(distribution: Distribution, pyproject: Path) -> str:
    if unshipped := [name for name, path in checkout_modules(pyproject.parent).items() if is_kernel_module(path)]:
        return f"setuptools leaves {unshipped[0]} out of the wheel: add it to `packages` or `py-modules`"
    if distribution.ext_modules:
        return 'add extensions = ["*"], to build the extension modules for each target'
    searched = ", ".join(sorted([*(distribution.packages or ()), *(distribution.py_modules or ())]))
    if not searched:
        return "setuptools finds no packages here: name them under [tool.setuptools]"
    return f"add a module that imports from msimd_build.lang; there is none in {searched}"


def _hand_over(distribution: Distribution, settings: Settings, kernels: dict[str, Path]) -> None:
    """Gives setuptools the project's plan. Most of msimd-build is loaded here, once there is something to build."""
    from msimd_build.backends.setuptools import command, packaging
    from msimd_build.build import Project

    extensions = packaging.extension_names(distribution) if settings.extensions else []
    project = Project(settings, kernels, extensions, bool(settings.extensions or distribution.has_ext_modules()))
    _request(distribution, project.requirements)
    _add_entry_points(distribution, project.entry_points)
    mixins = {
        "build_ext": command.MultiTargetBuild,
        "build_py": packaging.PackageData,
        "sdist": packaging.Sdist,
        "bdist_wheel": packaging.Wheel,
        "editable_wheel": packaging.EditableWheel,
    }
    for name, mixin in mixins.items():
        bases = (mixin, distribution.get_command_class(name))
        distribution.cmdclass[name] = type(name, bases, {"msimd_project": project})


def _request(distribution: Distribution, requirements: list[str]) -> None:
    """While the backend collects build requirements, its own class is patched in, and reports them by raising."""
    collector = distutils.core.Distribution
    for_sdist = any(frame.name == "get_requires_for_build_sdist" for frame in traceback.extract_stack())
    if requirements and collector.__module__ == "setuptools.build_meta" and not for_sdist:
        collector.fetch_build_eggs(distribution, requirements)  # type: ignore[attr-defined]


def _add_entry_points(distribution: Distribution, lines: dict[str, str]) -> None:
    for group, line in lines.items():
        stated = getattr(distribution, "entry_points", None) or {}
        if group not in stated:  # setup() takes the text of an INI file too.
            added = f"{stated}\n[{group}]\n{line}" if isinstance(stated, str) else {**stated, group: [line]}
            distribution.entry_points = added  # type: ignore[attr-defined]
