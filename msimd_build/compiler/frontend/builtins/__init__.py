"""The functions and methods that a kernel can use without defining them. Each topic's module registers its own."""

from msimd_build.compiler.frontend.builtins import (
    array_intrinsics,
    arrays,
    containers,
    dtypes,
    intrinsics,
    lanes,
    library,
    maths,
    numbers,
    printing,
    ufuncs,
)
from msimd_build.compiler.frontend.builtins.registry import REGISTRY, Home, call, has_member, member, members

__all__ = [
    "REGISTRY",
    "Home",
    "array_intrinsics",
    "arrays",
    "call",
    "containers",
    "dtypes",
    "has_member",
    "intrinsics",
    "lanes",
    "library",
    "maths",
    "member",
    "members",
    "numbers",
    "printing",
    "ufuncs",
]
