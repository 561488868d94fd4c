"""Sorting, selecting and searching. Every sort is stable, and NaN goes last."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    as_array,
    refuse,
    require,
    unlikely,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    as_tuple,
    axis_of,
    flat,
    float_type,
    is_float,
    product,
    reduced,
    require_rank,
)
from msimd_build.compiler.stdlib.numpy.quicksort import arrange, select_numbers, sort_numbers
from msimd_build.lang import bitcast, clz, f64, foreach, i64, u32, u64

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "partition",
    "percentile",
    "quantile",
    "searchsorted",
    "sort",
]


def _move_nans(line: Any) -> Any:
    """To the end. Gives the number of others."""
    count = 0
    for i in range(len(line)):
        line[count] = x = line[i]
        count += x == x
    for i in range(count, len(line)):
        line[i] = math.nan
    return count


def _numbers_first(line: Any) -> Any:
    if unlikely(is_float(line) and np.any(line != line)):
        return _move_nans(line)
    return len(line)


def _sort_line(line: Any) -> None:
    """Zeros are the only equal keys that can be told apart, so they alone are put back in their first order."""
    is_odd = is_float(line) and np.any(apply(lambda x: (x != x) | ((x == 0) & np.signbit(x)), line))
    count, signs, zeros = len(line), np.empty(len(line) * is_odd, bool), 0
    if unlikely(is_odd):
        count = _move_nans(line)
        for i in range(count):
            signs[zeros] = np.signbit(line[i])
            zeros += line[i] == 0
    sort_numbers(line[:count])
    if unlikely(is_odd):
        start = searchsorted(line, 0)
        for i in range(zeros):
            line[start + i] = -0.0 if signs[i] else 0.0


def _rank(x: Any) -> Any:
    """A u64 that is ordered as the number is."""
    if not is_float(x):
        return u64(i64(x)) ^ (1 << 63) if x.dtype.kind == "i" else u64(x)
    bits = u64(bitcast(x + 0, u64 if x.dtype == f64 else u32)) << (64 - 8 * x.dtype.itemsize)
    return ~u64(0) if x != x else ~bits if x < 0 else bits | (1 << 63)


def _comes_before(line: Any, i: Any, j: Any) -> Any:
    return _precedes(line[i], line[j]) | ((i < j) & (not _precedes(line[j], line[i])))


def _order_line(line: Any, order: Any) -> None:
    """Sorts words that hold the top of a key and then its position. That is stable, and needs no other memory."""
    if len(line) == 0:
        return
    least, most = ~u64(0), u64(0)
    for i in foreach(len(line)):
        least, most = min(least, _rank(line[i])), max(most, _rank(line[i]))
    position_bits, spare = 64 - i64(clz(u64(len(line)))), i64(clz((most - least) | 1))
    positions, words = (u64(1) << position_bits) - 1, order.view(u64)
    for i in foreach(len(line)):
        words[i] = (((_rank(line[i]) - least) << spare) & ~positions) | u64(i)
    sort_numbers(words)
    start, top, is_in_order = 0, words[0] & ~positions, True
    for i in range(len(line) + 1):
        word = words[i] if i < len(line) else ~top
        if word & ~positions != top:
            if unlikely(not is_in_order):  # these keys differ only in the bits that were left out
                arrange(words[start:i], 0, i - start, lambda a, b: _comes_before(line, i64(a), i64(b)))
            start, top, is_in_order = i, word & ~positions, True
        elif i > start and _precedes(line[i64(word & positions)], line[i64(words[i - 1])]):
            is_in_order = False
        if i < len(line):
            words[i] = word & positions


def _partition_line(line: Any, order: Any, first: int, last: int) -> None:
    order[:] = np.arange(len(order))
    arrange(order, first, last, lambda i, j: _comes_before(line, i, j))


def _require_kind(kind: Any) -> None:
    if kind is not None and kind not in ("quicksort", "mergesort", "heapsort", "stable"):
        refuse("this is not a kind of sort", "leave it out: every sort is stable")


def sort_in_place(a: Any, axis: int = -1, kind: Any = None, *, stable: Any = None) -> None:
    _require_kind(kind)
    lines = np.moveaxis(a, axis, -1)
    for at in np.ndindex(lines.shape[:-1]):
        _sort_line(lines[at])


def _copied(a: Any, axis: Any) -> Any:
    return a.flatten() if axis is None else np.copy(a)


def sort(a: ArrayLike, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    out = _copied(a, axis)
    sort_in_place(out, -1 if axis is None else axis, kind, stable=stable)
    return out


def _ordered(a: Any, axis: Any, order_line: Any) -> Any:
    if axis is None:
        return _ordered(flat(a), 0, order_line)
    out = np.empty(a.shape, i64)
    lines, orders = np.moveaxis(a, axis, -1), np.moveaxis(out, axis, -1)
    for at in np.ndindex(lines.shape[:-1]):
        order_line(lines[at], orders[at])
    return out


def argsort(a: ArrayLike, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    _require_kind(kind)
    return _ordered(a, axis, _order_line)


def _places(kth: Any, length: int) -> Any:
    """The first and last."""
    if kth.dtype.kind not in ("i", "u"):
        refuse("`kth` must be an integer, or an array of them")
    first, last = length, -1
    for each in np.atleast_1d(kth):
        k = i64(each)
        require(length == 0 or -length <= k < length, "ValueError", "kth=%d is out of bounds for %d", k, length)
        first, last = min(first, k + length * (k < 0)), max(last, k + length * (k < 0))
    return first, last


def partition_in_place(a: Any, kth: ArrayLike, axis: int = -1) -> None:
    lines = np.moveaxis(a, axis, -1)
    first, last = _places(kth, lines.shape[-1])
    for at in np.ndindex(lines.shape[:-1]):
        select_numbers(lines[at][: _numbers_first(lines[at])], first, last)


def partition(a: ArrayLike, kth: ArrayLike, axis: Any = -1) -> Any:
    out = _copied(a, axis)
    partition_in_place(out, kth, -1 if axis is None else axis)
    return out


def argpartition(a: ArrayLike, kth: ArrayLike, axis: Any = -1) -> Any:
    first, last = _places(kth, np.size(a, axis))
    return _ordered(a, axis, lambda line, order: _partition_line(line, order, first, last))


def _median(a: Any, skips_nan: bool) -> Any:
    keys, real = a.flatten(), float_type(a)
    count = _numbers_first(keys)
    if count == 0 or (count < len(keys) and not skips_nan):
        return real(math.nan)
    low, high = (count - 1) // 2, count // 2
    select_numbers(keys[:count], low, high)
    return real(keys[low]) if low == high else (real(keys[low]) + real(keys[high])) / 2


def median(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _median(part, False), a, axis, keepdims, lanes=False)


def nanmedian(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _median(part, True), a, axis, keepdims, lanes=False)


def _quantiles(a: Any, q: Any, real: Any, skips_nan: bool) -> Any:
    keys = a.flatten()
    count = _numbers_first(keys)
    last = max(count, 1) - 1 if skips_nan else len(keys) - 1
    if q.ndim:
        select_numbers(keys[:count], 0, last)
    else:
        select_numbers(keys[:count], int(last * f64(q)), int(last * f64(q)) + 1)

    def value(share: Any) -> Any:
        if count == 0:
            return real(math.nan)
        position = last * f64(share)
        below = min(int(position), last)
        low, high, t = real(keys[below]), real(keys[min(below + 1, last)]), position - below
        between = low + (high - low) * real(t) if t < 0.5 else high - (high - low) * real(1 - t)
        return between if skips_nan or count == len(keys) else real(math.nan)

    return apply(value, q)


def _quantile(a: Any, q: Any, axis: Any, skips_nan: bool) -> Any:
    real = np.result_type(float_type(a), q).type
    require(np.all((q >= 0) & (q <= 1)), "ValueError", "a quantile must be from 0 to 1, or a percentile to 100")
    if q.ndim and axis is not None:
        refuse("several quantiles can be taken only of a whole array", "take one at a time along the axis")
    count = a.size if axis is None else product(tuple(a.shape[axis_of(a.ndim, k)] for k in as_tuple(axis)))
    require(skips_nan or count > 0, "IndexError", "there are no elements to take a quantile of")
    return (
        _quantiles(a, q, real, skips_nan)
        if q.ndim
        else reduced(lambda part: _quantiles(part, q, real, skips_nan), a, axis, False, lanes=False)
    )


def quantile(a: ArrayLike, q: ArrayLike, axis: Any = None) -> Any:
    return _quantile(a, q, axis, False)


def percentile(a: ArrayLike, q: ArrayLike, axis: Any = None) -> Any:
    return _quantile(a, q / 100, axis, False)


def nanquantile(a: ArrayLike, q: ArrayLike, axis: Any = None) -> Any:
    return _quantile(a, q, axis, True)


def nanpercentile(a: ArrayLike, q: ArrayLike, axis: Any = None) -> Any:
    return _quantile(a, q / 100, axis, True)


def _precedes(a: Any, b: Any) -> Any:
    return (a < b) | ((b != b) & (a == a))


def searchsorted(a: ArrayLike, v: ArrayLike, side: Any = "left") -> Any:
    require_rank(a, 1)
    if side not in ("left", "right"):
        refuse('`side` must be "left" or "right"')
    common = np.result_type(a, as_array(v)).type

    def place(value: Any) -> Any:
        low, size, key = 0, len(a), common(value)
        while size > 0:  # as often for every key, so that lanes stay together
            half = size >> 1
            x = common(a[low + half])
            low += (size - half) * (_precedes(x, key) if side == "left" else not _precedes(key, x))
            size = half
        return i64(low)

    return apply(place, v)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Any:
    rises = not np.any(bins[1:] < bins[:-1])
    require(rises or not np.any(bins[1:] > bins[:-1]), "ValueError", "the bins must rise or fall throughout")
    edges = bins[:: 1 if rises else -1]
    found = searchsorted(edges, x, "left") if right else searchsorted(edges, x, "right")
    return np.where(rises, found, len(bins) - found)
