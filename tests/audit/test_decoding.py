"""Which features an instruction needs, and which bytes are instructions at all."""

import random

import pytest
from support.binaries import (
    ARM,
    LINUX,
    LINUX_ARM,
    SAMPLES,
    WINDOWS,
    WINDOWS_ARM,
    X86,
    compiled,
    linked,
    on,
    on_all,
    planted,
)

from msimd_build.targets import architecture, floor

# An instruction for each feature of the table.
INSTRUCTIONS = {
    "x86_64": {
        "cx16": "cmpxchg16b (%rdi)",
        "sahf": "lahf",
        "movbe": "movbe (%rdi), %eax",
        "adx": "adcx %ecx, %eax",
        "lzcnt": "lzcnt %ecx, %eax",
        "popcnt": "popcnt %ecx, %eax",
        "bmi": "andn %ecx, %edx, %eax",
        "bmi2": "shlx %ecx, %edx, %eax",
        "aes": "aesenc %xmm1, %xmm0",
        "pclmul": "pclmulqdq $0, %xmm1, %xmm0",
        "sha": "sha1msg1 %xmm1, %xmm0",
        "gfni": "gf2p8mulb %xmm1, %xmm0",
        "sse3": "haddps %xmm1, %xmm0",
        "ssse3": "pshufb %xmm1, %xmm0",
        "sse4.1": "pmulld %xmm1, %xmm0",
        "sse4.2": "crc32l %ecx, %eax",
        "xsave": "xsave (%rdi)",
        "avx": "vaddps %ymm2, %ymm1, %ymm0",
        "f16c": "vcvtph2ps %xmm1, %ymm0",
        "fma": "vfmadd231ps %ymm2, %ymm1, %ymm0",
        "avx2": "vpaddd %ymm2, %ymm1, %ymm0",
        "vaes": "vaesenc %ymm2, %ymm1, %ymm0",
        "vpclmulqdq": "vpclmulqdq $0, %ymm2, %ymm1, %ymm0",
        "avxvnni": ".byte 0xc4, 0xe2, 0x75, 0x50, 0xc2",  # {vex} vpdpbusd
        "avx512f": "vaddps %zmm2, %zmm1, %zmm0",
        "avx512cd": "vplzcntd %zmm1, %zmm0",
        "avx512dq": "vpmullq %zmm2, %zmm1, %zmm0",
        "avx512bw": "vpaddb %zmm2, %zmm1, %zmm0",
        "avx512vl": "vaddps %ymm17, %ymm1, %ymm0",
        "avx512ifma": "vpmadd52luq %zmm2, %zmm1, %zmm0",
        "avx512vpopcntdq": "vpopcntd %zmm1, %zmm0",
        "avx512bitalg": "vpopcntb %zmm1, %zmm0",
        "avx512vbmi": "vpermb %zmm2, %zmm1, %zmm0",
        "avx512vbmi2": "vpshldvd %zmm2, %zmm1, %zmm0",
        "avx512vnni": "vpdpbusd %zmm2, %zmm1, %zmm0",
        "avx512bf16": "vdpbf16ps %zmm2, %zmm1, %zmm0",
        "avx512fp16": "vaddph %zmm2, %zmm1, %zmm0",
    },
    "aarch64": {
        "crc": "crc32cx w0, w1, x2",
        "lse": "ldaddal x0, x1, [x2]",
        "rdm": "sqrdmlah v0.4s, v1.4s, v2.4s",
        "rcpc": "ldapr x0, [x1]",
        "aes": "pmull v0.1q, v1.1d, v2.1d",
        "sha2": "sha256h q0, q1, v2.4s",
        "complxnum": "fcmla v0.4s, v1.4s, v2.4s, #90",
        "fullfp16": "fmadd h0, h1, h2, h3",
        "fp16fml": "fmlal v0.4s, v1.4h, v2.4h",
        "dotprod": "udot v0.4s, v1.16b, v2.4b[1]",
        "bf16": "bfdot v0.4s, v1.8h, v2.8h",
        "i8mm": "usdot v0.4s, v1.16b, v2.16b",
        "sve": "whilelo p0.s, x0, x1",
        "sve2": "smlalb z0.s, z1.h, z2.h",
    },
}
HARMLESS = {
    "x86_64": "endbr64; rep bsf %ecx, %eax; pause; prefetchw (%rdi); nopw 0(%rax,%rax); rdsspq %rax; cpuid; xgetbv",
    "aarch64": "bti c; paciasp; autiasp; xpaclri; yield; csdb; dmb ish; isb; mrs x0, tpidr_el0; dc zva, x0",
}
# As data, these must raise no alarm.
DISGUISES = {"x86_64": "vzeroupper; lzcnt %ecx, %eax", "aarch64": "sdot v0.4s, v1.16b, v2.16b; rdvl x0, #1"}


@pytest.fixture
def features(audit):
    def of(content):
        (binary,) = audit({"pkg/sample.so": content}).binaries
        return set(binary.features)

    return of


def assembled(platform, text, *flags):
    return linked(
        platform,
        *flags,
        f"-I{SAMPLES}",
        "-Qunused-arguments",
        "-xassembler",
        "-",
        source=text.replace(";", "\n") + "\n",
    )


@on(LINUX, LINUX_ARM)
def test_every_feature_of_the_table_is_recognised(audit, platform):
    table, samples = architecture(platform.arch), INSTRUCTIONS[platform.arch]
    assert samples.keys() == table.features.keys() - floor(platform.arch).features
    preamble = ".arch armv9.4-a+sve2+i8mm+bf16+fp16fml+aes+sha2;" if platform is LINUX_ARM else ""
    functions = "".join(
        f".type {name}, %function; {name}: {text}; ret; .size {name}, .-{name};" for name, text in samples.items()
    )
    found = {}
    for finding in audit({platform.file(platform.targets[0]): assembled(platform, preamble + functions)}).findings:
        if finding.site:
            found[finding.site.function] = set(finding.features)
    assert found.keys() == samples.keys()
    for name, needed in found.items():
        assert name in needed and needed <= table.closure([name]), name


@pytest.mark.parametrize(
    ("platform", "assembly", "feature"),
    [
        (LINUX, "vfmaddps %ymm3, %ymm2, %ymm1, %ymm0", "fma4"),
        (LINUX, "rdrand %eax", "rdrand"),
        (LINUX_ARM, "eor3 v0.16b, v1.16b, v2.16b, v3.16b", "sha3"),
        (LINUX_ARM, "pacia x0, x1", "pauth"),
        (LINUX_ARM, "ldapur x0, [x1, #8]", "rcpc_immo"),
    ],
)
def test_a_feature_that_no_target_has(features, platform, assembly, feature):
    assert features(planted(platform, assembly)) == {feature}


@on_all
def test_harmless_encodings(features, platform):
    assert features(planted(platform, HARMLESS[platform.arch])) == set()


def test_xgetbv_is_harmless_only_with_cpuid(features):
    assert features(planted(LINUX, "xgetbv")) == {"xsave"}


def test_cntd_is_harmless_only_in_an_unwinder(features):
    assert features(planted(LINUX_ARM, "cntd x0")) == {"sve"}


def test_outline_atomics_are_harmless_and_inline_ones_are_not(features, audit):
    source = "long add(long *cell) { return __atomic_fetch_add(cell, 1, 5) + __sync_val_compare_and_swap(cell, 1, 2); }"
    gcc = ("aarch64-linux-gnu-gcc", "-O2", "-shared", "-fPIC", "-xc", "-")
    outline = compiled(*gcc, "-moutline-atomics", source=source)
    assert b"__aarch64_ldadd8" in outline and features(outline) == set()
    assert not audit({"pkg/sample.so": outline}).binaries[0].probes_cpu
    assert features(compiled(*gcc, "-moutline-atomics", "-s", source=source)) == set()
    assert features(compiled(*gcc, "-march=armv8.1-a", source=source)) == {"lse"}


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc", "x86_64-w64-mingw32-gcc"])
def test_what_gcc_links_in_is_harmless(features, compiler):
    source = "extern int _Unwind_Backtrace(void *, void *); int trace(void) { return _Unwind_Backtrace(0, 0); }"
    assert features(compiled(compiler, "-shared", "-fPIC", "-static-libgcc", "-xc", "-", source=source)) == set()


@on(LINUX, LINUX_ARM)
def test_bytes_that_run_but_do_not_decode_are_a_finding(audit, platform):
    nonsense = ".byte 0x06" if platform is LINUX else ".inst 0xffffffff"
    findings = audit({platform.file(platform.targets[0]): planted(platform, nonsense)}).findings
    assert [finding.site.function for finding in findings if finding.kind == "undecodable"] == ["planted"]


@on_all
def test_data_that_a_function_jumps_over(features, platform):
    jump, branch = ("jmp", "jz") if platform in X86 else ("b", "b.eq")
    assert features(planted(platform, f"{jump} 1f; {DISGUISES[platform.arch]}; 1: nop")) == set()
    assert len(features(planted(platform, f"{branch} 1f; {DISGUISES[platform.arch]}; 1: nop"))) == 2


@on_all
def test_a_constant_that_a_function_reads(features, platform):
    load = "movq 1f(%rip), %rax" if platform in X86 else "ldr x0, 1f"
    assert features(planted(platform, f"{load}; ret; .p2align 3; 1: {DISGUISES[platform.arch]}")) == set()


@on(LINUX, LINUX_ARM)
@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["symbols", "stripped"])
def test_a_table_between_functions(audit, platform, flags):
    """As in hand-written cryptography. The function after it must still be checked."""
    table = ", ".join(map(str, random.Random(1).randbytes(4096)))
    address, last = (
        ("lea 1f(%rip), %rax", "popcnt %ecx, %eax") if platform is LINUX else ("adr x0, 1f", "crc32b w0, w0, w1")
    )
    function = ".globl {0}; .type {0}, %function; {0}: {1}; ret; .size {0}, .-{0};".format
    text = f"{function('before', address)} .p2align 4; 1: .byte {table}; {function('after', last)}"
    content = assembled(platform, text if platform is LINUX else f".arch armv8-a+crc; {text}", *flags)
    report = audit({platform.file(platform.targets[0]): content})
    assert [finding.site.function for finding in report.findings if finding.site] == ["after"]
    is_declared = platform is LINUX_ARM and not flags  # By the assembler's `$d`.
    assert [note.kind for note in report.notes] == ([] if is_declared else ["data-in-code"])


@on_all
def test_the_cases_of_a_switch_are_code(features, platform):
    last, feature = ("lzcnt %ecx, %ecx", "lzcnt") if platform in X86 else (".inst 0x1ac24020", "crc")
    assert features(linked(platform, SAMPLES / "switch.c", f'-DLAST_CASE="{last}"')) == {feature}


@on_all
def test_a_function_that_only_a_pointer_leads_to_is_code(features, platform):
    """It has no symbol, and no entry in an unwind table."""
    body, feature = ("lzcnt %ecx, %eax", "lzcnt") if platform in X86 else (".inst 0x1ac24020", "crc")
    source = f'static void hidden(void) {{ __asm__("{body}"); }} __attribute__((used)) void (*pointer)(void) = hidden;'
    strip = {"ELF": ["-s"], "PE": [], "Mach-O": ["-Wl,-x,-no_function_starts"]}[platform.format]
    assert features(linked(platform, "-fno-asynchronous-unwind-tables", *strip, "-xc", "-", source=source)) == {feature}


@on(*ARM)
def test_reading_an_identification_register_is_a_probe(audit, platform):
    (binary,) = audit({"pkg/sample.so": planted(platform, "mrs x0, midr_el1")}).binaries
    assert binary.probes_cpu and binary.features == ()


def test_asking_libgcc_what_the_cpu_has_is_a_probe(audit):
    (binary,) = audit({"pkg/sample.so": planted(LINUX, "movq __cpu_model@GOTPCREL(%rip), %rax")}).binaries
    assert binary.probes_cpu


def test_msvcs_tables_for_a_switch_are_data(features):
    assert features(assembled(WINDOWS, '.include "msvc_switch.s"')) == {"popcnt"}


def test_msvcs_own_dispatch_is_a_note_where_it_really_guards(audit):
    """Its vectoriser adds SSE4.2 and AVX2 loops, behind a test of a variable that its runtime sets."""
    file = WINDOWS.file("x86-64")
    report = audit({file: assembled(WINDOWS, '.include "isa_available.s"')})
    *named, also_called_freely = [finding.site for finding in report.findings if finding.site]
    misguarded = ["after_the_test", "wrong_way", "too_low_a_level", "register_overwritten", "flags_overwritten"]
    assert [site.function for site in named] == ["unguarded", *misguarded]
    assert also_called_freely.instruction.startswith("ptest")
    (note,) = report.notes
    helper, *guarded = note.message.rpartition(": ")[2].split(", ")
    assert (note.kind, guarded) == ("own-dispatch", ["guarded", "in_a_register", "in_a_switch"])
    assert int(helper, 16) < named[0].address  # It has no name, as it is not exported.
    assert not report.binaries[0].probes_cpu  # Every file that MSVC links has that CPUID.


def test_msvcs_table_after_a_call_that_never_returns(features):
    assert features(assembled(WINDOWS_ARM, '.include "msvc_arm_switch.s"')) == {"crc"}


@on(LINUX, WINDOWS)
def test_what_windows_itself_needs_is_no_finding_there(audit, platform):
    findings = audit({platform.file("x86-64"): planted(platform, "sahf")}).findings
    assert [finding.features for finding in findings if finding.site] == ([] if platform is WINDOWS else [("sahf",)])
