"""Which msimd-build this is. Its version would not say, since it is often installed from a commit between releases."""

import functools
from importlib.metadata import version
from pathlib import Path

from msimd_build.build.externs import contents_digest

_PACKAGE = Path(__file__).parents[1]


@functools.cache
def builder() -> str:
    """The same on every system that has installed the same source."""
    files = (path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".c", ".h"))
    return f"{version('msimd-build')}+{contents_digest(files)[:16]}"
