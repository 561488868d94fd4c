"""One plan of what to generate, compile and link, which every integration makes and executes in the same way."""

from msimd_build.pipeline.delivery import variants_beside
from msimd_build.pipeline.execution import execute
from msimd_build.pipeline.objects import plan_objects
from msimd_build.pipeline.plan import Plan
from msimd_build.pipeline.planning import Build, plan_hook, plan_kernel_module, plan_loader, plan_variants, variant_path
from msimd_build.pipeline.standalone import build_kernel_module
from msimd_build.pipeline.toolchain import Toolchain, extension_suffix, find_toolchains, triple_for
from msimd_build.pipeline.workers import Workers

__all__ = [
    "Build",
    "Plan",
    "Toolchain",
    "Workers",
    "build_kernel_module",
    "execute",
    "extension_suffix",
    "find_toolchains",
    "plan_hook",
    "plan_kernel_module",
    "plan_loader",
    "plan_objects",
    "plan_variants",
    "triple_for",
    "variant_path",
    "variants_beside",
]
