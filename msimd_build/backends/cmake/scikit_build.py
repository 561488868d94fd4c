"""What pyproject.toml tells scikit-build-core, where that matters to us and CMake is not told."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from msimd_build.errors import UserError, error
from msimd_build.project import read_settings
from msimd_build.project.toml_file import TomlFile

_MENTION = re.compile(rb"^(?![ \t]*#).*msimd", re.IGNORECASE | re.MULTILINE)


def packages(pyproject: Path) -> dict[str, Path]:
    """The Python packages that the wheel will hold, by dotted name: `wheel.packages`, or else the project's own."""
    content = TomlFile(pyproject).content
    listed = _table(content).get("wheel", {}).get("packages")
    if isinstance(listed, Mapping):
        return {".".join(PurePosixPath(name).parts): pyproject.parent / path for name, path in listed.items()}
    if listed is not None:
        return {PurePosixPath(path).name: pyproject.parent / path for path in listed}
    dotted = content.get("project", {}).get("name", "").replace("-", "_")
    for parent in ("src", "python", "."):
        for name in (dotted.replace(".", "_"), dotted):
            folder = pyproject.parent.joinpath(parent, *name.split("."))
            if name and any((folder / file).is_file() for file in ("__init__.py", "__init__.pyi")):
                return {name: folder}
    return {}


def is_backend_of(pyproject: Path) -> bool:
    backend: str = TomlFile(pyproject).content.get("build-system", {}).get("build-backend", "")
    return backend.startswith("scikit_build")


def table(pyproject: Path) -> Any:
    return _table(TomlFile(pyproject).content)


def python_api(pyproject: Path) -> str:
    return str(table(pyproject).get("wheel", {}).get("py-api", ""))


def refuse_unused_table(pyproject: Path) -> None:
    """Errs on the side of building: any mention of us in any CMake file will do, unless it is in a comment."""
    try:
        settings = read_settings(pyproject)
        content = TomlFile(pyproject).content
        if settings is None or not is_backend_of(pyproject):
            return
        folders = dict.fromkeys([pyproject.parent / _table(content).get("cmake", {}).get("source-dir", ""), Path()])
        files = (file for name in ("CMakeLists.txt", "*.cmake") for folder in folders for file in folder.rglob(name))
        if not any(_MENTION.search(file.read_bytes()) for file in files if _is_the_projects(file)):
            raise error(
                "[tool.msimd] has no effect, since CMakeLists.txt does not use msimd",
                "add find_package(msimd CONFIG REQUIRED), then msimd_add_kernels() or "
                "msimd_multiversion(<target> DESTINATION <package>)",
                settings.location,
            )
    except UserError as mistake:
        raise SystemExit(str(mistake)) from None


def _is_the_projects(file: Path) -> bool:
    """Not from a virtual environment in the project's folder."""
    return file.is_file() and "site-packages" not in file.parts


def _table(content: Mapping[str, Any]) -> Any:
    return content.get("tool", {}).get("scikit-build", {})
