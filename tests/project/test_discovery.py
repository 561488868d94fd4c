"""Kernel modules are found by reading them."""

import pytest
from support.levels import LEVELS
from support.projects import write_files

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import UserError
from msimd_build.project import Pattern, Settings, kernel_modules, python_modules
from msimd_build.project.kernel_module import has_kernels, is_pure

KERNELS = "from msimd_build.lang import kernel\n"


def found(folder, files, *patterns):
    settings = Settings(kernels=tuple(map(Pattern, patterns)) or None)
    return list(kernel_modules(python_modules(write_files(folder, files), "pkg"), settings))


@pytest.mark.parametrize(
    "text",
    [
        KERNELS,
        "import msimd_build.lang as m",
        "import math, msimd_build.lang",
        "from msimd_build import (\n    lang as language,\n)",
        '"""Doc."""; from msimd_build.lang import *; raise SystemExit',
        KERNELS + "def broken(:",
        KERNELS.replace(" ", "\N{NO-BREAK SPACE}"),
        f"try:\n    {KERNELS}except ImportError:\n    pass",
        b"\xef\xbb\xbf" + KERNELS.replace("\n", "\r\n").encode(),
        b"# coding: latin-1\n# \xe9\n" + KERNELS.encode(),
        KERNELS.encode("utf-16"),
    ],
)
def test_a_kernel_module(tmp_path, text):
    assert found(tmp_path, {"k.py": text}) == ["pkg.k"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"# {KERNELS}",
        f'"""\n{KERNELS}"""',
        "import msimd_build",
        "import msimd_build.language",
        "from .msimd_build import lang",
        f"def later():\n    {KERNELS}",
        f"if TYPE_CHECKING:\n    {KERNELS}",
        "print 'msimd_build'",
    ],
)
def test_an_ordinary_module(tmp_path, text):
    assert found(tmp_path, {"k.py": text}) == []


def test_subpackages_and_narrowing(tmp_path):
    files = dict.fromkeys(["a.py", "no_init/b.py", "no_init/c.py", "not-a-package/d.py", "a copy.py"], KERNELS)
    assert found(tmp_path, files) == ["pkg.a", "pkg.no_init.b", "pkg.no_init.c"]
    assert found(tmp_path, files, "*.no_init.*", "pkg.no_init.b") == ["pkg.no_init.b", "pkg.no_init.c"]


@pytest.mark.parametrize("name", ["pkg.fats", "fast"])
def test_a_name_that_matches_nothing(tmp_path, name):
    with pytest.raises(UserError, match=r"(?s)matches no kernel module.*did you mean 'pkg\.fast'"):
        found(tmp_path, {"fast.py": KERNELS}, name)


def test_a_packages_own_file_may_hold_kernels_and_its_tests_are_scripts(tmp_path):
    files = dict.fromkeys(["__init__.py", "tests/mixed.py", "test_mixed.py"], f"{KERNELS}print(1)")
    assert found(tmp_path, files | {"tests/pure.py": KERNELS}) == ["pkg.__init__", "pkg.tests.pure"]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("pass", True),
        ('"""Text."""', True),
        ("A, B = 1, 2", True),
        ("A: int = 1", True),
        ("from msimd_build.lang import helper as part\n@part\ndef g() -> int: return 1", True),
        ("import msimd_build.lang as m\n@m.helper\ndef g() -> int: return 1", True),
        ("...", False),
        ("A: int", False),
        ("print(1)", False),
        ("if __name__ == '__main__': pass", False),
        ("def plain() -> None: pass", False),
        ("class C: pass", False),
        ("import numpy as np, math\nfrom .shared import N\nA = (math.sqrt(N), abs(-1))", True),
        ("import os", False),
        ("from .ordinary import N", False),
        ("from . import shared, ordinary", False),
        ("import numpy as np\nA = np.float32(1)", False),
        ("A = [1]", False),
        ("A = open('x')", False),
    ],
)
def test_which_modules_are_pure(tmp_path, statement, expected):
    files = {"k.py": f"{KERNELS}@kernel\ndef f() -> None: pass\n{statement}\n", "shared.py": "N = 1"}
    path = write_files(tmp_path / "pkg", files | {"ordinary.py": "N = 1\nprint(N)"}) / "k.py"
    assert is_pure("pkg.k", path) == expected
    assert [each.name for each in compiler.describe(KernelSource("pkg.k", path), LEVELS[:1]).kernels] == ["f"]


def test_another_librarys_decorator_marks_no_kernel():
    assert not has_kernels(b"from other import kernel\n@kernel\ndef f() -> None: pass")
