"""Follows docs/tutorial.md in an empty folder, with msimd-build installed from its wheel. It needs a package index."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import ROOT, copy_checkout, x86_only
from support.tools import require

pytestmark = [pytest.mark.rig, x86_only]


def as_script(page):
    """Shell blocks are run. A block that starts with a file's name is saved."""
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "sh":
            yield text
        elif named := re.match(r"# (\S+)\n", text):
            yield f"mkdir -p {Path(named[1]).parent}\ncat > {named[1]} <<'END'\n{text}END\n"
        else:
            assert language == "text"


def test_its_commands_do_what_it_says(tmp_path):
    require("qemu-x86_64")
    checkout, folder = tmp_path / "checkout", tmp_path / "empty"
    copy_checkout(checkout)
    folder.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    environment |= {"CHECKOUT": str(checkout), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment |= {"PIP_NO_COMPILE": "0"}  # which pip reads as --no-compile, to save time
    script = "".join(as_script((ROOT / "docs/tutorial.md").read_text()))
    result = subprocess.run(["sh", "-exc", script], cwd=folder, env=environment, capture_output=True, text=True)
    (tmp_path / "output").write_text(result.stdout)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    for shown in (
        r"line 12 computes in f64",
        r"vmulps.*ymm",
        r"x86-64-v2 .* same ",
        r"x86-64-v2 +1 passed",
        r"x86-64-v2 .* chosen",
        r"Nehalem +1 passed \(tone.effects used x86-64-v2\)",
    ):
        assert re.search(shown, result.stdout), result.stdout
    assert (folder / "speed.svg").exists()
