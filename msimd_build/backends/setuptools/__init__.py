"""The setuptools plugin. setuptools calls `attach` for every project that it builds, so this file imports little."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from setuptools import Distribution


def attach(distribution: "Distribution") -> None:
    """Runs before pyproject.toml is applied, which would discard any command class set now. So it waits for that."""
    pyproject = Path(distribution.src_root or "", "pyproject.toml")
    if not pyproject.is_file() or b"msimd" not in pyproject.read_bytes().lower():
        return
    parse = distribution.parse_config_files

    def parse_and_configure(*args: Any, **kwargs: Any) -> None:
        from msimd_build.backends.setuptools.distribution import configure

        parse(*args, **kwargs)
        del distribution.parse_config_files
        configure(distribution, pyproject)

    distribution.parse_config_files = parse_and_configure  # type: ignore[method-assign]
