"""Finds a project's kernel modules by reading them. Nothing of the project is imported."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from msimd_build.errors import Location, error
from msimd_build.project.settings import Settings, matching

_LANGUAGE = "msimd_build.lang"
_LOOKS_LIKE_OUR_IMPORT = re.compile(rb"^\W*(from|import)\W+msimd_build\b", re.MULTILINE)


def python_modules(folder: Path, package: str) -> dict[str, Path]:
    """Every module under a package's folder, by dotted name. Namespace packages count."""
    named = (((package, *path.relative_to(folder).with_suffix("").parts), path) for path in folder.rglob("*.py"))
    return {".".join(parts): path for parts, path in named if all(part.isidentifier() for part in parts[1:])}


def kernel_modules(modules: Mapping[str, Path], settings: Settings) -> dict[str, Path]:
    """Those of the project's modules that import the kernel language and that `kernels` allows, sorted by name."""
    found = {
        name: path for name, path in sorted(modules.items()) if path.stem.isidentifier() and is_kernel_module(path)
    }
    if settings.kernels is not None:
        found = {name: found[name] for name in matching(settings.kernels, found, "kernel module")}
    for path in found.values():
        if path.stem in ("__init__", "__main__"):
            raise error(
                f"{path.name} cannot be a kernel module",
                "move the kernels to a module of their own, and import them from there",
                Location(str(path), 1, 1),
            )
    return found


def is_kernel_module(path: Path) -> bool:
    data = path.read_bytes()
    unpadded = data.replace(b"\0", b"")  # UTF-16 must reach the compiler, which says what is wrong with it
    if b"msimd_build" not in unpadded:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return bool(_LOOKS_LIKE_OUR_IMPORT.search(unpadded))
    return any(f"{name}.".startswith(f"{_LANGUAGE}.") for name in _top_level_imports(tree.body))


def _top_level_imports(body: list[ast.stmt]) -> Iterator[str]:
    for statement in body:
        match statement:
            case ast.Try(guarded):  # The compiler refuses it. Passed over, the module would be shipped unbuilt.
                yield from _top_level_imports(guarded)
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module, aliases, 0):
                yield from (f"{module}.{alias.name}" for alias in aliases)
