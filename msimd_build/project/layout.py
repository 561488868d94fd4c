"""Where a checkout's modules are, for the commands that work without a build backend."""

import os
from collections.abc import Iterator
from pathlib import Path

from msimd_build.project.discovery import python_modules
from msimd_build.project.reading import read_settings, with_environment
from msimd_build.project.settings import Settings

# As setuptools' own discovery has it, these are not part of a project with a flat layout.
_NOT_SHIPPED = {
    "benchmarks",
    "build",
    "conftest",
    "dist",
    "doc",
    "docs",
    "examples",
    "scripts",
    "setup",
    "test",
    "tests",
}


def nearest_pyproject(path: Path) -> Path | None:
    path = path.absolute()
    return next((file for folder in (path, *path.parents) if (file := folder / "pyproject.toml").is_file()), None)


def settings_of(pyproject: Path | None) -> Settings:
    """The defaults, if there is no file or it has no table."""
    return (pyproject and read_settings(pyproject)) or with_environment(Settings())


def settings_near(path: Path) -> Settings:
    """Those of the project that holds the path."""
    return settings_of(nearest_pyproject(path))


def module_name(path: Path) -> str:
    """The dotted name that the file is most likely imported by."""
    path = path.absolute()
    pyproject = nearest_pyproject(path)
    if pyproject and path.is_relative_to(root := pyproject.with_name("src")):
        return ".".join(path.relative_to(root).with_suffix("").parts)
    packages = [folder for folder in path.parents if (folder / "__init__.py").is_file()]
    depth = next((index for index, folder in enumerate(path.parents) if folder not in packages), 0)
    return ".".join(path.with_suffix("").parts[-depth - 1 :])


def checkout_modules(project: Path) -> dict[str, Path]:
    """All that is under src/ or python/, or else the packages and modules at the top."""
    root = next((project / name for name in ("src", "python") if any((project / name).glob("**/*.py"))), project)
    found: dict[str, Path] = {}
    for path in sorted(root.iterdir()):
        if not path.stem.isidentifier() or (root == project and path.stem in _NOT_SHIPPED):
            continue
        if path.suffix == ".py":
            found[path.stem] = path
        elif path.is_dir() and (root != project or (path / "__init__.py").is_file()):
            found |= python_modules(path, path.name)
    return found


def python_files(project: Path) -> Iterator[Path]:
    """All of them, but for those in hidden folders, environments and build tools' caches."""
    for folder, children, names in os.walk(project):
        children[:] = sorted(name for name in children if not _is_foreign(Path(folder, name)))
        yield from (path for name in sorted(names) if name.endswith(".py") and (path := Path(folder, name)).is_file())


def is_outside_wheel(path: Path) -> bool:
    """By custom, as tests and examples are. The path is from the project's folder."""
    return path.parts[0].removesuffix(".py") in _NOT_SHIPPED


def _is_foreign(folder: Path) -> bool:
    """Unlike `Path.exists`, `os.path.exists` takes a folder that may not be read."""
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return folder.name.startswith(".") or any(os.path.exists(folder / mark) for mark in marks)  # noqa: PTH110
