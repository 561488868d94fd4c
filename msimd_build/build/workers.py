"""Generates code in other processes, since LLVM answers some mistakes by aborting."""

import contextlib
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from msimd_build.build.plan import Generate
from msimd_build.errors import UserError, error

# Not multiprocessing, which would run setup.py again. -P keeps the project's files from hiding the standard library.
_START = "import sys; sys.path[:0] = sys.argv[1:]; from msimd_build.build.worker import serve; serve()"


class Workers:
    """Starts a process whenever all the others are busy, and keeps them until it is closed. Threads may share it."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []

    def generate(self, step: Generate) -> bytes:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = _Worker()
        answer = worker.ask(step)
        self._idle.append(worker)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Worker:
    def __init__(self) -> None:
        llvmlite = importlib.util.find_spec("llvmlite")
        if llvmlite is None or llvmlite.origin is None:
            raise error(
                "kernel modules are compiled with llvmlite, which is not installed",
                'put "msimd-build[kernels]" in `requires` under [build-system], or install that; where llvmlite has no '
                "wheel, set MSIMD_BUILD_OBJECTS to a folder from `msimd build --objects`",
            )
        homes = dict.fromkeys([str(Path(__file__).parents[2]), str(Path(llvmlite.origin).parents[1])])
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", "-c", _START, *homes]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)

    def ask(self, step: Generate) -> bytes | Exception:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(step, self._process.stdin)
            self._process.stdin.flush()
            answer: bytes | Exception = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise _crash(step, self.stop()) from None
        return answer

    def stop(self) -> str:
        """Returns its last words."""
        self._process.kill()  # Closing its input would not do: a child that this process forked may hold it open.
        with self._log, contextlib.suppress(OSError):
            self._process.communicate()
            self._log.seek(0)
            return self._log.read().decode(errors="replace").strip()[-2000:]
        return ""


def _crash(step: Generate, last_words: str) -> UserError:
    if isinstance(step.source, Path):
        remedy = "if it uses an intrinsic that this target lacks, limit it with `.when(...)`"
    else:
        remedy = "unless memory ran out, this is a bug in msimd-build: please report it"
    cause = f"LLVM stopped while compiling {step.source.name} for {step.target}: {last_words or 'it was killed'}"
    return error(cause, remedy, step.defines[0].location if step.defines else None)
