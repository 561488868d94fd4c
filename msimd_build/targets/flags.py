"""Tells compilers what a target allows, and checks that they listened."""

import re
from collections.abc import Iterable
from typing import Literal

from msimd_build.errors import error
from msimd_build.targets.features import AARCH64, X86_64, architecture
from msimd_build.targets.names import parse_target
from msimd_build.targets.target import Target

Family = Literal["gcc", "clang", "clang-cl", "msvc"]

# Extensions that no target has, but that a compiler uses unasked once they are on: its flag, and its macro.
_X86_STRAYS = {
    "sse4a": "__SSE4A__",
    "fma4": "__FMA4__",
    "xop": "__XOP__",
    "tbm": "__TBM__",
    "avx512er": "__AVX512ER__",
    "avxifma": "__AVXIFMA__",
    "avxneconvert": "__AVXNECONVERT__",
    "avxvnniint8": "__AVXVNNIINT8__",
    "avxvnniint16": "__AVXVNNIINT16__",
    "avx10.1": "__AVX10_1__",
    "avx10.2": "__AVX10_2__",
    "apxf": "__APX_F__",
}
_ARM_STRAYS = {name: f"__ARM_FEATURE_{name.upper()}" for name in ("sha3", "jcvt", "frint", "pauth", "mops", "cssc")}
_APPLE_M1_STRAYS = ("sha3", "jcvt", "frint", "pauth")
_STRAYS = {X86_64.name: _X86_STRAYS, AARCH64.name: _ARM_STRAYS}

# All that each option lets MSVC use, best first.
_MSVC_OPTIONS = {
    "/arch:AVX512": "x86-64-v4",
    "/arch:AVX2": "x86-64-v3",
    "/arch:AVX": "x86-64-v2+avx",
    "/arch:SSE4.2": "x86-64-v2",
    "/arch:SSE2": "x86-64",
    "/arch:armv8.2": "armv8.2-a",
    "/arch:armv8.0": "armv8-a",
}


def llvm_features(target: Target) -> str:
    """The feature string for LLVM's lowest CPU: "x86-64", or else "generic"."""
    crc32 = {"crc32"} if "sse4.2" in target.features else set()  # LLVM alone counts this part of SSE4.2 apart.
    return ",".join(f"+{name}" for name in sorted(target.features | crc32))


def compiler_flags(target: Target, family: Family, system: str = "") -> list[str]:
    """Flags that give exactly the target when they come last.

    They undo any -march and the -m flags that all compilers know. The build takes the newer ones off the command.
    """
    if family == "msvc":
        return [option for option, name in _MSVC_OPTIONS.items() if target.includes(parse_target(name))][:1]
    if target.arch == X86_64.name:
        flags = _x86_flags(target)
    elif family == "clang" and is_for_arm_macs(target, system):
        flags = _apple_flags(target)
    elif target.arch == AARCH64.name:
        flags = _arm_flags(target, family)
    else:
        return []
    return [f"/clang:{flag}" for flag in flags] if family == "clang-cl" else flags


def _x86_flags(target: Target) -> list[str]:
    # A later -march does not undo -mavx2. Only turning the feature off does, and compilers differ in what goes with it.
    off = [feature.flag for feature in X86_64.table if feature.name not in target.features and not feature.recent]
    on = [feature.flag for feature in X86_64.table if feature.name in target.features]
    return ["-march=x86-64", *(f"-mno-{flag}" for flag in off), *(f"-m{flag}" for flag in on)]


def _arm_flags(target: Target, family: Family) -> list[str]:
    # -march=armv9-a would allow instructions, such as pointer authentication's, that a system may turn off.
    level = "armv8-a" if target.level == "armv8-a" else "armv8.2-a"
    extras = target.features - AARCH64.level_features[level]
    march = "+".join([level, *(each.flag for each in AARCH64.table if each.name in extras and each.flag)])
    # Clang keeps the features of an earlier -mcpu, or of Apple's default one. In GCC, -march wins.
    return [f"-march={march}"] if family == "gcc" else ["-mcpu=generic", f"-march={march}"]


def is_for_arm_macs(target: Target, system: str) -> bool:
    """Such a target may also use what the M1 has beyond our table, as Apple's compiler does unasked."""
    return system == "macos" and target.includes(parse_target("apple-m1"))


def _apple_flags(target: Target) -> list[str]:
    extras = target.features - parse_target("apple-m1").features
    return ["+".join(["-mcpu=apple-m1", *(each.flag for each in AARCH64.table if each.name in extras and each.flag)])]


def predefined_macros(output: str) -> dict[str, str]:
    """The names and values in what `cc -dM -E` prints."""
    return dict(re.findall(r"^#define (\w+) ?(.*)", output, re.MULTILINE))


def features_beyond(target: Target, macros: Iterable[str]) -> list[str]:
    """What a compiler that predefines these macros may use, but the loader does not check for the target."""
    known = {feature.name: feature.macro for feature in architecture(target.arch).table}
    known |= _STRAYS.get(target.arch, {})
    defined = set(macros)
    return [name for name, macro in known.items() if macro in defined and name not in target.features]


def check_macros(target: Target, macros: Iterable[str], compiler: str = "the C compiler", system: str = "") -> None:
    """Refuses a compiler that, given all its flags, would go beyond the target."""
    granted = _APPLE_M1_STRAYS if is_for_arm_macs(target, system) else ()
    if beyond := [name for name in features_beyond(target, macros) if name not in granted]:
        raise error(
            f"{compiler} would use {', '.join(beyond)} in the code for {target}, which could crash on such a CPU",
            "remove the flag that turns this on from CFLAGS, the project's own flags or the compiler's wrapper",
        )
