"""The one table of CPU features. Compiler flags, LLVM's features, the loader's checks and the audit all read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property


class Word(Enum):
    """A register in which the CPU or the operating system reports features."""

    CPUID_1_ECX = auto()
    CPUID_1_EDX = auto()
    CPUID_7_EBX = auto()
    CPUID_7_ECX = auto()
    CPUID_7_EDX = auto()
    CPUID_7_1_EAX = auto()
    CPUID_80000001_ECX = auto()
    HWCAP = auto()
    HWCAP2 = auto()


# The bits of XCR0 by which the operating system promises to save each kind of register.
YMM_STATE = 0b0000_0110
ZMM_STATE = 0b1110_0110


@dataclass(frozen=True)
class Feature:
    name: str  # LLVM's
    word: Word
    bit: int
    implies: tuple[str, ...] = ()  # All that GCC, Clang or LLVM turns on with it.
    flag: str = ""  # What follows -m or + for GCC and Clang; empty where there is no portable spelling.
    macro: str = ""  # What they predefine.
    recent: bool = False  # GCC 8 or Clang 8 does not know the flag.
    xcr0: int = 0
    sysctl: str = ""  # On macOS.
    windows: int = 0  # The argument of IsProcessorFeaturePresent that proves it, or 0.


@dataclass(frozen=True)
class Architecture:
    """Levels and features both run from the least to the most valuable, which is what ranks targets."""

    name: str
    levels: Mapping[str, tuple[str, ...]]
    table: tuple[Feature, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)  # Other names of targets.
    synonyms: Mapping[str, str] = field(default_factory=dict)  # Other names of features.
    on_every_mac: tuple[str, ...] = ()  # Beyond the lowest level. Apple's compiler uses these unasked.

    @cached_property
    def features(self) -> Mapping[str, Feature]:
        return {feature.name: feature for feature in self.table}

    @cached_property
    def level_features(self) -> Mapping[str, frozenset[str]]:
        return {level: self.closure(names) for level, names in self.levels.items()}

    def closure(self, names: Iterable[str]) -> frozenset[str]:
        """The features, with all that they imply."""
        found = set(names)
        for feature in reversed(self.table):  # A feature implies only earlier ones.
            if feature.name in found:
                found.update(feature.implies)
        return frozenset(found)


def _x86(name: str, word: Word, bit: int, implies: str = "", *, macro: str = "", recent: bool = False) -> Feature:
    state = ZMM_STATE if name.startswith("avx512") else YMM_STATE if name == "avx" else 0
    macro = macro or f"__{name.upper().replace('.', '_')}__"
    return Feature(name, word, bit, tuple(implies.split()), name, macro, recent, state)


X86_64 = Architecture(
    "x86_64",
    levels={
        "x86-64": ("sse2",),
        "x86-64-v2": ("cx16", "sahf", "sse4.2"),
        "x86-64-v3": ("cx16", "sahf", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"),
        "x86-64-v4": (
            *("cx16", "sahf", "bmi", "bmi2", "lzcnt", "movbe"),
            *("avx512bw", "avx512cd", "avx512dq", "avx512vl"),
        ),
    },
    table=(
        _x86("sse2", Word.CPUID_1_EDX, 26),
        _x86("cx16", Word.CPUID_1_ECX, 13, macro="__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16"),
        _x86("sahf", Word.CPUID_80000001_ECX, 0, macro="__LAHF_SAHF__"),
        _x86("movbe", Word.CPUID_1_ECX, 22),
        _x86("adx", Word.CPUID_7_EBX, 19),
        _x86("lzcnt", Word.CPUID_80000001_ECX, 5),
        _x86("popcnt", Word.CPUID_1_ECX, 23),
        _x86("bmi", Word.CPUID_7_EBX, 3),
        _x86("bmi2", Word.CPUID_7_EBX, 8),
        _x86("aes", Word.CPUID_1_ECX, 25, "sse2"),
        _x86("pclmul", Word.CPUID_1_ECX, 1, "sse2"),
        _x86("sha", Word.CPUID_7_EBX, 29, "sse2"),
        _x86("gfni", Word.CPUID_7_ECX, 8, "sse2"),
        _x86("sse3", Word.CPUID_1_ECX, 0, "sse2"),
        _x86("ssse3", Word.CPUID_1_ECX, 9, "sse3"),
        _x86("sse4.1", Word.CPUID_1_ECX, 19, "ssse3"),
        _x86("sse4.2", Word.CPUID_1_ECX, 20, "sse4.1 popcnt"),
        _x86("xsave", Word.CPUID_1_ECX, 27),  # OSXSAVE: the CPU has it, and the system has turned it on.
        _x86("avx", Word.CPUID_1_ECX, 28, "sse4.2 xsave"),
        _x86("f16c", Word.CPUID_1_ECX, 29, "avx"),
        _x86("fma", Word.CPUID_1_ECX, 12, "avx"),
        _x86("avx2", Word.CPUID_7_EBX, 5, "avx"),
        _x86("vaes", Word.CPUID_7_ECX, 9, "aes avx2"),
        _x86("vpclmulqdq", Word.CPUID_7_ECX, 10, "pclmul avx"),
        _x86("avxvnni", Word.CPUID_7_1_EAX, 4, "avx2", recent=True),
        _x86("avx512f", Word.CPUID_7_EBX, 16, "avx2 f16c fma"),
        _x86("avx512cd", Word.CPUID_7_EBX, 28, "avx512f"),
        _x86("avx512dq", Word.CPUID_7_EBX, 17, "avx512f"),
        _x86("avx512bw", Word.CPUID_7_EBX, 30, "avx512f"),
        _x86("avx512vl", Word.CPUID_7_EBX, 31, "avx512f"),
        _x86("avx512ifma", Word.CPUID_7_EBX, 21, "avx512f"),
        _x86("avx512vpopcntdq", Word.CPUID_7_ECX, 14, "avx512f"),
        _x86("avx512bitalg", Word.CPUID_7_ECX, 12, "avx512bw"),
        _x86("avx512vbmi", Word.CPUID_7_ECX, 1, "avx512bw"),
        _x86("avx512vbmi2", Word.CPUID_7_ECX, 6, "avx512bw"),
        _x86("avx512vnni", Word.CPUID_7_ECX, 11, "avx512f"),
        _x86("avx512bf16", Word.CPUID_7_1_EAX, 5, "avx512bw", recent=True),
        _x86("avx512fp16", Word.CPUID_7_EDX, 23, "avx512bw avx512dq avx512vl", recent=True),
    ),
    aliases={
        "x86-64-v1": "x86-64",
        "sse2": "x86-64",
        "sse41": "x86-64+sse4.1",
        "sse42": "x86-64-v2",
        "avx": "x86-64-v2+avx",
        "avx2": "x86-64-v3",
        "avx512": "x86-64-v4",
    },
    synonyms={"bmi1": "bmi", "abm": "lzcnt", "pclmulqdq": "pclmul"},
)


def _arm(name: str, word: Word, bit: int, implies: str, flag: str, macro: str, sysctl: str, windows: int) -> Feature:
    return Feature(
        name,
        word,
        bit,
        tuple(implies.split()),
        flag,
        macro and f"__ARM_{macro}",
        sysctl=sysctl and f"hw.optional.{sysctl}",
        windows=windows,
    )


# The later extensions exist only on Armv8.2, and GCC's intrinsics for them insist on it.
_V8_2 = "crc lse rdm"

_APPLE_M1 = ("aes", "complxnum", "dotprod", "fp16fml", "rcpc", "sha2")

AARCH64 = Architecture(
    "aarch64",
    levels={
        "armv8-a": ("neon",),
        "armv8.2-a": ("crc", "lse", "rdm"),
        "armv9-a": ("dotprod", "rcpc", "sve2"),
    },
    # Where Windows has no query for a feature, that of a later one which the architecture ties it to stands in.
    table=(
        _arm("neon", Word.HWCAP, 1, "", "simd", "NEON", "neon", 19),
        _arm("crc", Word.HWCAP, 7, "", "crc", "FEATURE_CRC32", "armv8_crc32", 31),
        _arm("lse", Word.HWCAP, 8, "", "lse", "FEATURE_ATOMICS", "armv8_1_atomics", 34),
        _arm("rdm", Word.HWCAP, 12, "neon", "rdma", "FEATURE_QRDMX", "arm.FEAT_RDM", 43),
        _arm("rcpc", Word.HWCAP, 15, "", "rcpc", "FEATURE_RCPC", "arm.FEAT_LRCPC", 45),
        # One flag turns on both AES and PMULL, and one both SHA-1 and SHA-256. The later bit of each pair covers both.
        _arm("aes", Word.HWCAP, 4, "neon", "aes", "FEATURE_AES", "arm.FEAT_PMULL", 30),
        _arm("sha2", Word.HWCAP, 6, "neon", "sha2", "FEATURE_SHA2", "arm.FEAT_SHA256", 30),
        _arm("complxnum", Word.HWCAP, 14, _V8_2, "", "FEATURE_COMPLEX", "arm.FEAT_FCMA", 46),
        _arm("fullfp16", Word.HWCAP, 10, _V8_2, "fp16", "FEATURE_FP16_VECTOR_ARITHMETIC", "arm.FEAT_FP16", 67),
        _arm("fp16fml", Word.HWCAP, 23, "fullfp16", "fp16fml", "FEATURE_FP16_FML", "arm.FEAT_FHM", 0),
        _arm("dotprod", Word.HWCAP, 20, _V8_2, "dotprod", "FEATURE_DOTPROD", "arm.FEAT_DotProd", 43),
        _arm("bf16", Word.HWCAP2, 14, _V8_2, "bf16", "FEATURE_BF16_VECTOR_ARITHMETIC", "arm.FEAT_BF16", 68),
        _arm("i8mm", Word.HWCAP2, 13, _V8_2, "i8mm", "FEATURE_MATMUL_INT8", "arm.FEAT_I8MM", 66),
        _arm("sve", Word.HWCAP, 22, "fullfp16 complxnum", "sve", "FEATURE_SVE", "", 46),
        _arm("sve2", Word.HWCAP2, 1, "sve", "sve2", "FEATURE_SVE2", "", 47),
    ),
    aliases={"neon": "armv8-a", "apple-m1": "+".join(["armv8.2-a", *_APPLE_M1])},
    on_every_mac=_APPLE_M1,
    synonyms={"asimd": "neon", "asimddp": "dotprod", "atomics": "lse", "fp16": "fullfp16", "rdma": "rdm"},
)

ARCHITECTURES = {architecture.name: architecture for architecture in (X86_64, AARCH64)}
_MACHINES = {"amd64": "x86_64", "x86-64": "x86_64", "x64": "x86_64", "arm64": "aarch64", "powerpc64le": "ppc64le"}

# The kernel compiler assumes 64-bit pointers and little-endian lanes, and must know how C passes arguments.
KERNEL_ARCHITECTURES = (*ARCHITECTURES, "ppc64le")


def architecture(machine: str) -> Architecture:
    """The table for a machine, as any system spells its name. One that we know nothing of has one generic level."""
    name = _MACHINES.get(machine.lower(), machine.lower())
    return ARCHITECTURES.get(name) or Architecture(name, levels={"generic": ()})


def in_table_order(arch: str, features: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in architecture(arch).features if name in features)
