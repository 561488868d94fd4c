"""A wheel built by a musl CPython, which has no llvmlite, from kernel objects made here."""

import functools

import pytest
from support.kernels import new_folder
from support.rigs import (
    PORTABLE,
    assert_sound,
    build,
    build_in,
    copy_of,
    expected_digests,
    msimd,
    plugin,
    results,
    rig,
    unpacked,
)

pytestmark = pytest.mark.rig


def python():
    return (rig("musl") / "bin/python3.11",)


@functools.cache
def variables():
    objects = new_folder() / "objects"
    msimd("build", "--objects", objects, cwd=copy_of(PORTABLE))
    return {"PYTHONPATH": f"{plugin()}:{rig('musl') / 'site'}", "MSIMD_BUILD_OBJECTS": objects}


@functools.cache
def wheel():
    return build(PORTABLE, python(), **variables())


@pytest.mark.parametrize(("cpu", "target", "widest"), [("qemu64", "x86-64", "floor"), ("Haswell", "x86-64-v3", "avx2")])
def test_each_cpu_gets_its_variant_and_the_same_bits_as_here(cpu, target, widest):
    report = results(unpacked(wheel()), ("qemu-x86_64", "-cpu", f"{cpu},check=off", *python()))
    assert (report["target"], report["plain"], report["digests"]) == (target, widest, expected_digests())


def test_this_cpu_does_too():
    assert results(unpacked(wheel()), python())["digests"] == expected_digests()


def test_the_wheel_is_sound():
    assert_sound(wheel())


def test_objects_from_other_source_are_refused():
    project = copy_of(PORTABLE)
    source = project / "portable/kernels.py"
    source.write_text(source.read_text().replace("255)", "254)"))
    with pytest.raises(AssertionError, match="were made with another source"):
        build_in(project, python(), **variables())


def test_without_objects_the_error_says_how_to_make_them():
    with pytest.raises(AssertionError, match="msimd build --objects"):
        build(PORTABLE, python(), PYTHONPATH=variables()["PYTHONPATH"])
