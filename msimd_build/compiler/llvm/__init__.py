"""Generates machine code. This is the only package that imports llvmlite, which can abort: call it in a worker."""

from msimd_build.compiler.llvm.driver import assembly, compile_ir, compile_module, explain

__all__ = ["assembly", "compile_ir", "compile_module", "explain"]
