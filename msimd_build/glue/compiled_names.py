"""What a module's kernels hold of its Python side, which must then not change."""

import math

from msimd_build.compiler.interface import ModuleInterface
from msimd_build.runtime.binding import Notes


def compiled_names(interface: ModuleInterface) -> list[str]:
    """The module's own numbers and tables that the bodies of its functions read."""
    return sorted(each.name for each in interface.compiled_in if each.module == interface.name)


def binding_notes(interface: ModuleInterface) -> Notes:
    """They survive both JSON and `ascii`, which have no common spelling for an infinity."""
    compiled_in = [
        (
            each.module,
            each.name,
            None if isinstance(each.number, float) and not math.isfinite(each.number) else each.number,
        )
        for each in interface.compiled_in
    ]
    return interface.name, [kernel.name for kernel in interface.kernels], interface.overrides, compiled_in
