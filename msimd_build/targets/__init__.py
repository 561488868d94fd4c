"""Targets: the feature table, their names, compilers' flags for them, and what this machine can run."""

from typing import TYPE_CHECKING

from msimd_build import lazy

if TYPE_CHECKING:
    from msimd_build.targets.features import (
        ARCHITECTURES,
        KERNEL_ARCHITECTURES,
        Architecture,
        Feature,
        architecture,
        in_table_order,
    )
    from msimd_build.targets.flags import (
        Family,
        check_macros,
        compiler_flags,
        features_beyond,
        llvm_features,
        predefined_macros,
    )
    from msimd_build.targets.host import HOST_SYSTEM, host_arch, host_target
    from msimd_build.targets.names import parse_target, required_features
    from msimd_build.targets.target import WIDTHS, Target, best_first, floor, on_system
else:
    __getattr__ = lazy.exports(__name__, "features", "target", "names", "flags", "host")

__all__ = [
    "ARCHITECTURES",
    "HOST_SYSTEM",
    "KERNEL_ARCHITECTURES",
    "WIDTHS",
    "Architecture",
    "Family",
    "Feature",
    "Target",
    "architecture",
    "best_first",
    "check_macros",
    "compiler_flags",
    "features_beyond",
    "floor",
    "host_arch",
    "host_target",
    "in_table_order",
    "llvm_features",
    "on_system",
    "parse_target",
    "predefined_macros",
    "required_features",
]
