"""Kernel source, and the stubs generated from it, pass `mypy --strict`."""

import os
import subprocess
import sys
from pathlib import Path

from support.levels import LEVELS

from msimd_build.compiler import describe
from msimd_build.compiler.interface import KernelSource
from msimd_build.glue.stub import stub_source

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples"


def test_source_stubs_and_their_callers_pass_strict_mypy(tmp_path):
    for path in (*(ROOT / "tests/runtime/calls/samples").glob("*.py"), SAMPLES / "shadowing.py"):
        stub = stub_source(describe(KernelSource(path.stem, path), LEVELS))
        assert "msimd_build" not in stub
        (tmp_path / f"{path.stem}.pyi").write_text(stub, encoding="utf-8")
    sources = [SAMPLES / "typed_kernels.py", ROOT / "example_project/src/lookalike"]
    sources += [ROOT / "tests/compiler/frontend/samples" / name for name in ("programs.py", "ports.py")]
    (tmp_path / "caller.py").write_bytes((SAMPLES / "caller.py").read_bytes())
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, *sources, "caller.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
