"""One run of the suite: its CPU and target, and the pytest process that carries it out."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pytest

from msimd_build.errors import error
from msimd_build.targets import Target, host_arch, host_target
from msimd_build.tools.census import Loaded
from msimd_build.tools.pytest_plugin.qemu_fault import explanation
from msimd_build.tools.pytest_plugin.reporting import EVENTS, INTERPRETER
from msimd_build.tools.variants_in_use import held_to, target_named

_ASK_CPU = "from msimd_build.targets import host_target; print(host_target())"
_POLL_SECONDS = 0.02
# These tell OpenBLAS and NumPy what the real CPU has, and would crash them on an older, emulated one.
_ABOUT_THE_REAL_CPU = ("OPENBLAS_CORETYPE", "NPY_ENABLE_CPU_FEATURES")


@dataclass(frozen=True)
class Cpu:
    model: str  # empty for the real one
    best: Target
    python: tuple[str, ...]

    @classmethod
    def real(cls) -> Self:
        return cls("", host_target(), (sys.executable,))

    @classmethod
    def emulated(cls, model: str) -> Self:
        name = f"qemu-{host_arch()}"
        qemu = shutil.which(name) or shutil.which(f"{name}-static")
        if not qemu:
            raise error(f"--msimd-cpu needs {name}", "install qemu-user, which runs only on Linux")
        # Otherwise qemu warns, in every process, of each feature of the model that it does not emulate.
        python = (qemu, "-cpu", model + (",check=off" if host_arch() == "x86_64" else ""), sys.executable)
        answer = subprocess.run([*python, "-c", _ASK_CPU], capture_output=True, text=True, errors="replace")
        if answer.returncode:
            raise error(f"Python does not start on {model}: {answer.stderr.strip()}", f"see `{name} -cpu help`")
        return cls(model, target_named(answer.stdout.split()[-1]), python)


@dataclass(frozen=True)
class Run:
    cpu: Cpu
    target: Target | None  # None leaves the choice to the loaders.

    def __str__(self) -> str:
        return "/".join(str(part) for part in (self.cpu.model, self.target) if part)

    def environment(self) -> dict[str, str]:
        variables = held_to(self.target) if self.target else os.environ
        left_out = _ABOUT_THE_REAL_CPU if self.cpu.model else ()
        return {name: value for name, value in variables.items() if name not in left_out}


class Process:
    """A pytest with the arguments that this one was given."""

    def __init__(self, run: Run, config: pytest.Config, folder: Path, more: Sequence[str] = ()) -> None:
        self._folder = folder
        (folder / EVENTS).touch()
        if run.cpu.model:
            (folder / INTERPRETER).write_text(f'#!/bin/sh\nexec {shlex.join(run.cpu.python)} "$@"\n')
            (folder / INTERPRETER).chmod(0o700)
        given = config.invocation_params
        path_option = [] if str(given.dir) in sys.path else ["-P"]  # `pytest` and `python -m pytest` differ in this.
        command = [*run.cpu.python, *path_option, "-m", "pytest", f"--msimd-report-to={folder}", *more]
        with (folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [*command, *map(os.fspath, given.args)],
                cwd=given.dir,
                env=run.environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def events(self) -> Iterator[list[Any]]:
        """As they happen, until the process ends. A file carries them, since Windows cannot hand a child a pipe."""
        with (self._folder / EVENTS).open("rb") as file:
            unfinished, has_ended = b"", False
            while not has_ended:
                time.sleep(_POLL_SECONDS)
                has_ended = self._process.poll() is not None
                *lines, unfinished = (unfinished + file.read()).split(b"\n")
                yield from map(json.loads, lines)

    def wait(self) -> int:
        return self._process.wait()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def output(self) -> str:
        return (self._folder / "output").read_text(errors="replace") + explanation(self._folder)

    def modules(self) -> list[Loaded]:
        return [module for file in self._folder.glob("modules-*.json") for module in json.loads(file.read_bytes())]
