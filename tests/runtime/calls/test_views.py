import subprocess
import sys
from pathlib import Path

import pytest
from support.sanitizers import compile_sanitized


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's sanitizers")
def test_copies_overlap_and_blocks_match_brute_force(tmp_path):
    program = compile_sanitized(Path(__file__).with_name("view_checks.c"), "address,undefined", tmp_path)
    assert subprocess.check_output(program, text=True, timeout=120) == "ok\n"
