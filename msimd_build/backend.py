"""The PEP 517 backend that wraps another: `build-backend = "msimd_build.backend"`.

The backend that `[tool.msimd]` names builds as it always does. We then add to the wheel or sdist that it has made.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from msimd_build.backends.wrapper import editable, sdist, wheel
from msimd_build.backends.wrapper.inner import ConfigSettings, Inner
from msimd_build.backends.wrapper.sources import requirements
from msimd_build.errors import UserError

_METADATA_HOOKS = ("prepare_metadata_for_build_wheel", "prepare_metadata_for_build_editable")


@contextlib.contextmanager
def _inner(config_settings: ConfigSettings) -> Iterator[Inner]:
    try:
        yield Inner.of_project(config_settings)
    except UserError as mistake:
        raise SystemExit(str(mistake)) from None


def get_requires_for_build_sdist(config_settings: ConfigSettings = None) -> list[str]:
    with _inner(config_settings) as inner:
        return inner.requirements("sdist")


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    with _inner(config_settings) as inner:
        return [*inner.requirements("wheel"), *requirements(inner.settings)]


def get_requires_for_build_editable(config_settings: ConfigSettings = None) -> list[str]:
    """An editable install builds an ordinary wheel too, to learn which modules ship."""
    with _inner(config_settings) as inner:
        needed = [*inner.requirements("wheel"), *inner.requirements("editable"), *requirements(inner.settings)]
        return list(dict.fromkeys(needed))


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    with _inner(config_settings) as inner:
        return sdist.build(inner, Path(sdist_directory))


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with _inner(config_settings) as inner:
        return wheel.build(inner, Path(wheel_directory), metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with _inner(config_settings) as inner:
        return editable.build(inner, Path(wheel_directory), metadata_directory)


def __getattr__(name: str) -> Callable[..., str]:
    """The metadata hooks are the inner backend's own. Where it has none, a frontend must see none."""
    if name not in _METADATA_HOOKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with _inner(None) as inner:
        hook: Callable[..., str] = getattr(inner.hooks, name)
        return hook
