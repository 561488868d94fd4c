"""A variant's file name leads back to its loader and target."""

import pytest

from msimd_build.glue.variant_names import is_variant_of, named_variant, variant_filename
from msimd_build.targets import floor, parse_target


@pytest.mark.parametrize("loader", ["fast.abi3.so", "fäst.cpython-311-x86_64-linux-gnu.so", "fast.pyd"])
@pytest.mark.parametrize("name", ["x86-64", "x86-64+sse4.1", "x86-64-v4+avx512vnni", "armv8.2-a+dotprod"])
def test_round_trip(loader, name):
    file = variant_filename(loader, parse_target(name))
    assert named_variant(file) == (loader, parse_target(name))
    assert is_variant_of(loader, file)


@pytest.mark.parametrize("file", ["fast.abi3.so", "fast.pyi", "fast.avx2.so", "fast.x86-64.abi3.so", "last.x86-64.so"])
def test_other_files_are_not_variants(file):
    assert not is_variant_of("fast.so", file)


def test_an_architecture_without_a_table():
    assert is_variant_of("fast.so", variant_filename("fast.so", floor("s390x")))
