"""Architectures with no targets of their own. POWER is cross-built, and run under qemu."""

import pytest
from support.projects import refusal
from support.rigs import (
    PORTABLE,
    binaries,
    build_in,
    copy_of,
    cross_variables,
    emulated_python,
    expected_digests,
    msimd,
    results,
    rig,
    unpacked,
)

pytestmark = pytest.mark.rig


def test_one_generic_variant_gives_the_same_bits_as_here():
    project, variables = copy_of(PORTABLE), cross_variables("powerpc64le-linux-gnu", rig("ppc64le"))
    msimd("build", "--objects", "--arch", "ppc64le", cwd=project)  # llvmlite has no wheel for POWER.
    wheel = build_in(project, MSIMD_BUILD_OBJECTS="build/msimd-objects", **variables)
    assert binaries(wheel) == ["kernels.abi3.so", "kernels.generic.abi3.so", "plain.abi3.so", "plain.generic.abi3.so"]
    python = emulated_python(rig("ppc64le"), "power9")  # As a POWER8, qemu 7.2 wrongly traps glibc's `mffsl`.
    report = results(unpacked(wheel), python, MSIMD_TARGET="x86-64-v2", PYTHONWARNINGS="error")
    assert (report["target"], report["digests"]) == ("generic", expected_digests())


@pytest.mark.parametrize("arch", ["i686", "s390x", "riscv64"])
def test_kernels_are_refused_where_they_could_be_wrong(arch):
    said = refusal(copy_of(PORTABLE), CC=f"clang-19 --target={arch}-linux-gnu")
    assert f"kernels cannot be compiled for {arch}" in said
