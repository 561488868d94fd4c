"""Turns the times into speed-ups, and says which targets earn their size."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msimd_build.glue.variant_names import variant_filename
from msimd_build.targets import Target
from msimd_build.tools.bench.timer import Turn
from msimd_build.tools.bench.trials import Trials
from msimd_build.tools.census import Loaded

WORTHWHILE = 1.05

Verdict = Literal["baseline", "pays", "does not pay", "unclear", "unused"]
Agreement = Literal["same", "differs", "varies", "none"]


class Ratio(NamedTuple):
    """The quartiles of the rounds' ratios."""

    low: float
    median: float
    high: float

    @property
    def noise(self) -> float:
        return (self.high - self.low) / 2


@dataclass(frozen=True)
class Result:
    target: Target
    seconds: float
    speedup: Ratio  # over the lowest target
    size: int | None  # of the variants that were built for just this target
    value: Agreement  # with the lowest target's
    verdict: Verdict
    fallback: Target | None  # what its CPUs would get without it, and without the targets that do not pay
    gain: Ratio  # over that


def judge(trials: Trials) -> list[Result]:
    results: list[Result] = []
    lowest = next(iter(trials.turns.values()))
    for target, turns in trials.turns.items():
        kept = (each.target for each in reversed(results) if each.verdict not in ("does not pay", "unused"))
        fallback = next((each for each in kept if target.includes(each)), None)
        gain = _speedup(trials.turns[fallback or target], turns)
        own = [module for module in turns[0]["modules"] if module["target"] == target.name]
        verdict = "baseline" if fallback is None else _verdict(gain) if own else "unused"
        seconds = statistics.median(turn["seconds"] for turn in turns)
        size = sum(_size(module, target) for module in own) or None
        value = _agreement(lowest, turns)
        results.append(Result(target, seconds, _speedup(lowest, turns), size, value, verdict, fallback, gain))
    return results


def _speedup(before: Sequence[Turn], after: Sequence[Turn]) -> Ratio:
    ratios = [old["seconds"] / new["seconds"] for old, new in zip(before, after, strict=True)]
    return Ratio(*statistics.quantiles(ratios, n=4))


def _verdict(gain: Ratio) -> Verdict:
    return "pays" if gain.low >= WORTHWHILE else "does not pay" if gain.high < WORTHWHILE else "unclear"


def _agreement(lowest: Sequence[Turn], turns: Sequence[Turn]) -> Agreement:
    expected, found = {turn["value"] for turn in lowest}, {turn["value"] for turn in turns}
    if len(expected) > 1 or len(found) > 1:
        return "varies"
    return "differs" if found != expected else "none" if found == {None} else "same"


def _size(module: Loaded, target: Target) -> int:
    """0 for a variant of `msimd native`, which is in no wheel."""
    loader = Path(module["file"])
    file = Path(module["cached"] or loader.with_name(variant_filename(loader.name, target)))
    return file.stat().st_size if file.exists() else 0
