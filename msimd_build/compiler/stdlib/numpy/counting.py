"""Distinct values, and how often each occurs."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    as_array,
    is_constant,
    refuse,
    require,
    tabulate,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    flat,
    float_type,
    is_float,
    require_rank,
    require_same,
)
from msimd_build.lang import f64, foreach, i64

__all__ = ["bincount", "histogram", "intersect1d", "isin", "setdiff1d", "union1d", "unique"]


def _starts_a_run(ordered: Any) -> Any:
    """Every NaN counts as the same value."""

    def is_new(i: int) -> Any:
        earlier = ordered[max(i - 1, 0)]
        return (i == 0) | ((ordered[i] != earlier) & (earlier == earlier))

    return tabulate(len(ordered), is_new)


def unique(ar: ArrayLike, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False) -> Any:
    if not (is_constant(return_index) and is_constant(return_inverse) and is_constant(return_counts)):
        refuse("the options of unique() must be True or False, since they settle what it returns")
    if return_index or return_inverse:
        order = np.argsort(ar, None)
        ordered = np.take(ar, order)
    else:
        ordered = np.sort(ar, None)
    is_first = _starts_a_run(ordered)
    results: Any = (ordered[is_first],)
    if return_index:
        results += (order[is_first],)
    if return_inverse:
        inverse = np.empty(len(order), i64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(ar.shape),)
    if return_counts:
        results += (np.diff(np.append(np.flatnonzero(is_first), len(ordered))),)
    return results if len(results) > 1 else results[0]


def isin(element: ArrayLike, test_elements: ArrayLike, *, invert: bool = False) -> Any:
    ordered = np.sort(test_elements, None)

    def is_found(x: Any) -> Any:
        place = np.searchsorted(ordered, x)
        return np.bool_((place < len(ordered) and ordered[place] == x) != invert)

    return apply(is_found, as_array(element))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Any:
    return unique(np.append(ar1, ar2))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    both = np.sort(np.append(ar1, ar2) if assume_unique else np.append(unique(ar1), unique(ar2)))
    return both[:-1][both[1:] == both[:-1]]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    values = flat(ar1) if assume_unique else unique(ar1)
    return values[isin(values, ar2, invert=True)]


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Any:
    require_rank(x, 1)
    if is_float(x):
        refuse("bincount() counts integers", "convert them with `.astype(np.int64)`")
    require(minlength >= 0, "ValueError", "`minlength` cannot be %d", minlength)
    least, most = 0, -1
    for i in foreach(len(x)):
        least, most = min(least, i64(x[i])), max(most, i64(x[i]))
    require(least >= 0, "ValueError", "bincount() cannot count %d, which is negative", least)
    if weights is not None:
        require_rank(weights, 1)
        require_same(len(x), len(weights))
    counts = np.zeros(max(min(most, 2**62) + 1, minlength), i64 if weights is None else f64)
    for i in range(len(x)):
        counts[i64(x[i])] += 1 if weights is None else f64(weights[i])
    return counts


def _even_edges(a: Any, bins: int, limits: Any) -> Any:
    require(bins > 0, "ValueError", "there must be at least one bin")
    real = float_type(a)
    if limits is None:
        low, high = (real(np.min(a)), real(np.max(a))) if a.size else (real(0), real(1))
    else:
        low, high = limits
    require(
        low <= high and math.isfinite(low) and math.isfinite(high), "ValueError", "the range must be finite, and rise"
    )
    return np.linspace(low - 0.5 * (low == high), high + 0.5 * (low == high), bins + 1, dtype=real)


def histogram(a: ArrayLike, bins: ArrayLike = 10, range: Any = None) -> Any:
    edges = np.copy(bins) if bins.ndim else _even_edges(a, bins, range)
    require(len(edges) > 0 and not np.any(edges[1:] < edges[:-1]), "ValueError", "the edges of the bins must rise")
    counts, last = np.zeros(len(edges) - 1, i64), len(edges) - 2
    scale = len(counts) / (f64(edges[-1]) - f64(edges[0]))
    for x in np.atleast_1d(a).flat:
        if edges[0] <= x <= edges[-1] and last >= 0:
            if bins.ndim:
                place = min(np.searchsorted(edges, x, "right") - 1, last)
            else:  # rounding may put the guess one bin out
                place = max(min(int((f64(x) - f64(edges[0])) * scale), last), 0)
                place += ((x >= edges[place + 1]) & (place < last)) - (x < edges[place])
            counts[max(place, 0)] += 1
    return counts, edges
