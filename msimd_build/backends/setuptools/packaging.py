"""What we add to the commands that pack a project's files, whichever classes those are."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setuptools import Distribution

from msimd_build.backends.setuptools.build_folder import BuildFolder
from msimd_build.backends.setuptools.reporting import left_out, note, without_traceback
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.build import Project
from msimd_build.build.bundling import fallback_files
from msimd_build.build.leftovers import BINARY_SUFFIXES, leftovers
from msimd_build.errors import error
from msimd_build.project import is_kernel_module, python_modules
from msimd_build.project.kernel_module import has_kernels, is_pure, is_test

if TYPE_CHECKING:
    from setuptools.command.bdist_wheel import bdist_wheel as _BdistWheel
    from setuptools.command.build_py import build_py as _BuildPy
    from setuptools.command.editable_wheel import editable_wheel as _EditableWheel
    from setuptools.command.sdist import sdist as _Sdist
else:
    _BdistWheel = _BuildPy = _EditableWheel = _Sdist = object

_STARTED = time.time()  # A newer file is this build's own, even if the project has generated or moved it.


def _is_script(name: str, path: Path) -> bool:
    """Such as a test or a demo, which may be shipped for users who have msimd-build."""
    return (is_test(name) or not path.with_name("__init__.py").exists()) and not is_pure(name, path)


def extension_names(distribution: Distribution) -> list[str]:
    prefix = f"{distribution.ext_package}." if distribution.ext_package else ""
    return [prefix + each.name.replace("/", ".") for each in distribution.ext_modules or ()]


def _without_leftovers(files: Sequence[str], project: Project, distribution: Distribution) -> list[str]:
    unwanted = set(leftovers(map(Path, files), [*project.kernels, *extension_names(distribution)]))
    left_out(unwanted)
    return [file for file in files if Path(file) not in unwanted]


class PackageData(_BuildPy):
    msimd_project: Project

    def find_data_files(self, package: str, src_dir: str) -> list[str]:
        found = super().find_data_files(package, src_dir)
        return _without_leftovers(found, self.msimd_project, self.distribution)


class Sdist(_Sdist):
    msimd_project: Project

    def make_release_tree(self, base_dir: Any, files: Any) -> None:
        super().make_release_tree(base_dir, _without_leftovers(files, self.msimd_project, self.distribution))


class EditableWheel(_EditableWheel):
    msimd_project: Project

    def run(self) -> None:
        """The modules that stay Python import the language, where msimd-build may not be installed."""
        super().run()
        files = {name: text for each in self.msimd_project.bundles for name, text in fallback_files(each).items()}
        if not files:
            return
        made = max(Path(self.dist_dir or "").glob("*.whl"), key=lambda path: path.stat().st_mtime)
        with tempfile.TemporaryDirectory(prefix="msimd-") as work:
            wheel = UnpackedWheel(made, Path(work))
            for name, text in files.items():
                (wheel.root / name).parent.mkdir(parents=True, exist_ok=True)
                (wheel.root / name).write_bytes(text.encode())
            wheel.pack(made.parent, wheel.tag)


class Wheel(_BdistWheel):
    msimd_project: Project
    _msimd_noted = False

    def get_tag(self) -> tuple[str, str, str]:
        """It has the last word, since a tag may come from an option, the command line or the project's own class."""
        stated, stated_abi, platform = super().get_tag()
        python, abi = self.msimd_project.wheel_tag(stated, stated_abi)
        if abi == stated_abi and python != stated and not self._msimd_noted:
            note(f"the wheel is tagged {python}-abi3, not {stated}-abi3, since the loader needs that Python")
            self._msimd_noted = True
        return python, abi, platform

    @without_traceback()
    def run(self) -> None:
        try:
            super().run()
        finally:
            # The next build may not have the plugin, and would ship old loaders that hide edited modules.
            if self.distribution.commands == ["bdist_wheel"] and not self.skip_build:
                self._msimd_folder().remove_products()

    def run_command(self, command: str) -> None:
        super().run_command(command)
        if command == "install":  # It has copied the build folder to the one that is packed.
            packed, folder = Path(self.bdist_dir or ""), self._msimd_folder()
            stale = list(self._msimd_stale(packed, folder))
            left_out(path.relative_to(packed) for path in stale)
            for path in stale:
                path.unlink()
            self._msimd_check_is_built(packed, folder)

    def _msimd_folder(self) -> BuildFolder:
        return BuildFolder(self.get_finalized_command("build_ext"))

    def _msimd_stale(self, packed: Path, folder: BuildFolder) -> Iterator[Path]:
        """setuptools never removes a file from its build folder, so that still has renamed and deleted modules."""
        products = folder.products
        old = (path for path in packed.rglob("*") if path.is_file() and path.stat().st_mtime < _STARTED)
        others = {path: built for path in old if (built := folder.root / path.relative_to(packed)) not in products}
        yield from leftovers(others, self.msimd_project.kernels)
        gone = {path for path, built in others.items() if built.exists() and not folder.source_of(built).exists()}
        for path in gone:
            if path.suffix == ".py" and is_kernel_module(path):
                yield from gone & {path, path.with_suffix(".pyi")}

    def _msimd_check_is_built(self, packed: Path, folder: BuildFolder) -> None:
        """An unbuilt kernel module would fail at import, for every user who has no msimd-build."""
        project = self.msimd_project
        binaries = (path.relative_to(folder.root) for path in folder.products if path.suffix in BINARY_SUFFIXES)
        built = {".".join([*path.parent.parts, path.name.partition(".")[0]]) for path in binaries}
        if missing := sorted(project.units.keys() - built):
            raise error(f"the kernel module {missing[0]} has not been built for a wheel", "build without --skip-build")
        for dotted, path in python_modules(packed, "").items() if project.settings.kernels is None else ():
            name = dotted.removeprefix(".")
            if name not in built and has_kernels(path.read_bytes()) and not _is_script(name, path):
                raise error(
                    f"the kernel module {name} gets into the wheel as data or by a build step, so it is not built",
                    "keep it in one of `packages`; to ship it unbuilt, list the others in `kernels` under [tool.msimd]",
                    project.settings.location,
                )
