"""What we add to the project's `build_ext`, whichever class that is."""

import copy
import functools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setuptools import Extension
from setuptools.extension import Library

from msimd_build.errors import Location, UserError, error
from msimd_build.integrations.setuptools.fan_out import FanOut
from msimd_build.integrations.setuptools.kernels import build_kernels, sdist_files
from msimd_build.integrations.setuptools.reporting import note, without_traceback
from msimd_build.integrations.setuptools.toolchains import default_toolchains, toolchains_of
from msimd_build.pipeline import Build, Plan, Toolchain, execute, plan_hook
from msimd_build.project import Settings, matching

if TYPE_CHECKING:
    from setuptools.command.build_ext import build_ext as _Base
else:
    _Base = object

_RECORD = "msimd-products-v1.txt"


class MultiTargetBuild(_Base):
    """A mixin. Its own attributes have a prefix, since it shares the object with the project's class."""

    msimd_settings: Settings
    msimd_kernels: Mapping[str, Path]
    msimd_hooks: Path  # the folder, within the wheel, of the hooks for PyInstaller

    def initialize_options(self) -> None:
        super().initialize_options()
        self._msimd_products: list[Path] = []
        self._msimd_noted: set[str] = set()
        self._msimd_started: set[str] = set()

    @without_traceback()
    def run(self) -> None:
        self._msimd_forget_last_build()
        self._msimd_is_in_place = bool(self.inplace)  # The base class hides it while it builds.
        compiler_kind: Any = self.compiler  # a name, until the base class replaces it with the compiler
        if self.msimd_kernels:  # first, since the project's own steps may import them
            build = self._msimd_build(default_toolchains(compiler_kind, self.include_dirs, self.plat_name))
            plan = build_kernels(build, self.msimd_kernels, Path(self.build_lib), in_place=self._msimd_is_in_place)
            self._msimd_record(list(plan.products))
            for name, imports in plan.imports.items():
                self._msimd_add_hook(build, name, imports)
        if self.msimd_settings.extensions:
            self.parallel = None  # The targets run in parallel instead.
        super().run()
        if missed := [name for name in self._msimd_chosen() if name not in self._msimd_started]:
            raise self._msimd_out_of_reach(missed[0])
        if self.inplace:
            self._msimd_copy_in_place()

    def build_extension(self, ext: Extension) -> None:
        name = self._msimd_name(ext)
        if name in self.msimd_kernels:
            raise error(
                f"{name} is a kernel module, and also an extension of the project's, which would hide it",
                "leave it out of ext_modules: msimd-build compiles it by itself",
                Location(str(self.msimd_kernels[name]), 1, 1),
            )
        if name not in self._msimd_chosen():
            return super().build_extension(ext)
        self._msimd_started.add(name)
        try:
            build = self._msimd_build(toolchains_of(self.compiler, self.include_dirs))
        except UserError as mistake:
            if not ext.optional:
                raise
            return self.warn(f'building extension "{ext.name}" failed: {mistake}')
        output = Path(self.get_ext_fullpath(ext.name))
        output.unlink(missing_ok=True)  # setuptools would take it for up to date, whatever the flags were
        fan_out = FanOut(build, name, self.compiler, ext, output, self._msimd_libraries)
        with fan_out.intercepting():
            super().build_extension(ext)
        if not fan_out.delivered:
            raise self._msimd_out_of_reach(name)
        self._msimd_record(fan_out.delivered)
        self._msimd_add_hook(build, name)

    @without_traceback()
    def get_source_files(self) -> list[str]:
        own = super().get_source_files() if self.extensions else []
        return [*own, *sdist_files(self.msimd_kernels)]

    def get_outputs(self) -> list[str]:
        own = super().get_outputs() if self.extensions else []
        return sorted({*own, *map(str, self._msimd_products)})

    def get_output_mapping(self) -> dict[str, str]:
        own: dict[str, str] = getattr(super(), "get_output_mapping", dict)()
        return own | {str(built): str(placed) for placed, built in self._msimd_in_place().items() if self.inplace}

    def _msimd_name(self, ext: Extension) -> str:
        return str(self.get_ext_fullname(ext.name)).replace("/", ".").removesuffix(".__init__")

    def _msimd_chosen(self) -> list[str]:
        """Asked late, since some projects make their list of extensions while the command runs."""
        names = [self._msimd_name(ext) for ext in self.extensions or () if not isinstance(ext, Library)]
        return matching(self.msimd_settings.extensions, names, "extension module")

    def _msimd_out_of_reach(self, name: str) -> UserError:
        return error(
            f"{name} cannot be built per target: the project's build_ext does not use setuptools' compiler for it",
            "let it call self.build_extension(); if it runs CMake, use scikit-build-core and msimd_multiversion()",
            self.msimd_settings.extensions[0].location,
        )

    def _msimd_build(self, toolchains: tuple[Toolchain, ...]) -> Build:
        temporary = Path(self.build_temp)
        build = Build(self.msimd_settings, toolchains, temporary / "msimd", temporary / "msimd-runtime")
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
        build = self._msimd_build(toolchains_of(command.compiler, self.include_dirs))
        command.build_temp = str(build.work)  # which holds no objects to take for up to date
        fan_out = FanOut(build, "static-libraries", command.compiler)
        with fan_out.intercepting():
            command.build_libraries(command.libraries)
        return fan_out

    def _msimd_add_hook(self, build: Build, name: str, imports: Sequence[str] = ()) -> None:
        if not self._msimd_is_in_place:
            plan = plan_hook(build, name, self.build_lib / self.msimd_hooks, imports)
            execute(plan)
            self._msimd_record(list(plan.products))

    def _msimd_record(self, products: list[Path]) -> None:
        self._msimd_products += products
        Path(self.build_temp, _RECORD).write_text("".join(f"{path}\n" for path in self._msimd_products), "utf-8")

    def _msimd_forget_last_build(self) -> None:
        """The wheel takes all that is in the build folder, such as the loader of a module that is now plain Python."""
        shutil.rmtree(Path(self.build_temp, "msimd"), ignore_errors=True)
        record = Path(self.build_temp, _RECORD)
        for path in map(Path, record.read_text("utf-8").splitlines() if record.exists() else ()):
            is_own_stub = (
                path.suffix == ".pyi" and path.is_relative_to(self.build_lib) and self._msimd_source(path).exists()
            )
            if path.is_relative_to(self.build_lib) and not is_own_stub:
                path.unlink(missing_ok=True)

    def _msimd_source(self, built: Path) -> Path:
        package = ".".join(built.parent.relative_to(self.build_lib).parts)
        build_py: Any = self.get_finalized_command("build_py")
        return Path(build_py.get_package_dir(package), built.name)

    def _msimd_in_place(self) -> dict[Path, Path]:
        """No stubs: beside the source, which has types of its own, they would only go stale."""
        built = (path for path in self._msimd_products if path.suffix != ".pyi" and path.is_relative_to(self.build_lib))
        return {self._msimd_source(path): path for path in built}

    def _msimd_copy_in_place(self) -> None:
        products = self._msimd_in_place()
        execute(Plan(products=products, loaders=tuple(products)))
