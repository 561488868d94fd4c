"""A kernel among ordinary code is compiled from the text that Python ran, whatever has happened to its file since."""

import ast
import importlib
import os
import pickle
import sys
import time

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from support.projects import python, succeeded, write_files

SOURCE = """\
from __future__ import annotations
from msimd_build.lang import f32, f64, helper, kernel
GAIN: f64 = 1 / 3

def make(Real=f64):
    @helper
    def step(x):
        assert x >= 0
        return x + 1

    @kernel
    def value(x: Real):
        t: f64 = step(x) * GAIN
        return t
    return value
"""
EDITS = {
    "a number": ("x + 1", "x + 2"),
    "an operator": ("x + 1", "x - 1"),
    "the operands' order": ("step(x) * GAIN", "GAIN * step(x)"),
    "a term gone": ("x + 1", "x"),
    "a local annotation": ("t: f64", "t: f32"),
    "a line above": ("def make", "\ndef make"),
    "a syntax error": ("def make", "def"),
}
CHANGED = "the file has changed since Python compiled"


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """The module, just imported."""
    monkeypatch.syspath_prepend(write_files(tmp_path, {"edited.py": SOURCE}))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    os.utime(tmp_path / "edited.py", (0, time.time() - 10))
    module = importlib.import_module("edited")
    os.utime(module.__spec__.cached, (0, time.time() - 5))  # A file's time is too coarse to order what follows.
    yield module
    del sys.modules["edited"]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_after_the_def_changes_nothing(edited, tmp_path, edit):
    before = edited.make()
    (tmp_path / "edited.py").write_text(SOURCE.replace(*EDITS[edit]).replace("GAIN: f64", "GAIN: f32"))
    assert before(0) == edited.make()(0) == pickle.loads(pickle.dumps(before))(0) == 1 / 3


def test_nor_does_deleting_the_file(edited, tmp_path):
    before = edited.make()
    (tmp_path / "edited.py").unlink()
    assert before(0) == edited.make()(0) == 1 / 3


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_before_any_def_is_an_error(edited, tmp_path, edit):
    (tmp_path / "edited.py").write_text(SOURCE.replace(*EDITS[edit]))
    with pytest.raises(RuntimeError, match=CHANGED):
        edited.make()(0)


@pytest.mark.parametrize("edit", [None, "a number", "an operator", "a term gone"])
def test_the_same_under_an_import_hook(tmp_path, edit):
    """pytest's own, which rewrites the assert."""
    path = write_files(tmp_path, {"hooked.py": SOURCE}) / "hooked.py"
    tree = ast.parse(SOURCE)
    rewrite_asserts(tree, SOURCE.encode())
    namespace = {}
    exec(compile(tree, path, "exec"), namespace)
    if edit is None:
        assert namespace["make"]()(0) == 1 / 3
        return
    path.write_text(SOURCE.replace(*EDITS[edit]))
    with pytest.raises(RuntimeError, match=CHANGED):
        namespace["make"]()(0)


def test_reloading_gives_new_kernels_and_leaves_the_old(edited, tmp_path):
    before = edited.make()
    (tmp_path / "edited.py").write_text(SOURCE.replace(*EDITS["a local annotation"]))
    importlib.reload(edited)
    assert (before(0), edited.make()(0)) == (1 / 3, 0.3333333432674408)


def test_a_script_that_is_saved_while_it_runs(tmp_path):
    saving = f"import time; time.sleep(0.02); open(__file__, 'w').write({SOURCE.replace('t: f64', 't: f32')!r})"
    write_files(tmp_path, {"script.py": f"{SOURCE}{saving}\nmake()(0)"})
    assert CHANGED in python(tmp_path / "script.py").stdout


def test_a_script_as_windows_saves_it(tmp_path):
    text = f"# größe\f\n{SOURCE}print(make()(0))".replace("    ", "\t").replace("\n", "\r\n")
    write_files(tmp_path, {"a scrïpt.py": text.encode("utf-8-sig")})
    assert succeeded(python(tmp_path / "a scrïpt.py")) == f"{1 / 3}\n"
