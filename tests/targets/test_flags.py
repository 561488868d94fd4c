"""What GCC, Clang and LLVM may use for a target is no more than the loader checks for it."""

import re
import subprocess
from functools import cache

import pytest
from support.levels import HOST
from support.tools import require

from msimd_build.errors import UserError
from msimd_build.targets import (
    architecture,
    check_macros,
    compiler_flags,
    features_beyond,
    floor,
    llvm_features,
    parse_target,
    predefined_macros,
)

GCC = {"x86_64": "x86_64-linux-gnu-gcc", "aarch64": "aarch64-linux-gnu-gcc"}
HOSTILE = {
    "x86_64": ["-march=sapphirerapids", "-mavx2", "-mavx512vbmi", "-mbmi2", "-mno-sse4.1"],
    "aarch64": ["-mcpu=neoverse-v1", "-march=armv9-a+i8mm"],
}
# What compilers report beside the table's features: parts of the floor or of a listed feature, hints, and non-features.
HARMLESS_MACROS = {
    "x86_64": {"__CRC32__", "__EVEX256__", "__EVEX512__"},
    "aarch64": {"__ARM_FEATURE_BF16", "__ARM_FEATURE_BF16_SCALAR_ARITHMETIC", "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC"},
}
HARMLESS_IN_LLVM = {"crc32", "evex512", "ras", "v8.1a", "v8.2a"}


def targets_of(arch):
    """Each level, and each feature with nothing but what it implies."""
    table = architecture(arch)
    return {*map(parse_target, table.levels), *(floor(arch).with_features([name]) for name in table.features)}


def command(family, arch):
    return [require(GCC[arch])] if family == "gcc" else [require("clang-19"), f"--target={arch}-linux-gnu"]


def output(*arguments, source=""):
    return subprocess.run([*arguments, "-xc", "-"], input=source, capture_output=True, text=True, check=True).stdout


@cache
def macros(family, arch, *flags):
    return set(predefined_macros(output(*command(family, arch), *flags, "-dM", "-E")))


def feature_macros(names):
    return {name for name in names if re.fullmatch(r"__[A-Z0-9_]+__|__ARM_FEATURE_(?!SVE_|SVE2_)\w+", name)}


@pytest.mark.parametrize("arch", GCC)
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_flags_give_exactly_the_target_whatever_came_before(family, arch):
    table = architecture(arch)
    at_floor = macros(family, arch, *compiler_flags(floor(arch), family))
    for target in targets_of(arch):
        defined = macros(family, arch, *HOSTILE[arch], *compiler_flags(target, family))
        assert features_beyond(target, defined) == [], target
        own = [table.features[name] for name in target.features]
        unlisted = feature_macros(defined - at_floor) - {each.macro for each in own} - HARMLESS_MACROS[arch]
        assert {name for name in unlisted if not name.startswith(("__FLT16_", "__FP_FAST_"))} == set(), target
        # GCC 12 has no macro for rcpc, and Clang none for rdm below Armv8.1.
        assert {each.macro for each in own if each.flag and each.name not in ("rcpc", "rdm")} <= defined, target


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_common_flags_are_undone_without_being_named(family):
    hostile = ["-march=skylake-avx512", "-mavx2", "-mfma", "-mbmi2", "-mpopcnt", "-mavx512f"]
    for target in map(parse_target, ["x86-64", "sse41", "x86-64-v2", "avx", "x86-64-v3"]):
        check_macros(target, macros(family, "x86_64", *hostile, *compiler_flags(target, family)))


def test_a_flag_that_comes_later_is_caught():
    target = parse_target("x86-64-v2")
    with pytest.raises(UserError, match="cc would use bmi2, tbm in the code for x86-64-v2"):
        check_macros(target, macros("gcc", "x86_64", *compiler_flags(target, "gcc"), "-mbmi2", "-mtbm"), "cc")


@pytest.mark.parametrize("arch", GCC)
def test_llvm_implies_nothing_that_the_table_does_not(arch):
    """Clang writes out the closure, as LLVM has it, of the features that it is given."""

    def closure(features):
        given = [word for feature in features.split(",") for word in ("-Xclang", "-target-feature", "-Xclang", feature)]
        flags = compiler_flags(floor(arch), "clang")[:2] if arch == "aarch64" else ["-march=x86-64"]
        ir = output(*command("clang", arch), *flags, *given, "-S", "-emit-llvm", "-o-", source="void f(void) {}")
        return set(re.findall(r"\+([\w.-]+)", re.search(r'"target-features"="(.*?)"', ir)[1]))

    at_floor = closure(llvm_features(floor(arch)))
    for target in targets_of(arch):
        assert closure(llvm_features(target)) - at_floor - HARMLESS_IN_LLVM <= target.features, target


@pytest.mark.parametrize(("arch", "cpu"), [("x86_64", "x86-64"), ("aarch64", "generic")])
def test_llvmlite_knows_every_feature(arch, cpu, capfd):
    llvm = pytest.importorskip("llvmlite.binding")
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(f"{arch}-unknown-linux-gnu").create_target_machine
    machine(cpu, llvm_features(floor(arch).with_features(architecture(arch).features)))
    assert capfd.readouterr().err == ""
    machine(cpu, "+avx3")
    assert "not a recognized feature" in capfd.readouterr().err


def test_llvm_sees_the_same_host():
    llvm = pytest.importorskip("llvmlite.binding")
    seen = {name for name, present in llvm.get_host_cpu_features().items() if present}
    known = set(llvm.get_host_cpu_features()) & set(architecture(HOST.arch).features)
    assert HOST.features & known == seen & known


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("x86-64+sse4.1", "/arch:SSE2"),
        ("x86-64-v2+avx2+fma", "/arch:AVX"),  # /arch:AVX2 would bring BMI
        ("x86-64-v3+avx512f", "/arch:AVX2"),  # /arch:AVX512 would bring BW, CD, DQ and VL
        ("x86-64-v4+gfni", "/arch:AVX512"),
        ("armv9-a", "/arch:armv8.2"),
    ],
)
def test_msvc_gets_the_best_option_that_the_target_covers(name, option):
    assert compiler_flags(parse_target(name), "msvc") == [option]


@pytest.mark.parametrize("name", ["x86-64", "x86-64-v2+avx", "x86-64-v3", "x86-64-v4"])
def test_clang_cl(name, tmp_path):
    target = parse_target(name)
    (tmp_path / "empty.c").touch()
    flags = ["--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "/arch:AVX512", *compiler_flags(target, "clang-cl")]
    listing = subprocess.check_output([require("clang-19"), *flags, "/E", "/clang:-dM", "empty.c"], cwd=tmp_path)
    defined = predefined_macros(listing.decode())
    assert {each.name for each in architecture("x86_64").table if each.macro in defined} == target.features
