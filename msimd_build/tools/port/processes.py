"""Runs jobs in another process, where a crash or an endless loop costs only the job that was running."""

import faulthandler
import pickle
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Crash(NamedTuple):
    text: str  # completes "it ..."


def run_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], environment: Mapping[str, str], folder: Path
) -> Iterator[Result | Crash]:
    """One result for each job, as it comes. `function` must be importable."""
    done = 0
    while done < len(jobs):
        with tempfile.TemporaryDirectory(prefix="msimd-") as work:
            request, answers, log = (Path(work, name) for name in ("jobs", "results", "log"))
            request.write_bytes(pickle.dumps((f"{function.__module__}:{function.__name__}", jobs[done:])))
            command = [sys.executable, "-P", "-m", "msimd_build.tools.port.processes", str(request), str(answers)]
            with log.open("wb") as output:
                ran = subprocess.run(command, cwd=folder, env=environment, stdout=output, stderr=output, check=False)
            for path in sorted(Path(work).glob("results.*[0-9]")):
                done += 1
                yield pickle.loads(path.read_bytes())
            if done < len(jobs):
                done += 1
                yield _crash(ran.returncode, log.read_text("utf-8", "replace"))


def limit_time(seconds: float) -> None:
    """For the rest of this job."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def _crash(status: int, log: str) -> Crash:
    if "Timeout (" in log:
        return Crash("did not finish")
    last = log.strip().rpartition("\n")[2]
    return Crash(f"failed with {last}" if status > 0 and last else f"crashed with status {status}")


def _serve(request: str, answers: str) -> None:
    name, jobs = pickle.loads(Path(request).read_bytes())
    function: Callable[[Any], object] = pkgutil.resolve_name(name)
    for index, job in enumerate(jobs):
        result = function(job)
        faulthandler.cancel_dump_traceback_later()
        (part := Path(f"{answers}.part")).write_bytes(pickle.dumps(result))
        part.replace(f"{answers}.{index:09}")


if __name__ == "__main__":
    _serve(*sys.argv[1:])
