"""The manual's table lists the NumPy that there is, and every function in it has a case."""

import re
from pathlib import Path

from arrays.test_functions import CASES

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import builtins, vocabulary

PAGE = (Path(__file__).parents[2] / "docs" / "numpy.md").read_text(encoding="utf-8")


def test_the_table_is_the_registry():
    table = PAGE.partition("| Topic | Names |")[2].partition("\n\n")[0]
    listed = " ".join(re.findall(r"`(.*)`", table)).split()
    members = [name for name in builtins.REGISTRY if name.startswith((".", "ufunc.", "dtype.", "finfo.", "iinfo."))]
    algebra = [f"linalg.{name}" for name in vocabulary.MODULES["numpy.linalg"]]
    assert sorted(listed) == sorted([*vocabulary.MODULES["numpy"], *algebra, *members])


def test_every_function_has_a_case():
    names = [name.rstrip("_") for module, name in stdlib.generic_functions() if module.startswith("numpy.")]
    assert [name for name in names if not re.search(rf"\.{name}\(", CASES)] == []
