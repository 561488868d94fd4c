"""Builds an sdist: the inner backend's, with all that its kernel modules are built from and no old binaries."""

import gzip
import tarfile
import tempfile
from pathlib import Path

from msimd_build.backends.wrapper import log
from msimd_build.backends.wrapper.archive import timestamp
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.backends.wrapper.sources import likely_kernels, possible_names
from msimd_build.build import Project, find_toolchains
from msimd_build.build.delivery import replacing
from msimd_build.build.leftovers import leftovers
from msimd_build.errors import UserError
from msimd_build.project import Settings, module_name
from msimd_build.project.kernel_module import has_kernels, is_pure, is_test


def build(inner: Inner, folder: Path) -> str:
    with tempfile.TemporaryDirectory(prefix="msimd-") as work:
        made = inner.build("sdist", Path(work))
        with tarfile.open(made) as original:
            top = original.getnames()[0].partition("/")[0]
            members = {Path(member.name).relative_to(top): member for member in original}
            kernels = [path for path in likely_kernels(Path(), inner.settings) if path in members]
            for path in leftovers(members, set(map(module_name, kernels))):
                log.left_out(path.as_posix())
                del members[path]
            needed = sorted({file for path in kernels for file in _files_for_externs(path, inner.settings)})
            with (
                replacing(folder / made.name) as temporary,
                temporary.open("wb") as file,
                gzip.GzipFile("", "wb", fileobj=file, mtime=timestamp()) as compressed,
                tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
            ):
                for member in members.values():
                    archive.addfile(member, original.extractfile(member) if member.isfile() else None)
                for path in map(Path, needed):
                    if members.keys().isdisjoint([path, *filter(Path.is_symlink, path.parents)]):
                        _add(archive, path, f"{top}/{path.as_posix()}")
    return made.name


def _files_for_externs(path: Path, settings: Settings) -> list[str]:
    """A module's imports work only under its true name, so each that it may have is tried."""
    source = path.read_bytes()
    if b"extern" not in source or not has_kernels(source):
        return []
    names, mistakes = possible_names(Path(), path), {}
    for name in names:
        try:
            return Project(settings, {name: path}).sdist_files(find_toolchains)
        except UserError as mistake:
            mistakes[name] = mistake
    if pure := next((name for name in names if is_pure(name, path)), None):
        raise mistakes[pure]
    if "." in names[0] and not is_test(names[0]):
        raise mistakes[names[0]]
    return []  # An sdist also holds scripts that use kernels. They are never built, and need not compile as modules.


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    """With no trace of its owner or its date."""
    member = tarfile.TarInfo(name)
    member.size, member.mtime = path.stat().st_size, timestamp()
    with path.open("rb") as file:
        archive.addfile(member, file)
