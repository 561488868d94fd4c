"""Gives a request's compiled module: from the cache, or else by building it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from msimd_build.on_demand import lookup
from msimd_build.on_demand.request import Request
from msimd_build.runtime import cache
from msimd_build.runtime.binding import Compiled

served: dict[Request, lookup.Variant] = {}  # all that `variant` has answered, oldest first, for tools/census.py


def variant(request: Request) -> lookup.Variant:
    """For the target that suits this process."""
    found = lookup.cached(request) or _built(request)
    served.pop(request, None)
    served[request] = found
    return found


def compiled(request: Request) -> Compiled:
    """The module is not entered in `sys.modules`."""
    target, file, notes = variant(request)
    name = request.name.removesuffix(".__init__")
    loader = ExtensionFileLoader(name, file)
    try:
        module = loader.create_module(ModuleSpec(name, loader, origin=file))
    except ImportError:
        if os.path.exists(file):
            raise
        return compiled(request)  # Another process has just cleared the cache.
    module.__file__ = file
    loader.exec_module(module)
    vars(module).update(__msimd_target__=target, __msimd_targets__=(target,))
    cache.debug(name, f"using {target}, compiled on demand")
    return module, notes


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


def _built(request: Request) -> lookup.Variant:
    from msimd_build.on_demand import building

    return building.build(request)
