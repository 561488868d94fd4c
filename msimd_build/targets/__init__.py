"""Targets: the feature table, their names, compilers' flags for them, and what this machine can run."""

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
from msimd_build.targets.host import host_arch, host_target
from msimd_build.targets.names import parse_target, required_features
from msimd_build.targets.target import WIDTHS, Target, best_first, floor

__all__ = [
    "ARCHITECTURES",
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
    "parse_target",
    "predefined_macros",
    "required_features",
]
