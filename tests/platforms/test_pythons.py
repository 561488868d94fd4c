"""Newer Pythons, the free-threaded one, subinterpreters, and the oldest build tools that we support."""

import functools
import json
import re
import shutil
import sys
import tomllib

import pytest
from support.projects import ROOT
from support.rigs import (
    CMAKE_EXAMPLE,
    PORTABLE,
    SAMPLES,
    assert_sound,
    build,
    build_system,
    expected_digests,
    native_wheel,
    plugin,
    results,
    rig,
    run,
    unpacked,
)

pytestmark = pytest.mark.rig

VERSIONS = ["3.12", "3.13", "3.14", "3.14t", "3.15"]


def python(version):
    return (rig("pythons") / version / "bin/python",)


@functools.cache
def wheel(version):
    """One stable-ABI wheel serves all but the free-threaded Python."""
    if version != "3.14t":
        return native_wheel()
    path = f"{plugin()}:{rig('pythons') / 'site-3.14t'}"
    return build(PORTABLE, python(version), PYTHONPATH=path, MSIMD_BUILD_TARGETS="x86-64-v3")


@pytest.mark.parametrize("version", VERSIONS)
def test_the_same_bits_and_no_gil_where_there_was_none(version):
    report = results(unpacked(wheel(version)), python(version), PYTHONDEVMODE=1, PYTHONWARNINGS="error")
    assert (report["digests"], report["gil"]) == (expected_digests(), version != "3.14t")


def test_a_free_threaded_wheel_is_tagged_and_sound():
    assert "-cp314-cp314t-" in wheel("3.14t").name
    assert_sound(wheel("3.14t"))


def test_the_stable_abi_wheel_keeps_to_it():
    run(sys.executable, "-m", "abi3audit", "--strict", native_wheel())


@functools.cache
def built_by_3_15():
    return build(SAMPLES / "newest", python("3.15"), PYTHONPATH=f"{plugin()}:{rig('pythons') / 'site-3.15'}")


def test_a_kernel_module_that_3_15_builds_runs_on_3_11():
    code = "from newest.kernels import thrice; print(thrice(2))"
    assert run(sys.executable, "-c", code, cwd=unpacked(built_by_3_15())) == "6\n"


def test_each_way_in_which_a_module_may_start_on_3_15():
    site = unpacked(built_by_3_15())
    assert_sound(built_by_3_15())
    assert (site / "newest/exported.x86-64-v2.abi3-x86_64-linux-gnu.so").exists()
    code = """if True:
        import json
        from newest import both, cythonic, defined, exported
        found = [[each.__msimd_target__, each.created, *each.describe()] for each in (both, defined, exported)]
        print(json.dumps([cythonic.twice(2), cythonic.__msimd_target__ in cythonic.__msimd_targets__, *found]))
    """
    for target, widest in {"x86-64": "floor", "x86-64-v2": "sse4.2"}.items():
        printed = run(*python("3.15"), "-Xdev", "-Werror", "-c", code, cwd=site, MSIMD_TARGET=target)
        assert json.loads(printed) == [4, True, *[[target, 1, widest, 1]] * 3]


def in_subinterpreters(version, module):
    site = unpacked(wheel(version))
    shutil.copy(SAMPLES / "interpreters.py", site)
    return run(*python(version), "interpreters.py", module, cwd=site, MSIMD_TARGET="baseline").splitlines()


@pytest.mark.parametrize("version", VERSIONS)
def test_kernel_modules_work_in_subinterpreters(version):
    assert in_subinterpreters(version, "kernels") == ["x86-64"] * 5


@pytest.mark.parametrize("version", VERSIONS)
def test_an_extension_that_does_not_declare_support_is_still_refused_there(version):
    *refusals, in_main = in_subinterpreters(version, "plain")
    assert refusals == ["module portable.plain does not support loading in subinterpreters"] * 4
    assert in_main == "x86-64"


def test_the_oldest_llvmlite_and_setuptools():
    site = rig("oldest") / "site"
    (llvmlite,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["kernels"]
    assert list(site.glob(f"llvmlite-{re.search(r'>=([0-9.]+)', llvmlite)[1]}.0.dist-info"))
    old = build(PORTABLE, (sys.executable, "-S"), PYTHONPATH=f"{plugin()}:{site}", MSIMD_BUILD_TARGETS="x86-64-v3")
    assert results(unpacked(old))["digests"] == expected_digests()


def test_the_oldest_scikit_build_core():
    site, required = rig("oldest") / "site", build_system(CMAKE_EXAMPLE)["requires"][0]
    assert list(site.glob(f"scikit_build_core-{required.partition('>=')[2]}.0.dist-info"))
    old = build(CMAKE_EXAMPLE, (sys.executable, "-S"), PYTHONPATH=f"{plugin()}:{site}", MSIMD_BUILD_TARGETS="x86-64-v2")
    report = results(unpacked(old), project=CMAKE_EXAMPLE)
    assert report == {"targets": ["x86-64-v2"] * 2, "bytes": [0b1001_1001], "distance": 160}
