"""Holds the function in an extern's file to the extern's declaration. A linker compares only their names."""

from msimd_build.build.signatures.c import check_c_signatures
from msimd_build.build.signatures.llvm_ir import check_ir_signatures

__all__ = ["check_c_signatures", "check_ir_signatures"]
