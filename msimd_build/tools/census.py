"""Lists the modules of this process that were built per target. It imports little, since it runs beside users' code."""

import sys
from types import ModuleType
from typing import TypedDict


class Loaded(TypedDict):
    name: str
    file: str  # its loader, or its source if it was compiled on demand
    target: str
    built: list[str]  # best first; empty if it was compiled on demand
    cached: str | None  # the file that was compiled on demand


def loaded_modules() -> list[Loaded]:
    found = {}
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would wake it.
        names = ModuleType.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        if "__msimd_targets__" in names and (file := names.get("__file__")):
            target, built = names["__msimd_target__"], list(names["__msimd_targets__"])
            found[name] = Loaded(name=name, file=file, target=target, built=built, cached=None)
    if loading := sys.modules.get("msimd_build.on_demand.loading"):
        for request, (target, file, _) in loading.served.items():
            name = (
                f"{request.name}:{request.snapshot[0].name}"
                if request.snapshot
                else request.name.removesuffix(".__init__")
            )
            found[name] = Loaded(name=name, file=request.path, target=target, built=[], cached=file)
    return list(found.values())
