"""The plan for a whole project: its files and their places, its build requirements, and its wheel's metadata.

A backend says what the project holds and what the build is for, and executes the answers. It has no rules of its own.
"""

import functools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib import metadata
from pathlib import Path

from msimd_build.build import bundling, sdist
from msimd_build.build.origins import Watch
from msimd_build.build.plan import Plan, Write
from msimd_build.build.planning import Build, plan_kernel_module
from msimd_build.build.toolchain import FREE_THREADED, OLDEST_PYTHON, extension_suffix
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.glue.pyinstaller_hook import hook_entry_point, hook_package, hook_source
from msimd_build.project import Settings
from msimd_build.project.bundles import bundles

OLDEST_TAG = "cp{}{}".format(*OLDEST_PYTHON)


class Purpose(StrEnum):
    """What the built files are for."""

    WHEEL = "wheel"
    FOLDER = "folder"  # laid out as in a wheel, but with no metadata to announce hooks for PyInstaller
    EDITABLE = "editable"  # installed in one place, while the source stays in another
    IN_PLACE = "in-place"  # beside the source


# Where the source stays in use, loaders look out for edits to it. It has types of its own, so there are no stubs.
_WATCH: dict[Purpose, Watch] = {Purpose.EDITABLE: "absolute", Purpose.IN_PLACE: "relative"}


@dataclass(frozen=True)
class Project:
    settings: Settings
    kernels: Mapping[str, Path]  # each kernel module's source, by its dotted name
    extensions: Sequence[str] = ()  # the others that may get a loader; one that is a package ends in `.__init__`
    has_other_binaries: bool = False  # besides kernel modules, so that its wheel may be tied to one Python

    @functools.cached_property
    def bundles(self) -> dict[str, dict[str, Path]]:
        """The modules that stay Python files, by the name of the extension that they share."""
        return bundles(self.kernels)

    @property
    def units(self) -> dict[str, dict[str, Path]]:
        """The same, and each other kernel module as an extension of its own. Each can be built alone."""
        staying = {name for members in self.bundles.values() for name in members}
        return {name: {name: path} for name, path in self.kernels.items() if name not in staying} | self.bundles

    def plan(self, build: Build, purpose: Purpose, root: Path, top: Path | None = None) -> Plan:
        """All that it adds to a wheel, or replaces there. `root` stands for the top of the wheel.

        An editable wheel may keep its binaries apart, in `root`, and then has its start-up files at `top`.
        """
        plans = (self.plan_unit(build, purpose, root, name, members, top) for name, members in self.units.items())
        return sum(plans, Plan())

    def plan_unit(
        self,
        build: Build,
        purpose: Purpose,
        root: Path,
        name: str,
        members: Mapping[str, Path],
        top: Path | None = None,
    ) -> Plan:
        loader, watch = _loader_path(build, purpose, root, name, members), _WATCH.get(purpose)
        if name in members:
            stub = not watch and not has_own_stub(members[name])
            plan = plan_kernel_module(build, KernelSource(name, members[name]), loader, stub=stub, watch=watch)
        else:
            plan = bundling.plan_bundle(build, name, members, loader, is_watched=bool(watch))
            if purpose is Purpose.IN_PLACE:
                plan += Plan(obsolete=tuple(path.with_name(_filename(build, each)) for each, path in members.items()))
            elif purpose is Purpose.EDITABLE:
                plan += bundling.plan_fallback(build, name, top or root)
            else:
                plan += bundling.plan_python_files(build, name, members, loader)
        return plan + self.plan_hook(build, purpose, root, name, plan.imports[name])

    def loader_path(self, build: Build, purpose: Purpose, root: Path, unit: str) -> Path:
        return _loader_path(build, purpose, root, unit, self.units[unit])

    def plan_hook(self, build: Build, purpose: Purpose, root: Path, module: str, imports: Sequence[str] = ()) -> Plan:
        """Tells PyInstaller of a module's loader, and of what that imports when it runs."""
        if purpose is not Purpose.WHEEL:
            return Plan()
        select_module = [self.settings.select.partition(":")[0]] if self.settings.select else []
        hook = Write(build.folder(module) / "hook.py", hook_source(module, [*imports, *select_module]))
        return Plan((hook,), {root / (self._hook_package or "") / f"hook-{module}.py": hook.output})

    @property
    def requirements(self) -> list[str]:
        """What building its wheel takes, besides msimd-build. Building its sdist takes nothing."""
        if not self.kernels or self.settings.objects:
            return []
        stated = (each.partition(";") for each in metadata.requires("msimd-build") or ())
        return [name.strip() for name, _, marker in stated if "kernels" in marker]

    @property
    def entry_points(self) -> dict[str, str]:
        """A line for each group. A project that has the group already must list our hooks' folder itself."""
        return {"pyinstaller40": f"hook-dirs = {hook_entry_point(self._hook_package)}"}

    def wheel_tag(self, python: str, abi: str) -> tuple[str, str]:
        """The wheel's Python and ABI tags, given those that its backend would choose."""
        if "abi3t" in abi:
            raise error(
                f"the wheel would be tagged {abi}, but loaders do not use free-threaded Python's stable ABI",
                "turn the limited API off on free-threaded Python (with setuptools, bdist_wheel's py_limited_api)",
            )
        if abi == "abi3":
            return (OLDEST_TAG if is_too_old(python) else python), abi
        has_stable_abi = sys.implementation.name == "cpython" and not FREE_THREADED
        return (OLDEST_TAG, "abi3") if has_stable_abi and not self.has_other_binaries else (python, abi)

    def sdist_files(self, toolchains: sdist.FindToolchains) -> list[str]:
        """All that its kernel modules are built from on any target, as paths from the current folder."""
        return sdist.sdist_files(self.kernels, self.settings, toolchains)

    @property
    def _hook_package(self) -> str | None:
        return hook_package([*self.kernels, *self.extensions])


def _loader_path(build: Build, purpose: Purpose, root: Path, unit: str, members: Mapping[str, Path]) -> Path:
    if purpose is not Purpose.IN_PLACE:
        return root.joinpath(*unit.split(".")[:-1], _filename(build, unit))
    name, path = next(iter(members.items()))
    levels = name.count(".") - unit.count(".")
    return (path if levels < len(path.parents) else path.absolute()).parents[levels] / _filename(build, unit)


def _filename(build: Build, module: str) -> str:
    return module.rpartition(".")[2] + extension_suffix(build.toolchains[0])


def has_own_stub(source: Path) -> bool:
    return source.with_suffix(".pyi").exists()


def is_too_old(python_tag: str) -> bool:
    """Whether pip would install a wheel with this tag on a Python in which the loader cannot start."""
    return python_tag in [f"cp3{minor}" for minor in range(OLDEST_PYTHON[1])]
