"""Arm has idioms of its own, so the programs also run there, under qemu."""

from differential.comparison import System
from support.arm import arm_toolchains
from support.rigs import emulated_python

ARM_TARGETS = ["armv8-a", "armv8.2-a+dotprod", "armv8.2-a+dotprod+i8mm", "armv9-a+i8mm"]


def emulated_arm(root):
    return System(emulated_python(root, "max"), arm_toolchains(root), has_numpy=False)
