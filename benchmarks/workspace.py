"""Where the benchmarks keep their files, and how they run tools."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
KERNELS = HERE / "kernels"
BUILD = HERE / "build"


class BenchmarkError(Exception):
    """Something that makes the figures meaningless: a failed build, or a wrong answer."""


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def write_if_changed(path: Path, text: str) -> None:
    """Keeps the file's time, by which Numba judges its cache."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
