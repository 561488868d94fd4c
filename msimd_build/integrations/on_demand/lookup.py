"""Finds a module's variant in the cache. Every import of an unbuilt module waits for this, so it loads little."""

import importlib.util
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import NamedTuple, Self

from msimd_build import hardware
from msimd_build.glue import local_variants as local

GENERATED = "generated"  # the folder in which a build finds the files of `Request.generated`

_PACKAGE = os.path.dirname(hardware.__file__)
_TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "ARCHFLAGS")
_CHOICE_VARIABLES = ("MSIMD_TARGET", "MSIMD_DISABLE", "MSIMD_BUILD_WIDTH")


class Request(NamedTuple):
    name: str
    path: str  # The module's file. With `generated`, only its place among those.
    content: str | None  # the file's digest
    generated: tuple[tuple[str, str], ...] = ()  # the names and texts of files that exist nowhere
    kernel: str = ""  # with `generated`, the one that they were made for

    @classmethod
    def of_file(cls, name: str, path: str) -> Self:
        return cls(name, os.path.abspath(path), local.digest(path))

    @property
    def folder(self) -> str:
        """An entry names its inputs from here, so that it serves any copy of a project."""
        return os.path.dirname(self.path)

    def key(self) -> str:
        """Covers all that is known before the source is read. An entry's record has the rest."""
        choice = [os.environ.get(name) for name in _CHOICE_VARIABLES]
        source = (self.name, os.path.basename(self.path), self.content, self.generated)
        return "module-" + local.key_of(source, _cpu(), choice, _llvm(), runtime_key())


served: dict[Request, tuple[str, str]] = {}  # all that `variant` has answered, for the census


def runtime_key() -> str:
    return "runtime-" + local.key_of(_our_sources(), [os.environ.get(name) for name in _TOOLCHAIN_VARIABLES])


def variant(request: Request) -> tuple[str, str]:
    """The target that suits this process, and a complete extension for it."""
    served[request] = _cached(request) or _built(request)
    return served[request]


def module(request: Request) -> ModuleType:
    """It is not entered in `sys.modules`."""
    target, file = variant(request)
    loader = ExtensionFileLoader(request.name, file)
    try:
        compiled = loader.create_module(ModuleSpec(request.name, loader, origin=file))
    except ImportError:
        if os.path.exists(file):
            raise
        return module(request)  # Another process has just cleared the cache.
    loader.exec_module(compiled)
    vars(compiled).update(__msimd_target__=target, __msimd_targets__=(target,))
    local.debug(request.name, f"using {target}, compiled on demand")
    return compiled


@contextmanager
def importing(name: str) -> Iterator[None]:
    """Makes an ImportError of the user's mistakes."""
    try:
        yield
    except Exception as problem:
        from msimd_build.errors import UserError

        if not isinstance(problem, UserError):
            raise
        raise ImportError(f"{name} cannot be compiled:\n{problem}", name=name) from None


def entries(key: str) -> Iterator[tuple[str, local.Record]]:
    """Those with this key that are whole, and were made by the compilers that are here now."""
    folder = local.cache_folder()
    try:
        names = [name for name in os.listdir(folder) if name.startswith(key)] if local.is_private(folder) else []
    except OSError:
        names = []
    for entry in (os.path.join(folder, name) for name in names):
        record = local.read_entry(entry)
        if record and all(program_stamp(program) == stamp for program, stamp in record["programs"].items()):
            yield entry, record


def program_stamp(program: str) -> str | None:
    """Of the file that the name would run. `shutil.which` takes a tenth of a cached import's time to load."""
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    paths = (os.path.join(folder, program + suffix) for folder in folders for suffix in ("", ".exe"))
    return next((_stamp(path) for path in paths if os.path.isfile(path)), None)


def warn(texts: list[str]) -> None:
    for text in texts:
        warnings.warn(text, RuntimeWarning, stacklevel=1)


def _cached(request: Request) -> tuple[str, str] | None:
    for entry, record in entries(request.key()):
        if not local.first_changed(request.folder, record["inputs"]):
            warn(record["warnings"])
            return local.use(entry, record)
    return None


def _built(request: Request) -> tuple[str, str]:
    from msimd_build.integrations.on_demand import building

    return building.build(request)


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size}@{status.st_mtime_ns}"


def _cpu() -> object:
    if answers := hardware.linux_answers():
        return answers
    from msimd_build.targets import host_target

    return host_target().name


@cache
def _llvm() -> str | None:
    spec = importlib.util.find_spec("llvmlite")
    return _stamp(spec.origin) if spec and spec.origin else None


@cache
def _our_sources() -> list[tuple[str, str]]:
    """They stand for our version too, and follow edits to a checkout of msimd-build."""

    def stamps(folder: str) -> Iterator[tuple[str, str]]:
        for each in os.scandir(folder):
            if each.name.endswith((".py", ".c", ".h")):
                yield each.name, _stamp(each.path)
            elif each.is_dir() and each.name not in ("__pycache__", "audit", "integrations"):
                yield from stamps(each.path)

    return sorted(stamps(_PACKAGE))
