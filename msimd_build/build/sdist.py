"""The files that an sdist needs, to build a kernel module on any platform."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msimd_build import compiler
from msimd_build.build.externs import relative_name
from msimd_build.build.headers import Headers, headers_of, named_headers
from msimd_build.build.origins import is_installed
from msimd_build.build.planning import targets_for
from msimd_build.build.preprocessor import search_path
from msimd_build.build.toolchain import Toolchain
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import UserError, error
from msimd_build.project import Settings
from msimd_build.targets import floor, host_arch

FindToolchains = Callable[[], Sequence[Toolchain]]


def sdist_files(kernels: Mapping[str, Path], settings: Settings, toolchains: FindToolchains) -> list[str]:
    """As paths from the current folder, which is the project's."""
    sources = (KernelSource(name, path) for name, path in kernels.items())
    files = (file for source in sources for file in _inputs(source, settings, Path.cwd(), toolchains))
    return sorted({relative_name(file, Path.cwd()) for file in files})


def _inputs(source: KernelSource, settings: Settings, project: Path, toolchains: FindToolchains) -> list[Path]:
    """Headers that are not the project's are for whoever builds it to install. Only externs call for a compiler."""

    def is_inside(path: Path) -> bool:
        return Path(os.path.normpath(path.absolute())).is_relative_to(project)

    def projects_own(paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if is_inside(path) and not is_installed(path, source.path)]

    interface = compiler.describe(source, [floor(host_arch())])
    for body in interface.externs:
        if outside := [path for path in named_headers([body.path]) if not is_inside(path)]:
            cause = f"{outside[0]} is outside the project, so its sdist could not be built"
            raise error(cause, "move it into the project, or put a symbolic link to it there", body.location)
    headers = _headers(source, settings, toolchains) if interface.externs else Headers()
    files = [body.path for body in interface.externs]
    named = named_headers([*files, *projects_own(headers.own)], projects_own(headers.folders.own))
    return [
        *interface.sources,
        *named_headers(files),
        *projects_own([*named, *filter(Path.is_file, headers.own_places())]),
    ]


def _headers(source: KernelSource, settings: Settings, find: FindToolchains) -> Headers:
    """As much as can be learnt here. An sdist may be made where the compiler, or a library's header, is missing."""
    headers = Headers()
    with contextlib.suppress(UserError):
        toolchains = find()
        headers = Headers(folders=search_path(toolchains[0], toolchains[0].cc, cxx=False))
        targets = [target for each in toolchains for target in targets_for(settings, each.arch, each.system)]
        headers = headers_of(compiler.describe(source, targets), toolchains, fp_contract=settings.fp_contract)
    return headers
