"""What a module was built from, in the forms that tell later whether the source has changed, or that ship it."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Literal

from msimd_build.build.externs import contents_digest, relative_name
from msimd_build.build.headers import Headers, named_headers
from msimd_build.build.identity import builder
from msimd_build.compiler.interface import ModuleInterface
from msimd_build.glue.manifest import Origin
from msimd_build.project import nearest_pyproject
from msimd_build.runtime.cache import digest, stamp

# How a loader that is not for a wheel finds the source: from its own place beside it, or where it is now.
Watch = Literal["relative", "absolute"]


def source_files(interface: ModuleInterface, headers: Headers) -> list[Path]:
    """All that a module is built from but the system's headers, each once. The module's own file is first."""
    files: dict[Path, Path] = {}
    for path in (*_named_files(interface), *sorted(headers.own)):
        files.setdefault(path.resolve(), path)
    return list(files.values())


def origin_of(interface: ModuleInterface, headers: Headers, *, fp_contract: bool) -> Origin:
    """The system's headers are left out, since `msimd native` runs on another machine."""
    sources = contents_digest(source_files(interface, headers))
    if headers.definitions:
        sources = hashlib.sha256(ascii((sources, sorted(headers.definitions))).encode()).hexdigest()
    return Origin(sources, builder(), fp_contract)


def watched_files(interface: ModuleInterface, headers: Headers, watch: Watch) -> dict[str, str | None]:
    """What an editable install's loader checks, the module's own file first.

    Installed headers are left out: pip removes its build environment, and the install must work without a compiler.
    """
    module = interface.sources[0]
    files = [path.parent.resolve() / path.name for path in _named_files(interface)]
    found = [path for path in sorted(headers.own | headers.own_places()) if not is_installed(path, module)]
    project = (nearest_pyproject(module) or module).parent.resolve()
    found += (path for path in sorted(headers.libraries) if path.is_relative_to(project))

    def name(path: Path) -> str:
        moves_with_loader = watch == "relative" and (path in files or path.is_relative_to(project))
        return relative_name(path, files[0].parent if moves_with_loader else Path())

    return {name(path): digest(str(path)) for path in (*files, *found)}


def cache_inputs(interface: ModuleInterface, headers: Headers, folder: str) -> tuple[dict[str, str | None], list[str]]:
    """What a cached import checks of the externs, by its name from `folder`.

    Also the values that `folder` and then the working directory must have, as far as they matter. If neither does,
    the result serves any copy of the project.
    """
    named = {path.resolve() for path in _named_files(interface)}
    is_movable = not headers.folders.own and all(path.resolve() in named for path in headers.own)
    place = [folder, str(Path.cwd())] if headers.depends_on_cwd else [] if is_movable else [folder]
    start = Path() if place else Path(folder).resolve()
    inputs = {relative_name(path, start): digest(str(path)) for path in headers.own | headers.own_places()}
    inputs |= {relative_name(body.path, Path(folder)): digest(str(body.path)) for body in interface.externs}
    # These are many, so they are not read. A folder's stamp changes when it gains a file.
    folders = {path if path in headers.folders.system else path.parent for path in headers.system_places()}
    return inputs | {str(path): stamp(str(path)) for path in headers.system | folders | headers.libraries}, place


def build_dependencies(interface: ModuleInterface, headers: Headers) -> tuple[Path, ...]:
    """For Make and Ninja, which cannot wait for a file to appear, but do see its folder change."""
    folders = {path.parent for path in headers.own_places() if headers.folders.own and path.parent.is_dir()}
    libraries = set(filter(Path.is_file, headers.libraries))
    return (*source_files(interface, headers), *sorted(headers.own | headers.system | folders | libraries))


def shipped_externs(interface: ModuleInterface, headers: Headers, loader: Path) -> dict[Path, Path]:
    """`msimd native` needs these in the wheel, beside the Python files. Those outside the package have no place."""
    folder, depth = interface.sources[0].absolute().parent, interface.name.count(".")
    names = {path: Path(relative_name(path, folder)) for path in _named_files(interface) if path.suffix != ".py"}
    names = {path: Path(relative_name(path, folder.resolve())) for path in headers.own} | names
    return {
        Path(os.path.normpath(loader.parent / name)): path
        for path, name in names.items()
        if not name.is_absolute() and name.parts.count("..") < max(depth, 1)
    }


def is_installed(path: Path, module: Path) -> bool:
    """Whether it belongs to a Python environment, which may lie inside the project, and the module does not."""

    def is_in_environment(file: Path) -> bool:
        return "site-packages" in file.parts or file.resolve().is_relative_to(Path(sys.prefix).resolve())

    return is_in_environment(path) and not is_in_environment(module)


def _named_files(interface: ModuleInterface) -> tuple[Path, ...]:
    """The sources that can be found without a compiler, whatever the target."""
    return (*interface.sources, *named_headers(body.path for body in interface.externs))
