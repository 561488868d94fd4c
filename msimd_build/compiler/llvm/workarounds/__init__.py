"""Keeps kernels away from LLVM's known miscompiles. `tests/differential/test_llvm_faults.py` shows each."""

import re
from collections.abc import Callable, Iterable

from llvmlite.binding import llvm_version_info

from msimd_build.compiler.ir.statements import Loop
from msimd_build.compiler.llvm.workarounds import ternary_logic
from msimd_build.compiler.llvm.workarounds.constant_masks import with_hidden_masks
from msimd_build.compiler.llvm.workarounds.high_products import with_hidden_products
from msimd_build.compiler.llvm.workarounds.masked_loads import has_moved_load, with_pinned_loads
from msimd_build.compiler.llvm.workarounds.signalling import with_quiet_comparisons
from msimd_build.compiler.llvm.workarounds.signed_zeros import with_hidden_zeros
from msimd_build.compiler.llvm.workarounds.wrapping_indices import has_wrapping_index
from msimd_build.compiler.machine import Machine
from msimd_build.errors import error

# LLVM 22 has them all, and some were found after 23 had branched.
_IS_FAULTY = llvm_version_info < (24,)
_OPTIONS = (
    "-scalable-vectorization=off",  # with SVE's own vectors, it mixes up interleaved and complex arithmetic
    "-vectorize-scev-check-threshold=0",  # see `wrapping_indices`
)
# With SVE, only the low 128 bits of this sum are kept.
_PARTIAL_SUM = re.compile(r"@llvm\.vector\.partial\.reduce\.add\.v\d+i64")
# It may choose `vmovmsk` for a register above 15, and then encodes a lower one.
_UNENCODABLE = re.compile(r"^\tvp?movmsk\w+\t%[xy]mm(?:1[6-9]|[23]\d)\b", re.MULTILINE)
_SUSPECT_ENCODINGS = (
    ternary_logic.ENCODING,
    # `vmovmsk`: a VEX prefix of either length that names no second source, the opcode, and two registers.
    re.compile(rb"(?:\xc5|\xc4.)[\x78\x79\x7c\x7d\xf8\xf9\xfc\xfd][\x50\xd7][\xc0-\xff]", re.DOTALL),
)


def options() -> tuple[str, ...]:
    """For the whole process."""
    return _OPTIONS if _IS_FAULTY else ()


def may_vectorise(loop: Loop) -> bool:
    """Whether LLVM's own vectoriser may have the loop."""
    return not (_IS_FAULTY and has_wrapping_index(loop))


def before_optimising(module: str) -> str:
    return _rewritten(module, [with_pinned_loads, with_hidden_zeros]) if _IS_FAULTY else module


def is_badly_vectorised(module: str, machine: Machine) -> bool:
    """Whether it must be optimised again, without LLVM's loop vectoriser."""
    return _IS_FAULTY and (has_moved_load(module) or (machine.has("sve") and bool(_PARTIAL_SUM.search(module))))


def after_optimising(module: str, machine: Machine) -> str:
    is_needed = {
        with_quiet_comparisons: not machine.is_x86 and llvm_version_info < (23,),
        with_hidden_products: machine.is_x86 and _IS_FAULTY,
        with_hidden_masks: machine.has("avx512f") and _IS_FAULTY,
    }
    return _rewritten(module, [rewrite for rewrite in is_needed if is_needed[rewrite]])


def needs_inspection(code: bytes, machine: Machine) -> bool:
    """Whether an object's assembly must go through `after_generating` and `refuse_miscompiled`.

    That takes as long again as making the object, so it is skipped if no bytes could be one of their instructions.
    """
    return _IS_FAULTY and machine.has("avx512f") and any(each.search(code) for each in _SUSPECT_ENCODINGS)


def after_generating(module: str, assembly: str) -> str:
    suspects = _functions_with(ternary_logic.SUSPECT, assembly)

    def mend(function: str) -> str:
        is_suspect = any(re.match(rf'.*@"?{re.escape(name)}"?\(', function) for name in suspects)
        return ternary_logic.with_hidden_choices(function) if is_suspect else function

    return _rewritten(module, [mend])


def refuse_miscompiled(assembly: str, machine: Machine) -> None:
    if names := _functions_with(_UNENCODABLE, assembly) + _functions_with(ternary_logic.SUSPECT, assembly):
        raise error(
            f"LLVM would miscompile {names[0]} for {machine.target}",
            "try another width, as in @kernel(width=16), or leave this target out",
        )


def _rewritten(module: str, rewrites: Iterable[Callable[[str], str]]) -> str:
    functions = module.split("\ndefine ")
    for rewrite in rewrites:
        functions = list(map(rewrite, functions))
    return "\ndefine ".join(functions)


def _functions_with(instruction: re.Pattern[str], assembly: str) -> list[str]:
    functions = assembly.split("-- Begin function ")[1:]
    return [text.partition("\n")[0].strip() for text in functions if instruction.search(text)]
