"""Finds kernel modules, whatever the backend's rules for a project's layout are.

Only a wheel says which modules ship. They are compiled from the checkout, where their externs and headers are.
"""

from fnmatch import fnmatchcase
from pathlib import Path

from msimd_build.build import Project
from msimd_build.project import Settings, is_kernel_module, kernel_modules, module_name, python_modules
from msimd_build.project.layout import is_outside_wheel, python_files


def requirements(settings: Settings) -> list[str]:
    """Asked before there is a wheel to look in."""
    return Project(settings, {module_name(path): path for path in likely_kernels(Path(), settings)}).requirements


def likely_kernels(project: Path, settings: Settings) -> list[Path]:
    """The checkout's kernel modules, less those in tests, examples and the like."""

    def is_wanted(name: str) -> bool:
        return settings.kernels is None or any(fnmatchcase(name, pattern.text) for pattern in settings.kernels)

    files = (path for path in python_files(project) if not is_outside_wheel(path.relative_to(project)))
    return [path for path in files if is_kernel_module(path) and any(map(is_wanted, possible_names(project, path)))]


def possible_names(project: Path, path: Path) -> list[str]:
    """The likeliest first. Only the backend knows whether a folder with no `__init__.py` is a namespace package."""
    likeliest, parts = module_name(path), path.relative_to(project).with_suffix("").parts
    longer = (parts[-length:] for length in range(likeliest.count(".") + 2, len(parts) + 1))
    return [likeliest, *(".".join(each) for each in longer if all(map(str.isidentifier, each)))]


def shipped_kernels(root: Path, settings: Settings) -> dict[str, Path]:
    """Those of the wheel that is unpacked in `root`. One that a build step has made or moved is compiled from there."""
    packed = {name.removeprefix("."): path for name, path in python_modules(root, "").items()}
    checkout = sorted(python_files(Path()), key=lambda path: (is_outside_wheel(path), len(path.parts), path))

    def original(copy: Path) -> Path:
        ending = copy.relative_to(root).parts
        same_place = (path for path in checkout if path.parts[-len(ending) :] == ending)
        return next((path for path in same_place if path.read_bytes() == copy.read_bytes()), copy)

    return kernel_modules({name: original(path) for name, path in packed.items() if is_kernel_module(path)}, settings)
