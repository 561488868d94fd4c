"""Keeps the binaries of earlier builds out of scikit-build-core's wheels and sdists, which follow .gitignore files.

Its `scikit-build-core.config.override` entry point is no way to do this: in an environment that has a group with
hyphens in its name, `pkg_resources` raises for every program that asks it for entry points.
"""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from msimd_build.backends.cmake import scikit_build
from msimd_build.build.leftovers import ignore_files, leftovers
from msimd_build.errors import error


def exclude_leftovers(pyproject: Path, modules: Collection[str], replaced: Collection[Path]) -> None:
    """Before a wheel is packed. The files that the build replaces do no harm."""
    files = (path for folder in scikit_build.packages(pyproject).values() for path in folder.rglob("*"))
    stale = sorted(set(leftovers(files, modules)) - set(replaced))
    if forced := [path for path in stale if _is_packed_though_ignored(pyproject, path)]:
        raise error(
            f"{forced[0]} is from an earlier build, and the `sdist` settings of scikit-build-core put it in the wheel",
            f"delete {', '.join(path.name for path in forced)}",
        )
    ignore_files(stale)


def _is_packed_though_ignored(pyproject: Path, path: Path) -> bool:
    from pathspec import GitIgnoreSpec  # which scikit-build-core brings, and uses for these lists

    def matches(patterns: Iterable[str]) -> bool:
        return GitIgnoreSpec.from_lines(patterns).match_file(os.path.relpath(path, pyproject.parent))

    sdist = scikit_build.table(pyproject).get("sdist", {})
    is_manual = sdist.get("inclusion-mode") == "manual"
    return matches(sdist.get("include", [])) or (is_manual and not matches(sdist.get("exclude", [])))
