"""A page's Python blocks are one kernel module, and its sessions are doctests of that module."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest
from support.kernels import variant

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, of_numba):
    found = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return "\n".join(block for block in found if block.startswith("# Numba") == of_numba)


def check_sessions(page, names):
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, globs=names, encoding="utf-8")
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize(
    "page", ["language.md", "python.md", "numpy.md", "calling.md", "ufuncs.md", "number-types.md", "from-numba.md"]
)
def test_the_examples(page):
    check_sessions(page, vars(variant(blocks(page, of_numba=False))))


def test_the_originals_give_the_same_answers_as_plain_python():
    names = {"np": np, "prange": range, "njit": lambda function=None, **options: function or (lambda inner: inner)}
    exec(blocks("from-numba.md", of_numba=True), names)
    check_sessions("from-numba.md", names)
