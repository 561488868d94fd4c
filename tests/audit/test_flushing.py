"""A library that turns on flush-to-zero when it is loaded changes the results of all other code."""

import pytest
from support.binaries import LINUX, LINUX_ARM, MAC, MAC_ARM, SAMPLES, compiled, linked, on, on_all, planted

FLUSH = {
    "x86_64": "stmxcsr -8(%rsp); orl $0x8040, -8(%rsp); ldmxcsr -8(%rsp)",
    "aarch64": "mrs x0, fpcr; orr x0, x0, #0x1000000; msr fpcr, x0",
}
RESTORE = {"x86_64": "nop; ldmxcsr -16(%rsp)", "aarch64": "nop; msr fpcr, x1"}


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc", "x86_64-w64-mingw32-gcc"])
@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["symbols", "stripped"])
def test_the_object_that_fast_math_links_in(audit, compiler, flags):
    """It is named outright, because GCC 13 stopped adding it to libraries."""
    command = (compiler, "-shared", "-fPIC", SAMPLES / "module.c", *flags)
    whole = ("-Wl,--whole-archive", "-l:crtfastmath.o", "-Wl,--no-whole-archive")
    (finding,) = audit({"pkg/sample.so": compiled(*command, *whole)}).findings
    assert (finding.kind, finding.file) == ("flush-to-zero", "pkg/sample.so")
    assert finding.site.instruction.lower().startswith(("ldmxcsr", "msr fpcr"))
    assert flags or finding.site.function == "set_fast_math"
    assert audit({"pkg/sample.so": compiled(*command)}).findings == []


@on_all
def test_in_a_function_that_a_constructor_calls(audit, platform):
    # The C runtime on Windows puts a null pointer at each end of the list of constructors.
    ends = [SAMPLES / "constructor_list.c"] if platform.format == "PE" else []
    (finding,) = audit({"pkg/sample.so": planted(platform, FLUSH[platform.arch], "-DCONSTRUCTOR", *ends)}).findings
    assert (finding.kind, finding.site.function) == ("flush-to-zero", "planted")


@on(MAC, MAC_ARM)
def test_with_the_chained_fixups_of_newer_macos(audit, platform):
    content = planted(platform, FLUSH[platform.arch], "-DCONSTRUCTOR", "-Wl,-fixup_chains")
    assert [finding.kind for finding in audit({"pkg/sample.so": content}).findings] == ["flush-to-zero"]


@on(LINUX, LINUX_ARM, MAC)
def test_in_the_function_that_executes_a_module(audit, platform):
    assembly = FLUSH[platform.arch].replace(";", "\\n")
    source = f"""
        static int execute(void *module) {{ __asm__("{assembly}"); return 0; }}
        static struct {{ int slot; void *value; }} slots[] = {{{{2, execute}}, {{0}}}};
        void *PyInit_fast(void) {{ return slots; }}
    """
    (finding,) = audit({"pkg/sample.so": linked(platform, "-xc", "-", source=source)}).findings
    assert (finding.kind, finding.site.function) == ("flush-to-zero", "execute")


@on_all
def test_in_a_function_that_does_not_run_at_load_it_is_a_note(audit, platform):
    report = audit({"pkg/sample.so": planted(platform, FLUSH[platform.arch])})
    assert (report.findings, [note.kind for note in report.notes]) == ([], ["flush-to-zero"])


@on(LINUX, LINUX_ARM)
def test_a_flush_that_is_undone_is_harmless(audit, platform):
    assembly = f"{FLUSH[platform.arch]}; {RESTORE[platform.arch]}"
    report = audit({"pkg/sample.so": planted(platform, assembly, "-DCONSTRUCTOR")})
    assert report.findings == report.notes == []


def test_setting_the_rounding_mode_is_harmless(audit):
    report = audit({"pkg/sample.so": planted(LINUX, FLUSH["x86_64"].replace("0x8040", "0x6000"), "-DCONSTRUCTOR")})
    assert report.findings == report.notes == []
