"""Kernel modules are found by reading them."""

import pytest
from support.projects import write_files

from msimd_build.errors import UserError
from msimd_build.project import Pattern, Settings, kernel_modules, python_modules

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


def test_a_package_cannot_be_a_kernel_module(tmp_path):
    with pytest.raises(UserError, match=r"__init__\.py cannot be a kernel module"):
        found(tmp_path, {"__init__.py": KERNELS})
