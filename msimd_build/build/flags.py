"""Makes a command line give exactly one target, whatever flags the project and the builder have put on it."""

import itertools
import re
from collections.abc import Iterable, Sequence

from msimd_build.build.toolchain import Command, Toolchain, predefined
from msimd_build.errors import UserError, error
from msimd_build.targets import ARCHITECTURES, Target, check_macros, compiler_flags, floor

_FEATURE_FLAGS = "|".join(re.escape(name) for name in ARCHITECTURES["x86_64"].features if name != "sse2")
_ISA = re.compile(
    rf"(/clang:)?-m(arch=.*|cpu=.*|tune=native|needed|{_FEATURE_FLAGS}|(avx|sse4|amx).*|abm|crc32|fma4|xop|tbm|apx.*)"
    r"|[-/]arch:.*|-x(Host|CORE.*|AVX.*|SSE.*)|-Wl,-z,x86-64-v[234]"
)
# On a link, these add start-up code that changes the floating-point mode of the whole process.
_FLOAT_MODE = re.compile(r"-ffast-math|-funsafe-math-optimizations|-ffp-model=(fast|aggressive)|-mdaz-ftz|-mpc\d+")
# What has no place in code that we compile ourselves, even if another flag could undo it.
_FOREIGN = re.compile(
    r"-O.*|-g(\d|gdb\d?|dwarf.*|split-dwarf)?|-std=.*|-flto.*|-Werror.*|-pedantic.*|-mfpmath=.*|-fopenmp.*"
    r"|-DPy_LIMITED_API.*"
    r"|-f(finite-math-only|associative-math|reciprocal-math|no-signed-zeros|single-precision-constant)"
    r"|/(O\w+|GL|Z[i7I]|WX|fp:.*|std:.*|M[DT]d?)"
)


def isa_flags(flags: Iterable[str], toolchain: Toolchain) -> list[str]:
    """Those that choose an instruction set. Where we know no targets, the builder's choice is the only one."""
    return [flag for flag in flags if _ISA.fullmatch(flag)] if floor(toolchain.arch).features else []


def without_isa(flags: Sequence[str], toolchain: Toolchain) -> Command:
    return _without(flags, isa_flags(flags, toolchain))


def without_float_mode(flags: Sequence[str]) -> Command:
    kept = _without(flags, [flag for flag in flags if _FLOAT_MODE.fullmatch(flag)])
    return tuple("-O3" if flag == "-Ofast" else flag for flag in kept)


def plain(flags: Sequence[str], toolchain: Toolchain) -> Command:
    """What our own code keeps of others' flags: system roots, search paths, hardening, sanitizers."""
    flags = without_float_mode(without_isa(flags, toolchain))
    return _without(flags, [flag for flag in flags if _FOREIGN.fullmatch(flag)])


def _without(flags: Sequence[str], unwanted: Sequence[str]) -> Command:
    """A flag takes along the one that forwards it, as in `-Xpreprocessor -fopenmp`."""
    pairs = itertools.pairwise([*flags, ""])
    return tuple(flag for flag, after in pairs if (after if flag.startswith("-X") else flag) not in unwanted)


def target_flags(toolchain: Toolchain, target: Target, *, fp_contract: bool = False) -> Command:
    """To go last on a command that has been through `without_isa`."""
    flags = compiler_flags(target, toolchain.family, toolchain.system)
    contraction = f"-ffp-contract={'fast' if fp_contract else 'off'}"
    if toolchain.family == "msvc":
        flags += ["/fp:contract"] if fp_contract else []  # Since Visual Studio 2022 it is off unless asked for.
    else:
        flags.append(f"/clang:{contraction}" if toolchain.msvc_syntax else contraction)
    if (toolchain.family, toolchain.system) == ("gcc", "mingw") and "avx" in target.features:
        # GCC bug 54412: it does not align the stack for AVX spills. Still reported in 16.1, so no version guard.
        flags.append("-Wa,-muse-unaligned-vector-move")
    return tuple(flags)


def verify(command: Sequence[str], toolchain: Toolchain, target: Target, language: str = "c") -> None:
    """Checks, by the macros that it predefines, that a compiler given all these flags stays within the target."""
    try:
        macros = predefined(tuple(command), toolchain.search_path, language)
    except UserError as refusal:
        ours = compiler_flags(target, toolchain.family, toolchain.system)
        predefined(tuple(word for word in command if word not in ours), toolchain.search_path, language)
        complaint = next((line for line in refusal.problems[0].cause.splitlines() if "error" in line), "")
        raise error(
            f"{toolchain} is too old for the target {target}: {complaint}",
            "name a newer compiler in CC and CXX, or leave the target out of `targets` or MSIMD_BUILD_TARGETS",
        ) from None
    check_macros(target, macros, str(toolchain), toolchain.system)
