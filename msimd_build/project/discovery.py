"""Finds a project's kernel modules by reading them. Nothing of the project is imported."""

from collections.abc import Mapping
from pathlib import Path

from msimd_build.project.kernel_module import imports_language, is_pure, is_test
from msimd_build.project.settings import Settings, matching


def python_modules(folder: Path, package: str) -> dict[str, Path]:
    """Every module under a package's folder, by dotted name. Namespace packages count."""
    named = (((package, *path.relative_to(folder).with_suffix("").parts), path) for path in folder.rglob("*.py"))
    return {".".join(parts): path for parts, path in named if all(part.isidentifier() for part in parts[1:])}


def kernel_modules(modules: Mapping[str, Path], settings: Settings) -> dict[str, Path]:
    """Those of the project's modules that import the kernel language and that `kernels` allows, sorted by name."""
    found = {
        name: path
        for name, path in sorted(modules.items())
        if path.stem.isidentifier() and is_kernel_module(path) and (not is_test(name) or is_pure(name, path))
    }
    if settings.kernels is not None:
        found = {name: found[name] for name in matching(settings.kernels, found, "kernel module")}
    return found


def is_kernel_module(path: Path) -> bool:
    return imports_language(path.read_bytes())
