"""Builds an editable wheel: the inner backend's, plus the kernel modules' binaries and a finder for them.

The binaries are installed with the wheel, so none lies in the checkout, to get into another wheel.
"""

import tempfile
from pathlib import Path

from msimd_build.backends.wrapper import editable_finder, log
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.backends.wrapper.meson import with_build_folder
from msimd_build.backends.wrapper.sources import shipped_kernels
from msimd_build.backends.wrapper.tags import final_tag, this_python
from msimd_build.backends.wrapper.wheel import build_kernels, nothing_to_build
from msimd_build.build import Build, Project, Purpose, find_toolchains
from msimd_build.errors import error
from msimd_build.project.build_system import MESON


def build(inner: Inner, folder: Path, metadata: str | None) -> str:
    settings = inner.settings
    if settings.extensions:
        log.note(f"in an editable install, {inner.name} builds its extension modules once, with its own flags")
    if inner.name == MESON:  # Both wheels share its usual folder for editable installs, so it compiles only once.
        inner, _ = with_build_folder(inner, Path("build", this_python()[1]))
    with tempfile.TemporaryDirectory(prefix="msimd-") as temporary:
        work = Path(temporary)
        wheel = UnpackedWheel(inner.build("editable", work / "inner", metadata), work / "root")
        kernels = _kernels(inner, work)
        if not kernels and not settings.extensions:
            raise nothing_to_build(inner)
        if not kernels:
            return wheel.pack(folder, wheel.tag)

        project, toolchains = Project(settings, kernels, (), wheel.tag.abi != "none"), find_toolchains()
        tag = final_tag(wheel.tag, project, toolchains)
        build = Build(settings, toolchains, work / "build", stable_abi=tag.abi == "abi3")
        log.note(*build.notes)
        binaries = wheel.root / f"_msimd_editable_{wheel.distribution}_binaries"
        build_kernels(project, build, Purpose.EDITABLE, binaries, wheel.root)
        modules = {
            name: (
                str(members[name].resolve()) if name in members else "",
                wheel.name_of(project.loader_path(build, Purpose.EDITABLE, binaries, name)),
            )
            for name, members in project.units.items()
        }
        _add_finder(wheel, modules)
        return wheel.pack(folder, tag)


def _kernels(inner: Inner, work: Path) -> dict[str, Path]:
    """An editable wheel does not list the project's modules, so this builds an ordinary one."""
    ordinary = UnpackedWheel(inner.build("wheel", work / "ordinary"), work / "ordinary-root")
    kernels = shipped_kernels(ordinary.root, inner.settings)
    for name, path in kernels.items():
        if path.is_relative_to(ordinary.root):
            raise error(
                f"an editable install cannot watch the kernel module {name}, which a build step makes or moves",
                f"keep it in the project as {ordinary.name_of(path)}, below any folder; or install without -e",
                inner.settings.location,
            )
    return kernels


def _add_finder(wheel: UnpackedWheel, modules: dict[str, tuple[str, str]]) -> None:
    """Python runs start-up files in the order of their names, and ours must put its finder before the backend's."""
    module = f"_msimd_editable_{wheel.distribution}"
    script = Path(editable_finder.__file__).read_text("utf-8")
    (wheel.root / f"{module}.py").write_bytes(f"{script}\n\nMODULES.update({modules!a})\n".encode())
    # Python 3.15 added .start files, which it runs after all .pth files.
    theirs = sorted(wheel.root.glob("*.start")) or sorted(wheel.root.glob("*.pth")) or [Path(f"{module}.pth")]
    line = f"{module}:install" if theirs[-1].suffix == ".start" else f"import {module}; {module}.install()"
    (wheel.root / f"{theirs[-1].stem}_msimd{theirs[-1].suffix}").write_bytes(f"{line}\n".encode())
