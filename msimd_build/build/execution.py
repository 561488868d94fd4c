"""Carries out a plan, on as many cores as there are."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msimd_build.build.commands import compile_arguments, link_command
from msimd_build.build.delivery import deliver, replacing
from msimd_build.build.externs import check_definitions, is_cxx
from msimd_build.build.flags import verify
from msimd_build.build.plan import Compile, Generate, Link, Merge, Plan, Step, Write, inputs_of
from msimd_build.build.programs import failure, run
from msimd_build.build.signatures import check_c_signatures
from msimd_build.build.universal import universal_binary
from msimd_build.build.workers import Workers

MAX_JOBS = 8  # each may hold a copy of LLVM, or a C++ compiler
_NO_HEADERS = re.compile(r"(Python|pyconfig)\.h.?(: No such file| file not found)")


def job_count() -> int:
    return min(MAX_JOBS, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)


def execute(plan: Plan, workers: Workers | None = None) -> None:
    """Delivers all the products, or none. Pass `workers` to keep LLVM loaded from one plan to the next."""
    for note in plan.notes:
        print(f"msimd: note: {note}", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        workers = workers or stack.enter_context(Workers())
        pool = ThreadPoolExecutor(job_count())
        stack.callback(pool.shutdown, cancel_futures=True)
        futures: dict[Path, Future[None]] = {}
        # Steps start in this order, so one that waits does so for steps that are already running.
        for step in sorted(plan.steps, key=_stage):
            needs = [futures[path] for path in inputs_of(step) if path in futures]
            futures[step.output] = pool.submit(_perform, step, needs, workers)
        for future in futures.values():
            future.result()
    deliver(plan)


def _stage(step: Step) -> int:
    return {Write: 0, Compile: 1, Generate: 1, Link: 2, Merge: 3}[type(step)]


def _perform(step: Step, needs: Sequence[Future[None]], workers: Workers) -> None:
    for future in needs:
        future.result()
    step.output.parent.mkdir(parents=True, exist_ok=True)
    match step:
        case Write():
            step.output.write_bytes(step.text.encode() if isinstance(step.text, str) else step.text)
        case Generate():
            step.output.write_bytes(workers.generate(step))
        case Compile():
            _compile(step)
        case Link():
            _link(step)
        case Merge():
            step.output.write_bytes(universal_binary([path.read_bytes() for path in step.inputs]))
    if isinstance(step, Generate | Compile) and step.defines:
        check_definitions(step.output, step.defines, step.target)
    if isinstance(step, Compile) and step.defines:
        check_c_signatures(step)


def _compile(step: Compile) -> None:
    if step.reusable and step.output.exists():
        return
    verify(step.compiler, step.toolchain, step.target, "cpp" if is_cxx(step.source) else "c")
    with replacing(step.output) as output:
        command = [*step.compiler, *compile_arguments(step.toolchain, step.source, output)]
        result = run(command, step.toolchain.search_path)
        if result.returncode:
            no_headers = _NO_HEADERS.search(result.stdout + result.stderr)
            remedy = "install the headers of this Python (Debian: python3-dev)" if no_headers else ""
            location = step.defines[0].location if step.defines else None
            raise failure(f"{step.source.name} does not compile for {step.target}", result, remedy, location)
    if step.defines:
        sys.stderr.write(result.stderr)  # the warnings on the user's own code


def _link(step: Link) -> None:
    command = link_command(step.toolchain, step.inputs, step.output, cxx=step.cxx, complete=bool(step.externs))
    result = run(command, step.toolchain.search_path)
    if result.returncode and step.externs:
        remedy = "define what they call in one of them, or name its library in LDFLAGS"
        raise failure(f"the externs do not link for {step.target}", result, remedy, step.externs[0].location)
    if result.returncode:
        raise failure(f"{step.output.name} does not link", result)
