"""Which kernel modules stay Python files."""

import pytest
from support.projects import TWICE, write_files

from msimd_build.project.bundles import bundles


@pytest.mark.parametrize(
    ("constants", "stays"),
    [
        ("", False),
        ("GAIN = 2.0\n_NOTE = 'private'\n__all__ = ('twice',)", False),
        ("TABLE = (1, 2)\nFIRST = 2 * 1 + len(TABLE)", False),
        ("SHAPE = (3, 3)", True),
        ("__version__ = '1.0'", True),
    ],
)
def test_data_that_only_python_can_want_is_kept(tmp_path, constants, stays):
    write_files(tmp_path, {"sample/__init__.py": "", "sample/k.py": f"{TWICE}\n{constants}\n"})
    assert bool(bundles({"sample.k": tmp_path / "sample/k.py"})) == stays
