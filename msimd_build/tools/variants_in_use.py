"""Which variants some code meets, and how to hold a process to each. `msimd bench` and the pytest plugin share it."""

import os
import signal
from collections.abc import Iterable
from pathlib import Path

from msimd_build.project import settings_near, variants_for
from msimd_build.targets import (
    HOST_SYSTEM,
    Target,
    best_first,
    floor,
    host_arch,
    in_table_order,
    on_system,
    parse_target,
)
from msimd_build.targets.overrides import best_allowed
from msimd_build.tools.census import Loaded


def targets_of(modules: Iterable[Loaded]) -> list[Target]:
    """Lowest first. A module that is compiled on demand has those that its project would build."""
    found: list[Target] = []
    for module in modules:
        found += map(target_named, module["built"]) if module["built"] else project_targets(Path(module["file"]))
    return best_first(found)[::-1]


def project_targets(path: Path) -> list[Target]:
    return on_system(variants_for(settings_near(path), host_arch()).targets, HOST_SYSTEM)


def target_named(name: str) -> Target:
    """`parse_target` does not know the generic target of other architectures."""
    return floor(host_arch()) if name == floor(host_arch()).name else parse_target(name)


def obstacle(target: Target, cpu: Target) -> str | None:
    """Why a process on that CPU, with this environment, would not get the target."""
    if target.arch != cpu.arch:
        return f"the CPU is {cpu.arch}"
    limits = {"the CPU lacks": cpu, "MSIMD_TARGET or MSIMD_DISABLE rules out": best_allowed(cpu, os.environ)}
    for words, limit in limits.items():
        if lacking := in_table_order(cpu.arch, target.features - limit.features):
            return f"{words} {', '.join(lacking)}"
    return None


def held_to(target: Target | None) -> dict[str, str]:
    """The environment for a process that uses the target, or else each module's baseline."""
    return {**os.environ, "MSIMD_TARGET": target.name if target and target.features else "baseline"}


def ending(status: int) -> str:
    """How a process ended, in words."""
    is_signal = -status in signal.valid_signals()
    return f"died of {signal.strsignal(-status)} (signal {-status})" if is_signal else f"exited with status {status}"
