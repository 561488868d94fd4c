"""A process that answers pickled `Generate` steps with an object or an exception, until its input ends."""

import contextlib
import os
import pickle
import sys
import traceback
from pathlib import Path

from msimd_build.errors import UserError
from msimd_build.pipeline.plan import Generate


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what LLVM prints must not mix with the answers
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _answer(step: Generate) -> bytes | Exception:
    try:
        from msimd_build.compiler import llvm

        if isinstance(step.source, Path):
            return llvm.compile_ir(step.source, step.target, step.triple)
        return llvm.compile_module(step.source, step.target, step.triple, step.width)
    except UserError as mistake:
        return mistake
    except Exception:
        return RuntimeError(f"the kernel compiler has a bug, met for {step.target}:\n{traceback.format_exc()}")
