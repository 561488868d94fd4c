"""The kernel compiler: the frontend, the passes that `pipeline` lists, and `llvm`."""

from collections.abc import Sequence

from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.targets import Target


def describe(source: KernelSource, targets: Sequence[Target]) -> ModuleInterface:
    """Checks a kernel module, and says what it offers. A build with no kernels is spared loading the passes."""
    from msimd_build.compiler import description

    return description.describe(source, targets)
