"""The example's one wheel, on every kind of x86-64."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.levels import HOST
from support.projects import (
    HOSTILE_FLAGS,
    ROOT,
    build_sdist,
    build_wheel,
    copy_checkout,
    copy_project,
    python,
    succeeded,
    unpacked,
    x86_only,
)
from support.tools import require

from msimd_build.targets import parse_target

pytestmark = x86_only

EXAMPLE = ROOT / "example_project"
TARGETS = ["x86-64-v4+avx512vnni", "x86-64-v4", "x86-64-v3", "x86-64-v2", "x86-64"]
RUNNABLE = [name for name in TARGETS if HOST.includes(parse_target(name))]
CPUS = {
    "qemu64": "x86-64",
    **dict.fromkeys(["Nehalem", "SandyBridge", "Opteron_G5"], "x86-64-v2"),
    "Haswell": "x86-64-v3",
    **{f"Haswell,-{feature}": "x86-64-v2" for feature in ("xsave", "fma", "bmi2", "movbe", "abm")},
}


def report(wheel, cpu=None, **variables):
    script = Path(__file__).with_name("results.py")
    return json.loads(succeeded(python("-S", script, cpu=cpu, PYTHONPATH=wheel.site, **variables)))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """From its sdist, by a builder with unfortunate habits."""
    sdist = build_sdist(copy_project(EXAMPLE, tmp_path_factory.mktemp("example") / "project"))
    return build_wheel(sdist, CFLAGS=HOSTILE_FLAGS)


@pytest.fixture(scope="module")
def native(wheel):
    return report(wheel)


def test_this_cpu_gets_its_best_variant(native):
    assert native["targets"] == [RUNNABLE[0]] * 2


@pytest.mark.parametrize("target", RUNNABLE[1:])
def test_every_variant_gives_the_same_bits(wheel, native, target):
    assert report(wheel, MSIMD_TARGET=target) == {"targets": [target] * 2, "digests": native["digests"]}


@pytest.mark.parametrize(("cpu", "target"), CPUS.items())
def test_emulated_cpus_get_the_right_variant_and_the_same_bits(wheel, native, cpu, target):
    assert report(wheel, cpu) == {"targets": [target] * 2, "digests": native["digests"]}


def test_its_own_tests_pass_on_every_variant(wheel):
    options = ["-p", "no:cacheprovider", "--msimd-targets=all"]
    output = succeeded(python("-m", "pytest", *options, EXAMPLE / "tests", PYTHONPATH=wheel.site))
    assert re.findall(r"(?m)^(x86\S+) +\d+ passed$", output) == RUNNABLE[::-1]


def test_it_is_abi3(wheel):
    pytest.importorskip("abi3audit")
    assert wheel.path.name == "lookalike-1.0.0-cp311-abi3-linux_x86_64.whl"
    succeeded(python("-m", "abi3audit", "--strict", wheel.path))


def test_the_log_is_a_line_for_each_module(wheel):
    built = ", ".join(reversed(TARGETS))
    lines = [line for line in wheel.log.splitlines() if line.startswith("msimd")]
    assert lines == [f"msimd: built lookalike.{name} for {built}" for name in ("filters", "search")]


def committed_copy(folder):
    """A repository of what the checkout holds now."""
    git = require("git")
    copy_checkout(folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        subprocess.run([git, *arguments], cwd=folder, check=True)
    return folder


@pytest.mark.rig
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_isolated_build_with_msimd_build_from(tmp_path, way):
    """Needs a package index, for setuptools and llvmlite."""
    plugin, project = committed_copy(tmp_path / "plugin"), copy_project(EXAMPLE, tmp_path / "project")
    pip = ["-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir"]
    two_targets = {"MSIMD_BUILD_TARGETS": "x86-64-v3"}
    if way == "wheel":
        succeeded(python(*pip, tmp_path / "links", plugin))
        succeeded(python(*pip, tmp_path / "out", "--find-links", tmp_path / "links", project, **two_targets))
    else:
        table = project / "pyproject.toml"
        url = plugin.as_uri().replace("file://", "git+file://localhost")  # pip 23.2 refuses one with no host
        table.write_text(table.read_text().replace('"msimd-build"', f'"msimd-build @ {url}"'))
        succeeded(python(*pip, tmp_path / "out", project, **two_targets))
    isolated = unpacked(*(tmp_path / "out").glob("*.whl"))
    old, new = (report(isolated, cpu) for cpu in ("qemu64", "Haswell"))
    assert [old["targets"], new["targets"]] == [["x86-64"] * 2, ["x86-64-v3"] * 2]
    assert old["digests"] == new["digests"]
