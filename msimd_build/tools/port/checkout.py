"""Makes sure that the text which the port replaces can be had back."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from msimd_build.errors import error
from msimd_build.tools.adoption import Change


def refuse_uncommitted(root: Path, paths: Iterable[Path]) -> None:
    listed = _git(root, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", ".")
    top = _git(root, "rev-parse", "--show-toplevel").rstrip("\n")
    changed = {Path(top, entry[3:]).resolve() for entry in listed.split("\0") if entry}
    if dirty := sorted(str(path.relative_to(root)) for path in paths if path.resolve() in changed):
        raise error(
            f"there are uncommitted changes in {', '.join(dirty)}, which the port may edit",
            "commit or stash them, or see the edits with --diff",
        )


def keep_originals(root: Path, changes: Sequence[Change]) -> Path | None:
    """Copies the files that git does not have, and returns their folder."""
    tracked = {root / name for name in _git(root, "ls-files", "-z").split("\0")}
    unsaved = [each for each in changes if each.old and each.path not in tracked]
    folder = Path(tempfile.mkdtemp(prefix="msimd-originals-")) if unsaved else None
    for change in unsaved:
        assert folder
        copy = folder / change.path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(change.old)
    return folder


def _git(root: Path, *arguments: str) -> str:
    """Nothing, outside a repository."""
    if not shutil.which("git"):
        return ""
    ran = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=root, capture_output=True, check=False)
    return "" if ran.returncode else ran.stdout.decode("utf-8", "surrogateescape")
