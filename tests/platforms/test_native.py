"""The sample that the rigs run, on whatever system this is. The workflow runs it on real macOS and Windows."""

import pytest
from support.levels import RUNNABLE
from support.rigs import assert_sound, expected_digests, native_wheel, results, unpacked

pytestmark = pytest.mark.rig


@pytest.mark.parametrize("level", RUNNABLE, ids=str)
def test_every_variant_gives_the_same_bits(level):
    assert results(unpacked(native_wheel()), MSIMD_TARGET=level)["digests"] == expected_digests()


def test_the_wheel_is_sound():
    assert_sound(native_wheel())
