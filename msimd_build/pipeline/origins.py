"""What a loader keeps of its module's source: to match a variant of `msimd native`, and to notice edits."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from msimd_build.compiler.interface import ModuleInterface
from msimd_build.glue.local_variants import digest
from msimd_build.glue.manifest import Origin
from msimd_build.pipeline.externs import contents_digest, relative_name, source_files

# How a loader that is not for a wheel finds the source: from its own place beside it, or where it is now.
Watch = Literal["relative", "absolute"]


def origin_of(interface: ModuleInterface, *, fp_contract: bool) -> Origin:
    return Origin(contents_digest(source_files(interface)), version("msimd-build"), fp_contract)


def watched_files(interface: ModuleInterface, watch: Watch) -> dict[str, str]:
    """The digest of each source, the module's own first."""
    files = [path.parent.resolve() / path.name for path in source_files(interface)]
    start = files[0].parent if watch == "relative" else Path()
    return {relative_name(path, start): digest(str(path)) or "" for path in files}


def shipped_externs(interface: ModuleInterface, loader: Path) -> dict[Path, Path]:
    """`msimd native` needs these in the wheel, beside the Python files. Those outside the package have no place."""
    folder, depth = interface.sources[0].absolute().parent, interface.name.count(".")
    names = {path: Path(relative_name(path, folder)) for path in source_files(interface) if path.suffix != ".py"}
    return {
        Path(os.path.normpath(loader.parent / name)): path
        for path, name in names.items()
        if not name.is_absolute() and name.parts.count("..") < max(depth, 1)
    }
