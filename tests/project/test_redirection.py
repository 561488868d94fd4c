"""A module's imports of the language, pointed at a wheel's stand-in."""

import ast

import pytest

from msimd_build.project.kernel_module import imports_language
from msimd_build.project.redirection import read_source, redirected

SOURCE = """\
"é"; from msimd_build.lang import kernel; import os, msimd_build.lang as m  # größe
\f
import msimd_build.lang
from msimd_build import (
    lang as language,
)
from  msimd_build . lang import (a,
    b as c)
import json, \\
    msimd_build.lang as n
def later():
    from msimd_build.lang import *
TEXT = "from msimd_build.lang import kernel\""""
SAVED = {
    "plain": SOURCE.encode(),
    "bom and crlf": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": f"# coding: latin-1\n{SOURCE}\n".encode("latin-1"),
}


@pytest.mark.parametrize("source", SAVED.values(), ids=SAVED)
def test_lines_keep_their_numbers_and_can_be_restored(tmp_path, source):
    new = redirected(source, ".._lang")
    (tmp_path / "new.py").write_bytes(new)
    assert read_source(tmp_path / "new.py") == source and not imports_language(new)
    before, after = ast.parse(source).body, ast.parse(new).body
    assert (after[-1].lineno, after[-1].value.value) == (before[-1].lineno, before[-1].value.value)
    assert [ast.unparse(each).removeprefix("from .._lang import ") for each in (*after[1:-2], after[-2].body[0])] == [
        *("kernel", "import os", "lang as m", "lang as msimd_build", "lang as language", "a, b as c"),
        *("import json", "lang as n", "*"),
    ]
