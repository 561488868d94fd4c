"""One plan of what to generate, compile and link, which every backend makes and executes in the same way."""

from msimd_build.build.delivery import variants_beside
from msimd_build.build.execution import execute
from msimd_build.build.objects import plan_objects
from msimd_build.build.plan import Plan
from msimd_build.build.planning import Build, plan_variants, variant_path
from msimd_build.build.project import Project, Purpose
from msimd_build.build.toolchain import Toolchain, extension_suffix, find_toolchains, triple_for
from msimd_build.build.workers import Workers

__all__ = [
    "Build",
    "Plan",
    "Project",
    "Purpose",
    "Toolchain",
    "Workers",
    "execute",
    "extension_suffix",
    "find_toolchains",
    "plan_objects",
    "plan_variants",
    "triple_for",
    "variant_path",
    "variants_beside",
]
