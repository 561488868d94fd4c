"""Gives each kernel of a module its compiled function, while Python runs the module's source."""

import os
from importlib.machinery import ModuleSpec
from types import FunctionType

from msimd_build.on_demand import loading
from msimd_build.on_demand.request import Request
from msimd_build.on_demand.scripts.definitions import callers
from msimd_build.project import kernel_module
from msimd_build.project.redirection import read_source
from msimd_build.project.source_tree import bundle_name
from msimd_build.runtime.binding import Compiled, bind
from msimd_build.runtime.in_place import built_in_place

_NOT_BUILT = ("benchmarks", "conftest", "doc", "docs", "examples", "scripts", "test", "tests")


def compiled_with_module(function: FunctionType) -> object | None:
    """None for a kernel that a build would not see, which is compiled from live values at its first call."""
    namespace = function.__globals__
    spec = namespace.get("__spec__")
    if not spec or spec.name != namespace["__name__"] or spec.origin != function.__code__.co_filename:
        return None  # It is being run, not imported.
    if not any(frame.f_globals is namespace for frame in callers()):
        return None  # Other code has taken a function of the module's for its own kernel.
    return bind(function, lambda: _compiled(spec))


def _compiled(spec: ModuleSpec) -> Compiled | None:
    name, path = spec.name + (".__init__" if spec.submodule_search_locations is not None else ""), spec.origin or ""
    if not all(map(str.isidentifier, name.split("."))) or not os.path.isfile(path) or not _is_for_building(name, path):
        return None
    built, _, extern_flags = built_in_place(spec, bundle_name(name, path))
    with loading.importing(spec.name):
        return built or loading.compiled(Request.of_file(name, path)._replace(extern_flags=extern_flags))


def _is_for_building(name: str, path: str) -> bool:
    """A pure module, or one that a build would take: in a package or a project, and not a test or an example."""
    if not kernel_module.imports_language(read_source(path)):
        return False
    is_aside = name.partition(".")[0] in _NOT_BUILT or kernel_module.is_test(name)
    return (not is_aside and _is_wanted(name, path)) or kernel_module.is_pure(name, path)


def _is_wanted(name: str, path: str) -> bool:
    """By the project that holds it, if that uses msimd-build."""
    root = os.path.abspath(path)
    for _ in name.split("."):
        root = os.path.dirname(root)
    project = os.path.dirname(root) if os.path.basename(root) in ("src", "python") else root
    try:
        with open(os.path.join(project, "pyproject.toml"), "rb") as file:
            text = file.read().decode("utf-8-sig", "replace")
    except OSError:
        text = ""
    if "." in name and "kernels" not in text:
        return True
    import tomllib
    from fnmatch import fnmatchcase

    try:
        content = tomllib.loads(text)
        patterns = content["tool"]["msimd"].get("kernels", ["*"])
        is_shipped = "." in name or project != root or name in content["tool"]["setuptools"]["py-modules"]
        return is_shipped and any(fnmatchcase(name, pattern) for pattern in patterns)
    except (ValueError, KeyError, TypeError, AttributeError):  # The build says what is wrong with the file.
        return "." in name
