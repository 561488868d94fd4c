"""Wheels cross-built for Linux on aarch64, under qemu."""

import functools

import pytest
from support.rigs import (
    CMAKE_EXAMPLE,
    EXAMPLE,
    PORTABLE,
    assert_sound,
    build,
    cross_variables,
    emulated_python,
    expected_digests,
    plugin,
    results,
    rig,
    run,
    unpacked,
)

pytestmark = pytest.mark.rig


@functools.cache
def wheel(project):
    return build(project, **cross_variables("aarch64-linux-gnu", rig("aarch64")))


def results_on(cpu, project=PORTABLE, **env):
    return results(unpacked(wheel(project)), emulated_python(rig("aarch64"), cpu), project, **env)


@pytest.mark.parametrize(
    ("cpu", "target", "widest"),
    [
        ("cortex-a53", "armv8-a", "floor"),
        ("neoverse-n1", "armv8.2-a+dotprod", "dotprod"),
        ("a64fx", "armv8.2-a+sve", "sve"),
        ("max,sve=off", "armv8.2-a+dotprod+i8mm", "i8mm"),
        ("max,sve128=on", "armv9-a+i8mm", "sve2"),
        ("max,sve256=on", "armv9-a+i8mm", "sve2"),
    ],
)
def test_each_cpu_gets_its_variant_and_the_same_bits_as_here(cpu, target, widest):
    report = results_on(cpu)
    assert (report["target"], report["plain"]) == (target, widest)
    assert report["digests"] == expected_digests()


@pytest.mark.parametrize(
    ("cpu", "target"),
    [
        ("cortex-a53", "armv8-a"),
        ("neoverse-n1", "armv8.2-a+dotprod"),
        ("a64fx", "armv8-a"),
        ("max", "armv8.2-a+dotprod"),
    ],
)
def test_the_example(cpu, target):
    assert results_on(cpu, EXAMPLE) == {"targets": [target, target], "digests": expected_digests(EXAMPLE)}


def test_a_cross_build_with_cmake():
    root = rig("aarch64")
    variables = cross_variables("aarch64-linux-gnu", root)
    variables["CFLAGS"] = variables.pop("CPPFLAGS")  # which CMake does not read
    system = "-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64"
    built = build(CMAKE_EXAMPLE, CMAKE_ARGS=system, MSIMD_BUILD_TARGETS="armv8.2-a+sve", **variables)
    assert_sound(built)
    for cpu, target in {"cortex-a53": "armv8-a", "a64fx": "armv8.2-a+sve"}.items():
        report = results(unpacked(built), emulated_python(root, cpu), CMAKE_EXAMPLE)
        assert report == {"targets": [target] * 2, "bytes": [0b1001_1001], "distance": 160}


def test_one_setting_serves_both_architectures():
    report = results_on("max", MSIMD_TARGET="x86-64-v2,armv9-a+i8mm", MSIMD_DISABLE="avx2,sve", PYTHONWARNINGS="error")
    assert report["target"] == "armv8.2-a+dotprod+i8mm"


def test_python_reads_the_cpu_as_the_loader_does():
    code = "from msimd_build.targets import host_target; print(host_target())"
    host = run(*emulated_python(rig("aarch64"), "a64fx"), "-c", code, cwd=plugin())
    assert host == "armv8.2-a+aes+sha2+sve\n"


@pytest.mark.parametrize("project", [PORTABLE, EXAMPLE], ids=lambda path: path.name)
def test_the_wheel_is_tagged_and_sound(project):
    assert wheel(project).name.endswith("-cp311-abi3-linux_aarch64.whl")
    assert_sound(wheel(project))
