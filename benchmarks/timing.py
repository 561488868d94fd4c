"""Interleaved timing. A disturbance only ever adds time, so the least of many short samples is kept."""

import math
from collections.abc import Callable, Mapping, Sequence
from timeit import Timer
from typing import TypeVar

from benchmarks.cases import Arguments, Case, emptied, moved
from benchmarks.contenders import Call, Contender

Key = TypeVar("Key")

TURN_SECONDS = 0.003  # long enough for the clock, which wide vectors lower, to recover from the last contender
SHORT_TURN_SECONDS = 0.0003
SAMPLES_PER_TURN = 6
PLACEMENTS = 5  # at an unlucky address, cache conflicts can halve one contender's speed and spare another's


def best_times(
    calls: Mapping[Key, Call], rounds: int, is_brief: Callable[[Key], bool] = lambda _: False
) -> dict[Key, float]:
    """Seconds per call. A call that `is_brief` is mostly overhead, and needs only a short turn."""
    turns = {key: _turn(call, SHORT_TURN_SECONDS if is_brief(key) else TURN_SECONDS) for key, call in calls.items()}
    samples = [{key: turn() for key, turn in turns.items()} for _ in range(rounds)]
    return {key: min(each[key] for each in samples) for key in calls}


def call_times(case: Case, arguments: Arguments, contenders: Sequence[Contender], rounds: int) -> dict[str, float]:
    """Seconds for a whole call from Python, by contender's name."""
    return best_times({each.name: each.bind(case, arguments) for each in contenders}, rounds)


def kernel_times(case: Case, arguments: Arguments, contenders: Sequence[Contender], rounds: int) -> dict[str, float]:
    """Seconds for a call, less the same contender's call on empty arrays."""
    copies = [moved(arguments) for _ in range(PLACEMENTS)]
    runs = [_whole_and_empty(case, copy, contenders, math.ceil(rounds / PLACEMENTS)) for copy in copies]
    times = {key: min(run[key] for run in runs) for key in runs[0]}
    return {each.name: times[each.name, "whole"] - times[each.name, "empty"] for each in contenders}


def _whole_and_empty(
    case: Case, arguments: Arguments, contenders: Sequence[Contender], rounds: int
) -> dict[tuple[str, str], float]:
    inputs = {"whole": arguments, "empty": emptied(arguments)}
    calls = {(each.name, kind): each.bind(case, inputs[kind]) for each in contenders for kind in inputs}
    return best_times(calls, rounds, is_brief=lambda key: key[1] == "empty")


def _turn(call: Call, seconds: float) -> Callable[[], float]:
    """A function that keeps calling for about this long, and returns its best sample's time per call."""
    timer = Timer(call)
    calls = max(1, round(seconds / min(timer.repeat(2, 1))))
    samples = min(calls, SAMPLES_PER_TURN)
    batch = calls // samples
    return lambda: min(timer.repeat(samples, batch)) / batch
