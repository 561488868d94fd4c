"""Gives each variant its turns, in fresh processes, interleaved so that a machine's drift hits all alike."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msimd_build.errors import error
from msimd_build.targets import Target, best_first, host_target
from msimd_build.tools.bench import timer
from msimd_build.tools.bench.timer import Job, Turn
from msimd_build.tools.variants_in_use import ending, held_to, obstacle, targets_of


@dataclass(frozen=True)
class Trials:
    turns: dict[Target, list[Turn]]  # lowest target first, with a turn for each round
    not_run: dict[Target, str]  # and why


def run_trials(job: Job, named: Sequence[Target] | None, rounds: int, show: Callable[[str], None]) -> Trials:
    """On the baseline and the named targets, or else on all that the statement's modules have."""
    show("finding the variants")
    modules = _turn({**job, "number": 1}, None)["modules"]
    if not modules:
        raise error(
            "neither the setup nor the statement imports a module that msimd-build builds per target",
            "import it with -s; an extension must be built with [tool.msimd], and installed",
        )
    built = targets_of(modules)
    targets = built if named is None else best_first([built[0], *named])[::-1]
    not_run = {target: why for target in targets if (why := obstacle(target, host_target()))}
    turns: dict[Target, list[Turn]] = {target: [] for target in targets if target not in not_run}
    if not turns:
        raise error(f"nothing can be timed: for {targets[0]}, {not_run[targets[0]]}")
    order = list(turns)
    for index in range(rounds):
        for target in order:
            show(f"round {index + 1} of {rounds}: {target}")
            turns[target].append(_turn(job, target))
        order = [*order[1:], order[0]]
    return Trials(turns, not_run)


def _turn(job: Job, target: Target | None) -> Turn:
    with tempfile.TemporaryDirectory(prefix="msimd-") as folder:
        question, answer = Path(folder, "job"), Path(folder, "result")
        question.write_text(json.dumps(job))
        process = subprocess.run(
            [sys.executable, "-m", timer.__name__, question, answer],
            env={"PYTHONHASHSEED": "0", **held_to(target)},  # so that a set has the same digest in every process
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        if not answer.exists():
            what = "raised an exception" if process.returncode == 1 else ending(process.returncode)
            raise error(f"on {target or 'the baseline'}, Python {what}:\n{process.stderr[-6000:]}".strip(":\n"))
        turn: Turn = json.loads(answer.read_bytes())
        return turn
