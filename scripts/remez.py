"""Remez's exchange algorithm, on a grid and in high precision."""

from collections.abc import Callable
from itertools import groupby

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]

_POINTS_PER_TERM = 16


def minimax(function: Function, weight: Function, low: mpf, high: mpf, terms: int) -> tuple[list[mpf], mpf]:
    """The polynomial p, constant first, with the least maximum of weight * |p - function|, and that maximum."""
    count = _POINTS_PER_TERM * (terms + 1)
    # Chebyshev's nodes crowd towards the ends as the extremes do, and miss 0, where many functions here are 0 / 0.
    grid = [(low + high) / 2 - (high - low) / 2 * mp.cospi(mpf(2 * k + 1) / (2 * count)) for k in range(count)]
    values, weights = [function(x) for x in grid], [abs(weight(x)) for x in grid]
    reference = [_POINTS_PER_TERM * k + _POINTS_PER_TERM // 3 for k in range(terms + 1)]
    while True:
        rows = [[grid[k] ** n for n in range(terms)] + [(-1) ** i / weights[k]] for i, k in enumerate(reference)]
        *coefficients, level = mp.lu_solve(rows, [values[k] for k in reference])
        errors = [w * (_horner(coefficients, x) - y) for x, y, w in zip(grid, values, weights, strict=True)]
        worst = max(map(abs, errors))
        if worst <= abs(level) * 1.001:
            return coefficients, worst
        reference = _alternating_extremes(errors, terms + 1)


def _horner(coefficients: list[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _alternating_extremes(errors: list[mpf], count: int) -> list[int]:
    def size(k: int) -> mpf:
        return abs(errors[k])

    peaks = [max(run, key=size) for _, run in groupby(range(len(errors)), key=lambda k: errors[k] > 0)]
    while len(peaks) > count:
        peaks.remove(min(peaks[0], peaks[-1], key=size))
    return peaks
