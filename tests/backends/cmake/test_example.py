"""example_cmake, built as its README says: in isolation, from our wheel. Needs a package index."""

import re

import pytest
from support.cmake import scikit_build
from support.levels import RUNNABLE
from support.projects import ROOT, copy_project, python, succeeded, unpacked, x86_only

pytestmark = [x86_only, pytest.mark.rig]

EXAMPLE = ROOT / "example_cmake"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "à moi"
    pip = ["-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir"]
    succeeded(python(*pip, folder / "links", ROOT))
    project = copy_project(EXAMPLE, folder / "project")
    succeeded(python(*pip, folder / "out", "--find-links", folder / "links", project, **scikit_build()))
    return unpacked(*(folder / "out").glob("*.whl"))


@pytest.mark.parametrize(
    ("cpu", "target"),
    [("qemu64", "x86-64"), ("Nehalem", "x86-64-v2"), ("Haswell", "x86-64-v3"), (None, RUNNABLE[-1].name)],
)
def test_the_readmes_code(wheel, cpu, target):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (EXAMPLE / "README.md").read_text())
    code += "print(fingerprint.signs.__msimd_target__)"
    distance, core, kernels = succeeded(python("-S", "-P", "-c", code, cpu=cpu, PYTHONPATH=wheel.site)).split()
    assert (distance, kernels) == ("4", target)
    assert core <= target  # A variant whose code is the same as a lower one's is left out.
    assert (core == "x86-64") == (target == "x86-64")
