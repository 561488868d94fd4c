"""Builds a wheel: the inner backend's, plus the project's plan."""

import tempfile
from pathlib import Path

from msimd_build.backends.wrapper import log
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.extensions import BUILDERS, builder_for, extension_modules, multiply
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.backends.wrapper.sources import shipped_kernels
from msimd_build.backends.wrapper.tags import final_tag
from msimd_build.build import Build, Project, Purpose, execute
from msimd_build.build.leftovers import leftovers
from msimd_build.errors import UserError, error
from msimd_build.project import matching


def build(inner: Inner, folder: Path, metadata: str | None) -> str:
    settings = inner.settings
    with tempfile.TemporaryDirectory(prefix="msimd-") as temporary:
        work = Path(temporary)
        builder = builder_for(inner, work)
        wheel = UnpackedWheel(builder.build_wheel(metadata), work / "root")
        kernels = shipped_kernels(wheel.root, settings)
        for path in leftovers(wheel.files, kernels):
            log.left_out(wheel.name_of(path))
            path.unlink()
        modules = extension_modules(wheel)
        chosen = {name: modules[name] for name in matching(settings.extensions, modules, "extension module")}
        if not kernels and not chosen:
            raise nothing_to_build(inner)

        qualified = [f"{name}.__init__" if path.name.startswith("__init__.") else name for name, path in chosen.items()]
        project = Project(settings, kernels, qualified, has_other_binaries=bool(modules) or wheel.tag.abi != "none")
        toolchains = builder.toolchains()
        tag = final_tag(wheel.tag, project, toolchains)
        build = Build(settings, toolchains, work / "build", stable_abi=tag.abi == "abi3")
        log.note(*build.notes)
        multiply(builder, build, project, wheel, chosen)
        build_kernels(project, build, Purpose.WHEEL, wheel.root)
        wheel.add_entry_points(project.entry_points)
        return wheel.pack(folder, tag)


def build_kernels(project: Project, build: Build, purpose: Purpose, root: Path, top: Path | None = None) -> None:
    execute(project.plan(build, purpose, root, top))
    for name in project.kernels:
        log.built(name, build.targets)


def nothing_to_build(inner: Inner) -> UserError:
    remedy = f"add a module that imports from msimd_build.lang to the packages that {inner.name} puts in the wheel"
    if inner.settings.kernels == ():
        remedy = "remove `kernels = []`"
    elif inner.name in BUILDERS:
        remedy = f'add extensions = ["*"], to build the extension modules for each target; or {remedy}'
    return error("[tool.msimd] has nothing to build", remedy, inner.settings.location)
