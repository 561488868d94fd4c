"""Wheels for macOS, compiled, linked and audited here. Nothing runs them."""

import functools
import re
import shutil

import pytest
from support.kernels import new_folder
from support.rigs import PORTABLE, assert_sound, binaries, build, copy_of, msimd, rig, run, unpacked

from msimd_build.glue.manifest import read_manifests

pytestmark = pytest.mark.rig

M1 = "armv8.2-a+aes+complxnum+dotprod+fp16fml+rcpc+sha2"
ARCHFLAGS = {"x86_64": "-arch x86_64", "arm64": "-arch arm64", "universal2": "-arch arm64 -arch x86_64"}
VARIANTS = {"x86_64": ["x86-64", "x86-64-v4"], "arm64": [M1, "armv9-a+aes+fp16fml+i8mm+sha2"]}
OLDEST = {"x86_64": "10.13", "arm64": "11.0", "universal2": "10.13"}


@functools.cache
def wheel(platform):
    """As cibuildwheel builds it: with an arm64 Python's settings, whatever ARCHFLAGS asks for."""
    python, sdk = rig("macos") / "python", rig("macos") / "sdk"
    data = "_sysconfigdata__darwin_darwin"
    shutil.copy(python / f"lib/python3.11/{data}.py", folder := new_folder())
    compiler = f"clang-19 --target=arm64-apple-darwin -isysroot {sdk}"
    variables = {"MSIMD_BUILD_TARGETS": "x86-64-v4,armv9-a+i8mm"}
    if platform == "x86_64":  # An Intel Mac has no llvmlite.
        options = ["--objects", folder / "objects", "--system", "macos", "--arch", "x86_64"]
        msimd("build", *options, cwd=copy_of(PORTABLE), **variables)
        variables["MSIMD_BUILD_OBJECTS"] = folder / "objects"
    # On a Mac, setuptools adds ARCHFLAGS to the other two itself.
    return build(
        PORTABLE,
        CC=compiler,
        ARCHFLAGS=ARCHFLAGS[platform],
        CFLAGS=f"-O2 -I{python}/include/python3.11 {ARCHFLAGS[platform]}",
        LDSHARED=f"{compiler} -bundle -undefined dynamic_lookup -fuse-ld=lld {ARCHFLAGS[platform]}",
        MACOSX_DEPLOYMENT_TARGET=OLDEST[platform],
        PYTHONPATH=folder,
        _PYTHON_SYSCONFIGDATA_NAME=data,
        _PYTHON_HOST_PLATFORM=f"macosx-{OLDEST[platform]}-{platform}",
        **variables,
    )


def architectures(platform):
    return ["x86_64", "arm64"] if platform == "universal2" else [platform]


@pytest.mark.parametrize("platform", ARCHFLAGS)
def test_the_wheel_has_the_variants_of_its_architectures_and_is_sound(platform):
    assert wheel(platform).name.endswith(f"-cp311-abi3-macosx_{OLDEST[platform].replace('.', '_')}_{platform}.whl")
    variants = [f"kernels.{target}.abi3.so" for arch in architectures(platform) for target in VARIANTS[arch]]
    assert {name for name in binaries(wheel(platform)) if "kernels" in name} == {"kernels.abi3.so", *variants}
    assert_sound(wheel(platform))


@pytest.mark.parametrize("module", ["kernels", "plain"])
def test_a_universal_loader_has_both_architectures(module):
    loader = unpacked(wheel("universal2")) / f"portable/{module}.abi3.so"
    assert sorted(run("llvm-lipo-19", "-archs", loader).split()) == ["arm64", "x86_64"]
    assert sorted(manifest.arch for manifest in read_manifests(loader.read_bytes())) == ["aarch64", "x86_64"]


def test_an_extension_keeps_what_every_arm_mac_has():
    sample = unpacked(wheel("arm64")) / f"portable/plain.{M1}.abi3.so"
    assert {"sdot", "aese", "eor3", "ldaddal"} <= set(re.findall(r"\w+", run("llvm-objdump-19", "-d", sample)))


def test_every_file_is_a_bundle_for_the_deployment_target_that_needs_only_python_and_libsystem():
    system = (rig("macos") / "sdk/usr/lib/libSystem.tbd").read_text()
    for path in unpacked(wheel("universal2")).rglob("*.so"):
        headers = run("llvm-objdump-19", "--macho", "--arch=all", "--private-headers", path)
        assert "BUNDLE" in headers
        assert sorted(re.findall(r"(?:minos|\n +version) (1[01]\.\d+)\n", headers)) == ["10.13", "11.0"]
        # With dynamic_lookup, the linker would not mention a symbol that nothing defines.
        needed = re.findall(r"^_\S+$", run("llvm-nm-19", "--arch=all", "-u", "-j", path), re.MULTILINE)
        assert [name for name in needed if not re.match("__?Py", name) and name not in system] == []
        assert f"_PyInit_{path.name.partition('.')[0]}" in run("llvm-nm-19", "--arch=all", "-gUj", path).split()
