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
    if lookup := sys.modules.get("msimd_build.integrations.on_demand.lookup"):
        for request, (target, file) in lookup.served.items():
            name = request.name if not request.generated else f"{request.name}:{request.kernel}"
            found[name] = Loaded(name=name, file=request.path, target=target, built=[], cached=file)
    return list(found.values())
