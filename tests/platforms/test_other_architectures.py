"""An architecture with no targets of its own: POWER, cross-built and run under qemu."""

import pytest
from support.rigs import (
    PORTABLE,
    binaries,
    build,
    cross_variables,
    emulated_python,
    expected_digests,
    results,
    rig,
    unpacked,
)

pytestmark = pytest.mark.rig


def test_one_generic_variant_gives_the_same_bits_as_here():
    wheel = build(PORTABLE, **cross_variables("powerpc64le-linux-gnu", rig("ppc64le")))
    assert binaries(wheel) == ["kernels.abi3.so", "kernels.generic.abi3.so", "plain.abi3.so", "plain.generic.abi3.so"]
    python = emulated_python(rig("ppc64le"), "power9")  # As a POWER8, qemu 7.2 wrongly traps glibc's `mffsl`.
    report = results(unpacked(wheel), python, MSIMD_TARGET="x86-64-v2", PYTHONWARNINGS="error")
    assert (report["target"], report["digests"]) == ("generic", expected_digests())
