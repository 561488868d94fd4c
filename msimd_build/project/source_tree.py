"""Finds the files of a module's neighbours, with no import. Cached imports come through here, so it imports little."""

import os


class SourceTree:
    """The top-level package that holds a module, or the folder of a module that is in none.

    A package's own file goes by the name `package.__init__`.
    """

    def __init__(self, name: str, path: str | os.PathLike[str]) -> None:
        *packages, _ = name.split(".")
        self.package = packages[0] if packages else None
        self.folder = os.path.abspath(path)
        for _ in range(max(len(packages), 1)):
            self.folder = os.path.dirname(self.folder)

    def find(self, module: str) -> tuple[str, str] | None:
        """The name and the file of what `import module` would run."""
        stem = self._stem(module)
        if stem and os.path.isfile(initialiser := os.path.join(stem, "__init__.py")):
            return f"{module}.__init__", initialiser
        return (module, f"{stem}.py") if stem and module != self.package and os.path.isfile(f"{stem}.py") else None

    def has(self, module: str) -> bool:
        """Namespace packages count."""
        return bool(self.find(module) or ((stem := self._stem(module)) and os.path.isdir(stem)))

    def _stem(self, module: str) -> str | None:
        parts = module.split(".")
        if not all(parts):
            return None
        if self.package is None:
            return os.path.join(self.folder, *parts)
        return os.path.join(self.folder, *parts[1:]) if parts[0] == self.package else None


def absolute_name(importer: str, module: str | None, level: int) -> str:
    """Of the module in `from ..module import`, where `level` counts the dots."""
    package = importer.split(".")[:-level] if level else []
    return ".".join([*package, module] if module else package)


def bundle_name(name: str, path: str | os.PathLike[str]) -> str:
    """Of the extension that holds the kernels of a module that stays Python: one for its outermost package.

    Other projects may add to a folder with no `__init__.py`, so there each module has its own.
    """
    *packages, stem = name.split(".")
    home, folder = ".".join([*packages, f"_{stem}"]), os.path.dirname(os.path.abspath(path))
    for depth in range(len(packages), 0, -1):
        if os.path.isfile(os.path.join(folder, "__init__.py")):
            home = ".".join([*packages[:depth], ""])
        folder = os.path.dirname(folder)
    return f"{home}_msimd_kernels"


def stand_in_name(bundle: str) -> str:
    """Of the module beside it that takes the place of `msimd_build.lang`."""
    return bundle.removesuffix("kernels") + "lang"
