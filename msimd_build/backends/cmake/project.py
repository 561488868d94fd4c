"""The project that CMake is configuring: its settings, its compilers, and where its wheel's root is."""

import os
from dataclasses import dataclass
from pathlib import Path

from msimd_build.backends.cmake import scikit_build
from msimd_build.backends.cmake.command_line import split
from msimd_build.backends.cmake.request import Section
from msimd_build.build import Build, Purpose, find_toolchains
from msimd_build.build.project import OLDEST_TAG, is_too_old
from msimd_build.build.toolchain import FREE_THREADED
from msimd_build.errors import error
from msimd_build.project import nearest_pyproject, settings_of


@dataclass(frozen=True)
class CMakeProject:
    variables: Section
    pyproject: Path | None
    build: Build

    @property
    def files_read(self) -> list[Path]:
        return [self.pyproject] if self.pyproject else []

    @property
    def purpose(self) -> Purpose:
        states = {"wheel": Purpose.WHEEL, "editable": Purpose.EDITABLE}
        return states.get(self.variables.one("SKBUILD_STATE"), Purpose.FOLDER)

    @property
    def packages(self) -> dict[str, Path]:
        return scikit_build.packages(self.pyproject) if self.pyproject else {}

    def package_at(self, destination: str) -> list[str]:
        """The parts of the name of the package that a DESTINATION stands for."""
        folder = Path(os.path.normpath(self._prefix / destination))
        return list(folder.relative_to(self._root).parts) if folder.is_relative_to(self._root) else [folder.name]

    def destination_of(self, module: str) -> Path:
        """Relative, since the prefix may change before installing."""
        return Path(os.path.relpath(self._root.joinpath(*module.split(".")[:-1]), self._prefix))

    @property
    def _prefix(self) -> Path:
        return Path(self.variables.one("CMAKE_INSTALL_PREFIX"))

    @property
    def _root(self) -> Path:
        """With `wheel.install-dir`, the prefix is below it."""
        return Path(self.variables.one("SKBUILD_PLATLIB_DIR") or self._prefix)


def read_project(variables: Section) -> CMakeProject:
    pyproject = _find_pyproject(variables)
    settings = settings_of(pyproject)
    _check_wheel_tag(variables, pyproject)
    toolchains = find_toolchains(
        variables["C"],
        variables["CXX"] or None,
        split(variables.one("CMAKE_MODULE_LINKER_FLAGS")),
        [Path(folder) for folder in variables["python_include"]] or None,
        library_dirs=[str(Path(file).parent) for file in variables["python_library"] if Path(file).is_file()],
    )
    work = Path(variables.one("CMAKE_BINARY_DIR"), "msimd")
    stable_abi = bool(variables["SKBUILD_SABI_COMPONENT"])
    return CMakeProject(variables, pyproject, Build(settings, toolchains, work, stable_abi=stable_abi))


def _find_pyproject(variables: Section) -> Path | None:
    if named := variables.one("MSIMD_PYPROJECT"):
        path = Path(variables.one("CMAKE_SOURCE_DIR"), named)
        if not path.is_file():
            raise error(f"MSIMD_PYPROJECT names {path}, which is not a file", "set it to the path of pyproject.toml")
        return path
    return nearest_pyproject(Path(variables.one("CMAKE_CURRENT_SOURCE_DIR")))


def _check_wheel_tag(variables: Section, pyproject: Path | None) -> None:
    """scikit-build-core tags the wheel as it is told, and pip would install it where the loader cannot start."""
    remedy = f'set wheel.py-api = "{OLDEST_TAG}" or later under [tool.scikit-build], or remove it'
    if stated := variables.one("SKBUILD_SABI_VERSION"):
        if FREE_THREADED:
            raise error("the loader does not use the stable ABI of free-threaded Python", "remove it from wheel.py-api")
        if is_too_old("cp" + stated.replace(".", "")):
            raise error(f"the wheel would be tagged for Python {stated}, which is too old for the loader", remedy)
    elif variables["SKBUILD_STATE"] and pyproject and scikit_build.python_api(pyproject).startswith("py"):
        raise error("wheel.py-api would tag the wheel for any Python, but the loader is a CPython extension", remedy)
