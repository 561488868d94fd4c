"""Keeps kernels away from LLVM's known miscompiles. `tests/differential/test_llvm_faults.py` shows each."""

import re
from collections.abc import Callable

from llvmlite.binding import llvm_version_info

from msimd_build.compiler.llvm.workarounds.constant_masks import with_hidden_masks
from msimd_build.compiler.llvm.workarounds.high_products import with_hidden_products
from msimd_build.compiler.llvm.workarounds.masked_loads import has_moved_load, with_pinned_loads
from msimd_build.compiler.llvm.workarounds.sign_masks import refuse_unencodable
from msimd_build.compiler.llvm.workarounds.signalling import with_quiet_comparisons
from msimd_build.compiler.llvm.workarounds.ternary_logic import with_unmasked_logic
from msimd_build.compiler.llvm.workarounds.wrapping_indices import has_wrapping_index
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree.statements import Loop

# LLVM 22 has them all, and some were found after 23 had branched.
_IS_FAULTY = llvm_version_info < (24,)
# With SVE, only the low 128 bits of this sum are kept.
_PARTIAL_SUM = re.compile(r"@llvm\.vector\.partial\.reduce\.add\.v\d+i64")


def may_vectorise(loop: Loop) -> bool:
    """Whether LLVM's own vectoriser may have the loop."""
    return not (_IS_FAULTY and has_wrapping_index(loop))


def before_optimising(module: str) -> str:
    return with_pinned_loads(module) if _IS_FAULTY else module


def is_badly_vectorised(module: str, machine: Machine) -> bool:
    """Whether it must be optimised again, without LLVM's loop vectoriser."""
    return _IS_FAULTY and (has_moved_load(module) or (machine.has("sve") and bool(_PARTIAL_SUM.search(module))))


def after_optimising(module: str, machine: Machine) -> str:
    rewrites = {
        with_quiet_comparisons: not machine.is_x86 and llvm_version_info < (23,),
        with_hidden_products: machine.is_x86 and _IS_FAULTY,
        with_hidden_masks: machine.has("avx512f") and _IS_FAULTY,
        with_unmasked_logic: machine.has("avx512f") and _IS_FAULTY,
    }
    functions = module.split("\ndefine ")
    for rewrite, is_needed in rewrites.items():
        functions = list(map(rewrite, functions)) if is_needed else functions
    return "\ndefine ".join(functions)


def check_code(assembly: Callable[[], str], machine: Machine) -> None:
    if _IS_FAULTY and machine.has("avx512vl"):
        refuse_unencodable(assembly(), machine.target)
