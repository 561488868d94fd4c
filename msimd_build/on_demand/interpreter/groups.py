"""Runs iterations that meet at barriers or lane operations. Each is a generator, which yields at every meeting."""

import functools
import itertools
import operator
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from msimd_build import lang

MEETINGS = ("barrier", "broadcast", "lane_all", "lane_any", "lane_id", "lane_scan", "lane_sum", "shuffle")


class Meeting(NamedTuple):
    moment: tuple[int, ...]  # Of two, the lesser comes first in the program: each loop's place and trip, then its own.
    name: str
    arguments: tuple[Any, ...]


Item = Generator[tuple[Any, ...], Any, None]


def run(item: Callable[[int], Item], indices: range, width: int | None, is_group: bool) -> None:
    """The iterations of a `foreach` meet only those of their own vector."""
    size = len(indices) if is_group else width
    for start in range(0, len(indices), size or 1):
        items = {position: item(index) for position, index in enumerate(indices[start:][:size])}
        answers = dict.fromkeys(items)
        waiting: dict[int, Meeting] = {}
        while answers:
            for position, answer in answers.items():
                try:
                    waiting[position] = Meeting(*items[position].send(answer))
                except StopIteration:
                    waiting.pop(position, None)
            earliest = min((each.moment for each in waiting.values()), default=None)
            met = sorted(position for position, each in waiting.items() if each.moment == earliest)
            answers = {}
            for vector, positions in itertools.groupby(met, key=lambda position: position // (width or 1)):
                active = {position % (width or 1): waiting[position] for position in positions}
                answers |= {vector * (width or 1) + lane: _answer(lane, active) for lane in active}


def _answer(lane: int, active: dict[int, Meeting]) -> Any:
    _, name, arguments = active[lane]
    if name in ("barrier", "lane_id"):
        return lane
    values = {other: each.arguments[0] for other, each in active.items()}
    if name in ("shuffle", "broadcast"):
        return values.get(arguments[1], 0)
    if name in ("lane_any", "lane_all"):
        return (any if name == "lane_any" else all)(values.values())
    terms = (value for other, value in values.items() if name == "lane_sum" or other <= lane)
    return functools.reduce(operator.add, (int(a) if isinstance(a, np.integer | np.bool_) else a for a in terms))


def outside_the_loop(function: object, width: int | None) -> Callable[..., Any] | None:
    """For one of the language's lane operations that was not made a meeting."""
    if function is lang.lane_count:
        return lambda: width
    for name in MEETINGS:
        if function is getattr(lang, name):
            raise NotImplementedError(
                f"with MSIMD_INTERPRET, {name}() must be in the loop itself, and not in a function that it calls"
            )
    return None
