"""The script in the loader of an editable install: it keeps an import or a reload from giving old code."""

import importlib
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from msimd_build.runtime.cache import debug, first_changed, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

_HOW_TO_BUILD = "(in its project: `pip install -e .`, or `uv sync --reinstall-package` and the project's name)"


def edited_variant(
    module: str, watched: dict[str, str | None], extern_flags: tuple[tuple[str, ...], ...], loader: str
) -> tuple[str, str, bool] | None:
    """Compiles a kernel module on demand, if it has changed. `watched` has its own file first."""
    finder = _installed(ReloadFinder(module, loader, [], can_reload=True))
    folder = os.path.dirname(finder.msimd_loader)
    # After another build, the variants on disk no longer belong to the loader that this process has.
    changed = first_changed(folder, watched) or first_changed(folder, finder.stamps)
    if not changed:
        return None
    source = os.path.normpath(os.path.join(folder, next(iter(watched))))
    _require_kernel_module(module, source)
    debug(module, f"{changed} has changed since it was built")
    try:
        compile_edit = importlib.import_module("msimd_build.integrations.on_demand").variant_for_loader_v2
    except (ModuleNotFoundError, AttributeError):  # msimd-build is missing, or older than this loader
        raise ImportError(
            f"{module} is out of date, since {changed} has changed: build it again {_HOW_TO_BUILD} and restart Python, "
            "or install msimd-build[kernels] 0.2 or later here to have edits compiled at import",
            name=module,
        ) from None
    target, file = compile_edit(module, source, extern_flags)
    return target, file, True


def guard_extension(module: str, files: list[str], loader: str) -> None:
    """No process can load a C extension twice, so after one of its files has changed, trying to is an error."""
    _installed(ReloadFinder(module, loader, files, can_reload=False))


class ReloadFinder:
    """`importlib.reload` runs no code of an extension. Only a finder on `sys.meta_path` is told of it."""

    def __init__(self, module: str, loader: str, files: list[str], *, can_reload: bool) -> None:
        self.msimd_loader = os.path.realpath(loader)  # Each loader has its own copy of this class, so this marks them.
        paths = (os.path.join(os.path.dirname(loader), name) for name in files)
        self.stamps = {path: stamp(path) for path in (self.msimd_loader, *paths)}
        self._module, self._can_reload = module, can_reload

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> ModuleSpec | None:
        if name != self._module:
            return None
        others = (each for each in sys.meta_path if hasattr(each, "find_spec") and not hasattr(each, "msimd_loader"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if not spec or not spec.origin or os.path.realpath(spec.origin) != self.msimd_loader:
            return None
        if self._can_reload:
            spec.loader = spec.loader if target is None else Reloader(name, spec.origin)
        elif changed := first_changed("", self.stamps):
            raise ImportError(
                f"{changed} has changed, but Python cannot load the C extension {name} a second time: "
                f"build it again if you have not {_HOW_TO_BUILD}, and restart Python",
                name=name,
            )
        return spec


class Reloader(ExtensionFileLoader):
    def exec_module(self, module: "ModuleType") -> None:
        """Imports the module afresh, and copies its names. As with Python source, names that are gone stay bound."""
        fresh = self.create_module(ModuleSpec(self.name, self, origin=self.path))
        super().exec_module(fresh)
        from_import_system = ("__loader__", "__package__", "__spec__")
        vars(module).update({name: value for name, value in vars(fresh).items() if name not in from_import_system})
        module.__class__ = type(fresh)  # which knows the names that may not be assigned to


def _installed(finder: ReloadFinder) -> ReloadFinder:
    """The one from the module's first import."""
    for each in sys.meta_path:
        if getattr(each, "msimd_loader", None) == finder.msimd_loader:
            return each  # type: ignore[return-value]
    sys.meta_path.insert(0, finder)
    return finder


def _require_kernel_module(module: str, source: str) -> None:
    delete = f"delete the binaries named {module.rpartition('.')[2]}.* that were built from it"
    if not os.path.exists(source):
        raise ImportError(f"{module} was built from {source}, which is gone: {delete}", name=module)
    with open(source, "rb") as file:
        if b"msimd_build" not in file.read():
            raise ImportError(
                f"{source} is no longer a kernel module, but its old build hides it: {delete}", name=module
            )
