"""The script in a module with `parallel` loops: it registers the pool with threadpoolctl, once that is imported."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def announce(kernels: "Any") -> None:
    if loaded := sys.modules.get("threadpoolctl"):
        register(loaded, kernels)
    else:  # Importing it here would take longer than all the rest of a kernel module's import.
        sys.meta_path.insert(0, Watcher(kernels))


def register(threadpoolctl: "Any", kernels: "Any") -> None:
    import os

    if not hasattr(threadpoolctl, "register") or not hasattr(kernels, "__file__"):  # It has that since version 3.2.
        return
    members = {
        "user_api": "msimd",
        "internal_api": "msimd",
        # It looks for each pool among the libraries that the process has loaded.
        "filename_prefixes": (os.path.basename(os.path.realpath(kernels.__file__)).lower(),),
        "get_num_threads": staticmethod(kernels.__msimd_get_num_threads__),
        "set_num_threads": staticmethod(kernels.__msimd_set_num_threads__),
        "get_version": lambda self: None,
        "set_additional_attributes": lambda self: None,
    }
    threadpoolctl.register(type("MsimdController", (threadpoolctl.LibController,), members))


class Watcher:
    """A finder that leaves the finding to the others."""

    def __init__(self, kernels: "Any") -> None:
        self._kernels = kernels

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name != "threadpoolctl":
            return None
        later = (each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec"))
        spec: Any = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        if spec and spec.loader:
            spec.loader = RegisteringLoader(spec.loader, self._kernels)
        return spec


class RegisteringLoader:
    def __init__(self, loader: "Any", kernels: "Any") -> None:
        self._loader, self._kernels = loader, kernels

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        register(module, self._kernels)
