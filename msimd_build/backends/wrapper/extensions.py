"""`extensions = [...]`: replaces modules in the inner backend's wheel by loaders and variants."""

import sys
from collections.abc import Mapping
from pathlib import Path

from msimd_build.backends.wrapper import log
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.builder import Builder
from msimd_build.backends.wrapper.cargo import CargoBuilder
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.backends.wrapper.meson import MesonBuilder
from msimd_build.build import Build, Project, Purpose, execute, variant_path
from msimd_build.build.leftovers import BINARY_SUFFIXES
from msimd_build.build.linked_modules import file_linking_to, note_on_linked, plan_ordinary
from msimd_build.build.multiversion import plan_extension
from msimd_build.errors import error
from msimd_build.project.build_system import MATURIN, MESON
from msimd_build.targets import floor

BUILDERS: dict[str, type[Builder]] = {MESON: MesonBuilder, MATURIN: CargoBuilder}


def builder_for(inner: Inner, work: Path) -> Builder:
    if not inner.settings.extensions:
        return Builder(inner, work)
    place = inner.settings.extensions[0].location
    if inner.name not in BUILDERS:
        remedy = "remove `extensions`, or build them with setuptools, scikit-build-core, meson-python or maturin"
        raise error(f"the extension modules of {inner.name} cannot be built per target", remedy, place)
    if sys.platform == "win32":
        if raised := [target for target in inner.settings.baseline if target != floor(target.arch)]:
            cause = f"on Windows, the modules of {inner.name} get no loader to check for an {raised[0]} CPU"
            raise error(cause, "remove `baseline`, or `extensions`", place)
        # A project has one table for all its platforms, so its build goes on.
        log.note(f"on Windows, {inner.name} builds its extension modules once, as it does without msimd-build")
        return Builder(inner, work)
    return BUILDERS[inner.name](inner, work)


def extension_modules(wheel: UnpackedWheel) -> dict[str, Path]:
    """By dotted name. A shared library, which has no function for Python to start it by, is not one."""
    modules = {}
    for path in wheel.files:
        parts = [*path.parent.relative_to(wheel.root).parts, path.name.partition(".")[0]]
        is_importable = path.suffix in BINARY_SUFFIXES and all(map(str.isidentifier, parts))
        if is_importable and any(prefix in path.read_bytes() for prefix in (b"PyInit", b"PyModExport")):
            modules[".".join(parts).removesuffix(".__init__")] = path
    return modules


def multiply(
    builder: Builder, build: Build, project: Project, wheel: UnpackedWheel, modules: Mapping[str, Path]
) -> None:
    users = {name: file_linking_to(path, wheel.files) for name, path in modules.items()}
    for name, linked in builder.variants(build, wheel, modules).items():
        loader = modules[name]
        if user := users[name]:
            log.note(note_on_linked(build, name, user.name.partition(".")[0], f"leave {name} out of `extensions`"))
            execute(plan_ordinary(build, name, linked, loader))
            continue
        plan, notes = plan_extension(build, name, linked, loader, editable_sources=None)
        execute(plan + project.plan_hook(build, Purpose.WHEEL, wheel.root, name))
        log.note(*notes)
        log.built(name, (target for target in linked if variant_path(loader, target) in plan.products))
