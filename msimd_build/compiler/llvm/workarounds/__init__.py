"""Rewrites optimised IR that LLVM's code generator would get wrong. Each module is about one fault."""

from msimd_build.compiler.llvm.workarounds.high_products import with_hidden_products
from msimd_build.compiler.llvm.workarounds.signalling import with_quiet_comparisons
from msimd_build.compiler.machine import Machine


def worked_round(module: str, machine: Machine, llvm_major: int) -> str:
    functions = module.split("\ndefine ")
    if llvm_major < 23 and not machine.is_x86:
        functions = list(map(with_quiet_comparisons, functions))
    if llvm_major < 24 and machine.is_x86:
        functions = list(map(with_hidden_products, functions))
    return "\ndefine ".join(functions)
