"""A process that answers pickled `Generate` steps with an object or an exception, until its input ends."""

import contextlib
import os
import pickle
import sys
import traceback
from pathlib import Path

from msimd_build.build.plan import Generate
from msimd_build.build.signatures import check_ir_signatures
from msimd_build.errors import UserError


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
        from msimd_build.compiler.llvm.signatures import signatures

        if isinstance(step.source, Path):
            code = llvm.compile_ir(step.source, step.target, step.triple)
            check_ir_signatures(signatures(step.source, step.target, step.triple), step.defines)
            return code
        return llvm.compile_module(step.source, step.target, step.triple, step.width)
    except UserError as mistake:
        return mistake
    except Exception:
        return RuntimeError(f"the kernel compiler has a bug, met for {step.target}:\n{traceback.format_exc()}")
