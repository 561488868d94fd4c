"""Which variants some code meets, and how to hold a process to each. `msimd bench` and the pytest plugin share it."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TypedDict

from msimd_build.audit.choice import best_allowed, in_table_order
from msimd_build.project import settings_near, variants_for
from msimd_build.targets import Target, best_first, floor, host_arch, parse_target


class Loaded(TypedDict):
    """A module that was built per target, as a process reports it."""

    name: str
    file: str
    target: str
    built: list[str] | None  # None if it was compiled on demand


def targets_of(modules: Iterable[Loaded]) -> list[Target]:
    """Lowest first. A module that is compiled on demand has those that its project would build."""
    found: list[Target] = []
    for module in modules:
        found += map(target_named, module["built"]) if module["built"] else project_targets(Path(module["file"]))
    return best_first(found)[::-1]


def project_targets(path: Path) -> tuple[Target, ...]:
    return variants_for(settings_near(path), host_arch()).targets


def target_named(name: str) -> Target:
    return floor(host_arch()) if name == floor(host_arch()).name else parse_target(name)


def obstacle(target: Target, cpu: Target) -> str | None:
    """Why a process on that CPU, with this environment, would not get the target."""
    if target.arch != cpu.arch:
        return f"the CPU is {cpu.arch}"
    for words, has in (("the CPU lacks", cpu), ("MSIMD_TARGET or MSIMD_DISABLE rules out", best_allowed(cpu, os.environ))):
        if lacking := in_table_order(cpu.arch, target.features - has.features):
            return f"{words} {', '.join(lacking)}"
    return None


def held_to(target: Target | None) -> dict[str, str]:
    """The environment for a process that uses the target, or else each module's baseline."""
    return {**os.environ, "MSIMD_TARGET": target.name if target and target.features else "baseline"}


def loaded_modules() -> list[Loaded]:
    """Those of this process. It reads `__dict__`, so as not to wake a lazy module."""
    found = []
    for name, module in list(sys.modules.items()):
        names = ModuleType.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        if "__msimd_targets__" in names and (file := names.get("__file__")):
            built = names["__msimd_targets__"]
            is_on_demand = file.endswith(".py") or not Path(file).with_name(variant_filename(Path(file).name, target_named(built[-1]))).exists()
            found.append(Loaded(name=name, file=file, target=names["__msimd_target__"], built=None if is_on_demand else list(built)))
    return found
