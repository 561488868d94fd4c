"""The manifest in a loader's binary."""

import sys

import pytest
from support.levels import LEVELS
from support.loaders import build_loader

from msimd_build.errors import UserError
from msimd_build.glue.manifest import Manifest, Variant, read_manifests
from msimd_build.glue.variant_names import variant_filename
from msimd_build.targets import floor

VARIANTS = tuple(Variant(target, variant_filename("fäst.abi3.so", target)) for target in reversed(LEVELS))
MANIFEST = Manifest("pkg.fäst", LEVELS[0].arch, VARIANTS, "pkg:choose", native=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the flags are GNU ld's")
def test_it_survives_the_linker_at_its_most_thorough(tmp_path):
    path = tmp_path / "fäst.abi3.so"
    flags = ["-O2", "-flto", "-fdata-sections", "-Wl,--gc-sections", "-s"]
    build_loader(path, "pkg.fäst", LEVELS, *flags, select="pkg:choose", native=True)
    assert read_manifests(path.read_bytes()) == [MANIFEST]


def test_one_for_each_architecture():
    generic = Manifest("m", "riscv64", (Variant(floor("riscv64"), "m.generic.so"),))
    assert read_manifests(f"{MANIFEST.embedded()}\0...{generic.embedded()}\0".encode()) == [MANIFEST, generic]
    assert read_manifests(b"\x7fELF") == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "has version 2"),
        ('"features":[', '"features":["avx99",', "avx99"),
        ('"module":', '"module":7,"was":', "damaged"),
        ('"variants":', '"variants":[],"was":', "damaged"),
        ('"select"', "\0", "damaged"),
        ("{", "[" * 100_000, "damaged"),
    ],
    ids=lambda value: value[:12].strip("\0"),
)
def test_a_bad_one_is_refused(old, new, message):
    with pytest.raises(UserError, match=message):
        read_manifests(MANIFEST.embedded().replace(old, new).encode())
