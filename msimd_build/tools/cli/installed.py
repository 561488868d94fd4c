"""What `inspect` and `native` share: the files and modules that a name stands for, found without importing it."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from msimd_build.audit.files import Package, with_wheels_within
from msimd_build.audit.modules import Module, find_modules
from msimd_build.errors import error
from msimd_build.glue.variant_names import named_variant
from msimd_build.project.source_tree import bundle_name


def locate(subject: str) -> list[Path]:
    """A name that is both an installed package and a folder here, such as its source, means the package."""
    spec = _find_installed(subject) if _is_dotted_name(subject) else None
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    if spec and spec.origin and spec.has_location:
        origin = Path(spec.origin)
        shared = origin.suffix == ".py" and _find_installed(bundle_name(subject, origin))
        return [Path(shared.origin) if shared and shared.origin else origin]
    path = Path(subject)
    if _is_dotted_name(subject.replace("-", "_")) and path.suffix.lower() != ".whl" and not path.exists():
        raise error(
            f"{subject} is neither a file nor a module that {sys.executable} can import",
            "give the name that it is imported by, which may not be the one that pip knows it by",
        )
    named = named_variant(path.name)
    return [path.with_name(named[0])] if named else with_wheels_within(path)


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _find_installed(name: str) -> ModuleSpec | None:
    """As importlib.util.find_spec, which would run the packages on the way."""
    spec: ModuleSpec | None = None
    for part in name.split("."):
        if spec is None:
            spec = next(filter(None, (finder.find_spec(part, None) for finder in sys.meta_path)), None)
        else:
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
        if spec is None:
            return None
    return spec


def runnable_modules(package: Package, arch: str) -> list[Module]:
    """Of a universal loader, only the part that the CPU would run."""
    modules = find_modules(package, package.binaries())
    runnable = {module.loader for module in modules if module.manifest.arch == arch}
    return [module for module in modules if module.manifest.arch == arch or module.loader not in runnable]
