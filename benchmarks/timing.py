"""Interleaved timing. A disturbance only ever adds time, so the least of many short samples is kept."""

from collections.abc import Mapping, Sequence
from timeit import Timer
from typing import TypeVar

from benchmarks.cases import Arguments, Case, emptied
from benchmarks.contenders import Call, Contender

Key = TypeVar("Key")

SAMPLE_SECONDS = 0.002
SHORT_SAMPLE_SECONDS = 0.0002


def best_times(calls: Mapping[Key, Call], rounds: int, sample_seconds: float = SAMPLE_SECONDS) -> dict[Key, float]:
    """Seconds per call."""
    timers = {key: Timer(call) for key, call in calls.items()}
    repeats = {key: _repeats(timer, sample_seconds) for key, timer in timers.items()}
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for key, timer in timers.items():
            # Untimed calls let the caches and the clock, which wide vectors lower, settle after the last contender.
            timer.timeit(repeats[key] // 2)
            best[key] = min(best[key], timer.timeit(repeats[key]) / repeats[key])
    return best


def call_times(
    case: Case,
    arguments: Arguments,
    contenders: Sequence[Contender],
    rounds: int,
    sample_seconds: float = SAMPLE_SECONDS,
) -> dict[str, float]:
    """Seconds for a whole call from Python, by contender's name."""
    return best_times({each.name: each.bind(case, arguments) for each in contenders}, rounds, sample_seconds)


def kernel_times(case: Case, arguments: Arguments, contenders: Sequence[Contender], rounds: int) -> dict[str, float]:
    """Seconds for a call, less the same contender's call on empty arrays."""
    whole = call_times(case, arguments, contenders, rounds)
    empty = call_times(case, emptied(arguments), contenders, rounds, SHORT_SAMPLE_SECONDS)
    return {name: whole[name] - empty[name] for name in whole}


def _repeats(timer: Timer, sample_seconds: float) -> int:
    once = min(timer.repeat(2, 1))
    return max(1, round(sample_seconds / once))
