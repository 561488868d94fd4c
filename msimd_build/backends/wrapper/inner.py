"""The backend that `[tool.msimd]` names: finds it, and calls its hooks."""

import contextlib
import functools
import importlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from msimd_build.errors import Location, UserError, error, nearest
from msimd_build.project import Settings, read_settings
from msimd_build.project.build_system import MATURIN, WRAPPED, WRAPPER, distribution_of, finds_us_itself
from msimd_build.project.toml_file import TomlFile

ConfigSettings = Mapping[str, Any] | None
Kind = Literal["sdist", "wheel", "editable"]

_PYPROJECT = Path("pyproject.toml")  # A frontend calls every hook in the project's folder.


@dataclass(frozen=True)
class Inner:
    name: str
    hooks: Any  # the module or object that has them
    settings: Settings
    config_settings: ConfigSettings

    @classmethod
    def of_project(cls, config_settings: ConfigSettings) -> Self:
        settings, file = read_settings(_PYPROJECT), TomlFile(_PYPROJECT)
        if settings is None or settings.backend is None:
            raise error(
                f"{WRAPPER} wraps another build backend, and `backend` under [tool.msimd] does not say which",
                f'add the line: backend = "{_required(file) or WRAPPED["hatchling"]}"',
                settings.location if settings else file.locate("build-system", "build-backend"),
            )
        if settings.backend == MATURIN:
            os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"  # It would advise removing the wrapper.
        return cls(settings.backend, _load(settings.backend, file), settings, config_settings)

    def requirements(self, kind: Kind) -> list[str]:
        hook = getattr(self.hooks, f"get_requires_for_build_{kind}", None)
        return list(hook(self.config_settings)) if hook else []

    def build(self, kind: Kind, folder: Path, metadata: str | None = None) -> Path:
        """Returns the file, which is in `folder`."""
        hook = getattr(self.hooks, f"build_{kind}", None)
        if hook is None:
            raise error(f"{self.name} cannot make editable installs", "install the project without -e")
        folder.mkdir(parents=True, exist_ok=True)
        name: str = hook(str(folder), self.config_settings, *([metadata] if metadata else []))
        return folder / name

    def configured(self, more: Mapping[str, str]) -> Self:
        return replace(self, config_settings={**(self.config_settings or {}), **more})


@contextlib.contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """For the programs that a hook starts."""
    saved = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(saved)


def _load(name: str, file: TomlFile) -> object:
    place = file.locate("msimd", "backend", name)
    if finds_us_itself(name):
        remedy = f'remove `backend`, and under [build-system] write: build-backend = "{name}"'
        raise error(f"{name} needs no wrapper, since it finds msimd-build by itself", remedy, place)
    if name == WRAPPER:
        raise _not_a_backend(name, "is the wrapper itself", file, place)
    module, _, attributes = name.partition(":")
    try:
        loaded: object = importlib.import_module(module)
    except ModuleNotFoundError as problem:
        if not f"{module}.".startswith(f"{problem.name}."):
            raise  # The backend is there, and lacks a dependency of its own.
        raise _not_a_backend(name, "cannot be imported", file, place) from None
    hooks = functools.reduce(lambda owner, part: getattr(owner, part, None), re.findall(r"\w+", attributes), loaded)
    if not hasattr(hooks, "build_wheel"):
        raise _not_a_backend(name, "has no build_wheel hook", file, place)
    return hooks


def _not_a_backend(name: str, fault: str, file: TomlFile, place: Location) -> UserError:
    distribution = next((each for each, backend in WRAPPED.items() if backend == name), None)
    guess = _required(file) or WRAPPED.get(distribution_of(name)) or nearest(name.lower(), WRAPPED.values())
    if distribution and guess == name:
        remedy = f'list "{distribution}" in `requires` under [build-system]; without build isolation, install it'
    elif guess:
        remedy = f"did you mean {guess!r}?"
    else:
        remedy = "write what `build-backend` would say without msimd-build, and list that package in `requires`"
    return error(f"the backend {name!r} {fault}", remedy, place)


def _required(file: TomlFile) -> str | None:
    """The known backend that `requires` installs."""
    names = (distribution_of(each) for each in file.content.get("build-system", {}).get("requires", ()))
    return next((WRAPPED[name] for name in names if name in WRAPPED), None)
