"""A wheel whose backend never ran msimd-build."""

import zipfile

import pytest
from support.projects import TWICE

from msimd_build.tools.cli import main


@pytest.mark.parametrize(
    ("source", "requirement", "status", "kind"),
    [
        (TWICE, "numpy", 1, "error"),
        (TWICE, 'msimd-build; extra == "dev"', 1, "error"),
        (TWICE, "msimd-build[kernels]>=0.1", 0, "note"),
        (f"{TWICE}print('ordinary code')", "numpy", 1, "error"),
    ],
)
def test_kernels_from_which_nothing_was_built(tmp_path, capsys, source, requirement, status, kind):
    wheel = tmp_path / "a-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("a/k.py", source)
        archive.writestr("a-1.dist-info/METADATA", f"Name: a\nRequires-Dist: {requirement}\n")
    assert main(["check", str(wheel)]) == status
    said = capsys.readouterr().out
    assert f"a/k.py: {kind}: nothing was built" in said if kind else "a/k.py" not in said
    assert ("msimd init" in said) == bool(status)
