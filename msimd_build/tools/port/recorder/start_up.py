"""This is copied to be `sitecustomize`. It waits for Numba to be imported, and costs other processes nothing."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


class _NumbaFinder:
    is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "numba" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader and find_spec("msimd_build"):
            run = spec.loader.exec_module

            def run_and_watch(module: ModuleType) -> None:
                run(module)
                from msimd_build.tools.port.recorder import watching

                watching.start()

            spec.loader.exec_module = run_and_watch  # type: ignore[method-assign]
        return spec


def _run_the_hidden_one() -> None:
    others = [each for each in sys.path if not __file__.startswith(each) or not each.endswith("start")]
    if (spec := PathFinder.find_spec("sitecustomize", others)) and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _NumbaFinder())
    _run_the_hidden_one()
