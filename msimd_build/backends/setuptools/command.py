"""What we add to the project's `build_ext`, whichever class that is."""

import copy
import functools
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setuptools import Extension
from setuptools.extension import Library

from msimd_build.backends.setuptools.build_folder import BuildFolder
from msimd_build.backends.setuptools.fan_out import FanOut
from msimd_build.backends.setuptools.pending_loader import PendingLoader
from msimd_build.backends.setuptools.reporting import built, note, without_traceback
from msimd_build.backends.setuptools.toolchains import default_toolchains, toolchains_of
from msimd_build.build import Build, Plan, Project, Purpose, Toolchain, execute, variants_beside
from msimd_build.errors import Location, UserError, error
from msimd_build.project import matching

if TYPE_CHECKING:
    from setuptools.command.build_ext import build_ext as _Base
else:
    _Base = object


class MultiTargetBuild(_Base):
    """A mixin. Its own attributes have a prefix, since it shares the object with the project's class."""

    msimd_project: Project

    def initialize_options(self) -> None:
        super().initialize_options()
        self._msimd_in_place: dict[str, str] = {}  # each file beside the source, by its place in the build folder
        self._msimd_noted: set[str] = set()
        self._msimd_started: set[str] = set()
        self._msimd_pending: list[PendingLoader] = []

    @without_traceback()
    def run(self) -> None:
        shutil.rmtree(Path(self.build_temp, "msimd"), ignore_errors=True)
        self._msimd_folder.remove_products()
        self._msimd_purpose = Purpose.IN_PLACE if self.inplace else Purpose.WHEEL  # The base class hides `inplace`.
        compiler_kind: Any = self.compiler  # a name, until the base class replaces it with the compiler
        if self.msimd_project.kernels:  # first, since the project's own steps may import them
            self._msimd_build_kernels(default_toolchains(compiler_kind, self))
        if self.msimd_project.settings.extensions:
            self.parallel = None  # The targets run in parallel instead.
        super().run()
        self._msimd_place_loaders()  # in case the project's run() does not call build_extensions()
        if missed := [name for name in self._msimd_chosen() if name not in self._msimd_started]:
            raise self._msimd_out_of_reach(missed[0])
        if self.inplace:
            self._msimd_copy_in_place()

    def build_extensions(self) -> None:
        super().build_extensions()
        self._msimd_place_loaders()

    def build_extension(self, ext: Extension) -> None:
        name = self._msimd_name(ext)
        if name in self.msimd_project.kernels:
            raise error(
                f"{name} is a kernel module, and also an extension of the project's, which would hide it",
                "leave it out of ext_modules: msimd-build compiles it by itself",
                Location(str(self.msimd_project.kernels[name]), 1, 1),
            )
        if name not in self._msimd_chosen():
            return super().build_extension(ext)
        self._msimd_started.add(name)
        try:
            build = self._msimd_build(toolchains_of(self.compiler, self))
        except UserError as mistake:
            if not ext.optional:
                raise
            return self.warn(f'building extension "{ext.name}" failed: {mistake}')
        output = Path(self.get_ext_fullpath(ext.name))
        output.unlink(missing_ok=True)  # setuptools would take it for up to date, whatever the flags were
        sources = [str(Path(each).absolute()) for each in (*ext.sources, *ext.depends)]
        editable_sources = None if self._msimd_purpose is Purpose.WHEEL else sources
        fan_out = FanOut(build, name, self.compiler, ext, output, self._msimd_libraries, editable_sources)
        with fan_out.intercepting():
            super().build_extension(ext)
        if not fan_out.pending:
            raise self._msimd_out_of_reach(name)
        self._msimd_folder.record(fan_out.pending.plan.products)
        self._msimd_pending.append(fan_out.pending)

    @without_traceback()
    def get_source_files(self) -> list[str]:
        own = super().get_source_files() if self.extensions else []
        kind = getattr(self.compiler, "compiler_type", self.compiler)  # It is only a name until the command has run.
        toolchains = functools.partial(default_toolchains, kind, self)
        return [*own, *self.msimd_project.sdist_files(toolchains)]

    def get_outputs(self) -> list[str]:
        own = super().get_outputs() if self.extensions else []
        return sorted({*own, *map(str, self._msimd_folder.products), *self._msimd_in_place})

    def get_output_mapping(self) -> dict[str, str]:
        own: dict[str, str] = getattr(super(), "get_output_mapping", dict)()
        return own | self._msimd_in_place

    def _msimd_build_kernels(self, toolchains: tuple[Toolchain, ...]) -> None:
        project, build, root = self.msimd_project, self._msimd_build(toolchains), Path(self.build_lib)
        plan = project.plan(build, self._msimd_purpose, root)
        execute(plan)
        for name in project.kernels:
            built(name, build.targets)
        if self._msimd_purpose is Purpose.WHEEL:
            return self._msimd_folder.record(plan.products)
        for name in project.units:
            placed, packed = (
                project.loader_path(build, each, root, name) for each in (Purpose.IN_PLACE, Purpose.WHEEL)
            )
            self._msimd_in_place |= {
                str(packed.with_name(path.name)): str(path) for path in (placed, *variants_beside(placed))
            }

    def _msimd_place_loaders(self) -> None:
        root, waiting, self._msimd_pending = Path(self.build_lib), self._msimd_pending, []
        for pending in waiting:
            # distutils' own command builds in place without using `root`.
            outputs = [Path(self.get_ext_fullpath(ext.name)) for ext in self.extensions]
            variants = [path for output in outputs for path in variants_beside(output)]
            if pending.settle(dict.fromkeys([*outputs, *variants, *root.rglob("*")])):
                hook = self.msimd_project.plan_hook(pending.build, self._msimd_purpose, root, pending.name)
                execute(hook)
                self._msimd_folder.record(hook.products)

    def _msimd_name(self, ext: Extension) -> str:
        return str(self.get_ext_fullname(ext.name)).replace("/", ".").removesuffix(".__init__")

    def _msimd_chosen(self) -> list[str]:
        """Asked late, since some projects make their list of extensions while the command runs."""
        names = [self._msimd_name(ext) for ext in self.extensions or () if not isinstance(ext, Library)]
        return matching(self.msimd_project.settings.extensions, names, "extension module")

    def _msimd_out_of_reach(self, name: str) -> UserError:
        return error(
            f"{name} cannot be built per target: the project's build_ext does not use setuptools' compiler for it",
            "let it call self.build_extension(); if it runs CMake, use scikit-build-core and msimd_multiversion()",
            self.msimd_project.settings.extensions[0].location,
        )

    def _msimd_build(self, toolchains: tuple[Toolchain, ...]) -> Build:
        temporary = Path(self.build_temp)
        build = Build(self.msimd_project.settings, toolchains, temporary / "msimd", temporary / "msimd-runtime")
        note(*(text for text in build.notes if text not in self._msimd_noted))
        self._msimd_noted.update(build.notes)
        return build

    @functools.cached_property
    def _msimd_libraries(self) -> FanOut | None:
        """Builds `setup(libraries=...)` again for each target: the hot code may be there."""
        if not self.distribution.has_c_libraries():
            return None
        self.run_command("build_clib")
        command: Any = copy.copy(self.get_finalized_command("build_clib"))
        build = self._msimd_build(toolchains_of(command.compiler, self))
        command.build_temp = str(build.work)  # which holds no objects to take for up to date
        fan_out = FanOut(build, "static-libraries", command.compiler)
        with fan_out.intercepting():
            command.build_libraries(command.libraries)
        return fan_out

    def _msimd_copy_in_place(self) -> None:
        products = {self._msimd_folder.source_of(path): path for path in self._msimd_folder.products}
        execute(Plan(products=products, loaders=tuple(products)))
        self._msimd_in_place |= {str(file): str(placed) for placed, file in products.items()}

    @functools.cached_property
    def _msimd_folder(self) -> BuildFolder:
        return BuildFolder(self)
