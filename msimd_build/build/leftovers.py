"""Recognises the binaries of earlier builds, such as an editable install's, which no wheel or sdist may hold."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msimd_build.errors import UserError, error
from msimd_build.glue.c_text import entry_symbols
from msimd_build.glue.manifest import read_manifests
from msimd_build.glue.variant_names import loader_of
from msimd_build.project import module_name

BINARY_SUFFIXES = (".so", ".pyd")
_NEW_LISTING = b"# Binaries from msimd-build, which belong in no wheel or sdist.\n/.gitignore\n"


def leftovers(files: Iterable[Path], modules: Collection[str] = ()) -> list[Path]:
    """The loaders and variants among the files, and any other binary of these modules. Vendored ones do not count."""
    return [path for path in files if path.suffix in BINARY_SUFFIXES and path.is_file() and _is_leftover(path, modules)]


def ignore_folder(folder: Path) -> None:
    """For a folder that holds only what we build. Git then passes over it, and so do backends that follow git."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def ignore_files(files: Iterable[Path]) -> None:
    """Lists each in the .gitignore beside it. A new .gitignore lists itself too, so that git reports no change."""
    for path in files:
        listing = path.with_name(".gitignore")
        pattern = b"/" + os.fsencode(re.sub(r"[\\*?\[]", r"\\\g<0>", path.name))
        try:
            text = listing.read_bytes() if listing.exists() else _NEW_LISTING
            if pattern not in text.splitlines():
                listing.write_bytes(text + (b"" if text.endswith(b"\n") else b"\n") + pattern + b"\n")
        except OSError as problem:
            raise error(f"cannot list {path.name} in {listing}: {problem.strerror}", f"delete {path}") from None


def _is_leftover(path: Path, modules: Collection[str]) -> bool:
    stem = path.name.partition(".")[0]
    if not stem.isidentifier():
        return False
    place = module_name(path.with_name(f"{stem}.py"))
    if place in modules:
        return True
    place, loader = place.removesuffix(".__init__"), loader_of(path.name)
    if loader is None:
        built_as = _loads(path)
        return built_as is not None and not place.endswith(f".{built_as}")
    # A library may be named like a variant, and a variant may have outlived its loader.
    built_as = _loads(path.with_name(loader))
    return bool(entry_symbols(place, path.read_bytes())) and not (built_as and place.endswith(f".{built_as}"))


def _loads(path: Path) -> str | None:
    """The module that a loader was built for. Below another package, as in `pkg._vendor.other.k`, it is vendored."""
    try:
        return next((manifest.module for manifest in read_manifests(path.read_bytes())), None)
    except FileNotFoundError:
        return None
    except UserError:
        return ""  # a loader that we cannot read
