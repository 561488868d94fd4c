"""Kernel modules built for aarch64, and run under qemu."""

from support.kernels import variant_files
from support.remote import Remote
from support.rigs import emulated_python, rig

from msimd_build.build.toolchain import find_toolchains


def arm_toolchains(root):
    headers = root / "usr/include"
    compiler = ["aarch64-linux-gnu-gcc", "-idirafter", str(headers)]
    return find_toolchains(compiler, compiler, [], [headers / "python3.11"])


def on_arm(source):
    """The floor's variant of a KernelSource, on a CPU that has no more."""
    root = rig("aarch64")
    (path,) = variant_files(source, ["armv8-a"], toolchains=arm_toolchains(root)).values()
    return Remote(emulated_python(root, "cortex-a53"), source.name, path)
