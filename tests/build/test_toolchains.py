"""What a compiler builds for is learnt from the compiler."""

import subprocess

import pytest
from support.tools import require

from msimd_build.build import extension_suffix, find_toolchains
from msimd_build.build.flags import plain, target_flags, verify
from msimd_build.build.toolchain import program_of
from msimd_build.build.universal import universal_binary
from msimd_build.errors import UserError
from msimd_build.targets import parse_target


@pytest.mark.parametrize(
    ("command", "family", "triple", "suffix"),
    [
        ("aarch64-linux-gnu-gcc", "gcc", "aarch64-unknown-linux-gnu", ".abi3.so"),
        ("x86_64-w64-mingw32-gcc", "gcc", "x86_64-w64-windows-gnu", ".pyd"),
        ("musl-gcc", "gcc", "x86_64-unknown-linux-gnu", ".abi3.so"),
        ("clang-19 --driver-mode=cl", "clang-cl", "x86_64-pc-windows-msvc", ".pyd"),
        ("clang-19 --target=arm64-apple-macos11", "clang", "arm64-apple-macosx11.0", ".abi3.so"),
        ("clang-19 --target=riscv64-linux-gnu", "clang", "riscv64-unknown-linux-gnu", ".abi3.so"),
    ],
)
def test_cross_compilers_named_in_cc(monkeypatch, command, family, triple, suffix):
    require(command.split()[0])
    monkeypatch.setenv("CC", command)
    (toolchain,) = find_toolchains()
    assert (toolchain.family, toolchain.triple, extension_suffix(toolchain)) == (family, triple, suffix)


@pytest.mark.parametrize(
    ("archflags", "archs"),
    [("-arch x86_64 -arch arm64", ["aarch64", "x86_64"]), ("-arch arm64", ["aarch64"]), ("", ["x86_64"])],
)
def test_archflags(monkeypatch, archflags, archs):
    monkeypatch.setenv("CC", f"{require('clang-19')} --target=x86_64-apple-macos11")
    monkeypatch.setenv("ARCHFLAGS", archflags)
    assert [toolchain.arch for toolchain in find_toolchains()] == archs


def test_flags_that_ours_do_not_undo_are_taken_off(monkeypatch):
    monkeypatch.setenv("CC", require("x86_64-linux-gnu-gcc"))
    monkeypatch.setenv("CFLAGS", "-mavxvnni -mavx512bf16 -mfma4 -mxop -mtbm -msse4a")
    (toolchain,) = find_toolchains()
    target = parse_target("x86-64-v4")
    verify([*plain(toolchain.cc, toolchain), *target_flags(toolchain, target)], toolchain, target)


def test_a_quote_left_open_names_its_variable(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-I/home/o'brien/include")
    with pytest.raises(UserError, match="CFLAGS cannot be split into words: No closing quotation"):
        find_toolchains()


def test_archflags_mean_nothing_off_macos(monkeypatch):
    monkeypatch.setenv("ARCHFLAGS", "-arch x86_64 -arch arm64")
    assert len(find_toolchains([require("aarch64-linux-gnu-gcc")])) == 1


def test_a_universal_file_holds_its_slices(tmp_path):
    slices = {}
    for arch in ("arm64", "x86_64"):
        command = [require("clang-19"), f"--target={arch}-apple-macos11", "-c", "-x", "c", "-", "-o", "-"]
        slices[arch] = subprocess.run(
            command, input=b"int f(void) { return 1; }", capture_output=True, check=True
        ).stdout
    (tmp_path / "fat").write_bytes(universal_binary(list(slices.values())))
    for arch, data in slices.items():
        subprocess.run([require("llvm-lipo-19"), "fat", "-thin", arch, "-output", arch], cwd=tmp_path, check=True)
        assert (tmp_path / arch).read_bytes() == data


def test_mingw_gcc_spills_avx_registers_without_assuming_alignment(tmp_path):
    (toolchain,) = find_toolchains([require("x86_64-w64-mingw32-gcc")])
    command = [*toolchain.cc, *target_flags(toolchain, parse_target("avx2")), "-c", "-x", "c", "-", "-o"]
    source = b'__asm__("vmovaps %ymm0, (%rsp)");'
    subprocess.run([*command, tmp_path / "a.o"], input=source, check=True)
    assert bytes.fromhex("c5fc110424") in (tmp_path / "a.o").read_bytes()  # vmovups


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("clang-19 -march=znver4 -mavx512vnni -mamx-tile -mxop -Ofast", "x86-64-v2"),
        ("clang-19 --driver-mode=cl /arch:AVX512 /clang:-mavx2 /fp:fast", "x86-64"),
        ("aarch64-linux-gnu-gcc -mcpu=neoverse-v1", "armv8-a"),
        ("clang-19 --target=arm64-apple-macos11 -mcpu=apple-m2", "armv8.2-a+dotprod"),
    ],
)
def test_others_flags_are_undone(command, target):
    require(command.split()[0])
    (toolchain,), target = find_toolchains(command.split()), parse_target(target)
    with pytest.raises(UserError, match="would use"):
        verify(toolchain.cc, toolchain, target)
    verify([*plain(toolchain.cc, toolchain), *target_flags(toolchain, target)], toolchain, target)


def test_a_forwarded_flag_goes_with_its_forwarder():
    flags = ["cc", "-Xpreprocessor", "-fopenmp", "-Xarch_x86_64", "-mavx2", "-Xlinker", "--as-needed", "-I.", "-O2"]
    assert plain(flags, find_toolchains([require("aarch64-linux-gnu-gcc")])[0]) == (
        "cc",
        "-Xlinker",
        "--as-needed",
        "-I.",
    )


@pytest.mark.parametrize("program", ["ccache /usr/bin/gcc", "/opt/x/cc", "C:\\VC\\cl.exe"])
def test_the_program_is_told_from_its_flags(program):
    assert program_of([*program.split(), "/nologo", "-O2"]) == tuple(program.split())
