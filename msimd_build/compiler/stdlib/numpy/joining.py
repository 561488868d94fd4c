"""Arrays made of others, end to end or repeated."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    as_array,
    refuse,
    reindexed,
    require,
    unevaluated,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    as_tuple,
    axis_of,
    flat,
    is_float,
    product,
    replaced,
)
from msimd_build.lang import f64, i64

__all__ = [
    "append",
    "array_split",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "insert",
    "repeat",
    "roll",
    "split",
    "stack",
    "tile",
    "vstack",
]


def _each(function: Any, arrays: Any) -> Any:
    """The results for a tuple, a list or the rows of an array."""
    if isinstance(arrays, tuple):
        return tuple(function(as_array(each)) for each in arrays)
    return [function(as_array(each)) for each in arrays]


def _folded(function: Any, state: Any, arrays: Any) -> Any:
    """The arrays of a tuple may differ in type, so each gets its own copy of the code."""
    if isinstance(arrays, tuple):
        return _folded(function, function(state, arrays[0]), arrays[1:]) if arrays else state
    for each in arrays:
        state = function(state, each)
    return state


def _joined(arrays: Any, axis: int, dtype: Any) -> Any:
    if isinstance(arrays, tuple) and not arrays:
        refuse("there are no arrays to join")
    require(len(arrays) > 0, "ValueError", "there are no arrays to join")
    first = arrays[0]
    along = axis_of(first.ndim, axis)

    def measure(length: int, part: Any) -> Any:
        if part.ndim != first.ndim:
            refuse("the arrays must have as many axes as each other")
        agrees = replaced(part.shape, along, 0) == replaced(first.shape, along, 0)
        require(agrees, "ValueError", "the arrays must agree in every length but the one that they are joined along")
        return length + part.shape[along]

    common = np.result_type(*arrays) if isinstance(arrays, tuple) else first.dtype
    out = np.empty(replaced(first.shape, along, _folded(measure, 0, arrays)), common if dtype is None else dtype)
    _folded(lambda start, part: _place(out, along, start, part), 0, arrays)
    return out


def _place(out: Any, axis: int, start: Any, part: Any) -> Any:
    """Gives where the part ends along the axis."""
    reindexed(out, part.shape, lambda *at: replaced(at, axis, start + at[axis]))[...] = part
    return start + part.shape[axis]


def concatenate(arrays: Any, /, axis: Any = 0, *, dtype: Any = None) -> Any:
    if axis is None:
        return _joined(_each(flat, arrays), 0, dtype)
    return _joined(_each(as_array, arrays), axis, dtype)


concat = concatenate


def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    return _joined(_each(lambda a: np.expand_dims(a, axis), arrays), axis, dtype)


def hstack(tup: Any) -> Any:
    parts = _each(np.atleast_1d, tup)
    return _joined(parts, int(unevaluated(lambda: parts[0]).ndim > 1), None)


def vstack(tup: Any) -> Any:
    return _joined(_each(np.atleast_2d, tup), 0, None)


def dstack(tup: Any) -> Any:
    return _joined(_each(np.atleast_3d, tup), 2, None)


def column_stack(tup: Any) -> Any:
    return _joined(_each(lambda a: a if a.ndim > 1 else np.atleast_1d(a)[:, None], tup), 1, None)


def append(arr: ArrayLike, values: ArrayLike, axis: Any = None) -> Any:
    return concatenate((arr, values), axis)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: Any = None) -> Any:
    if axis is None:
        return repeat(flat(a), repeats, 0)
    if is_float(repeats):
        refuse("the numbers of repeats must be integers")
    along = axis_of(a.ndim, axis)
    counts = np.broadcast_to(repeats, a.shape[along])
    require(np.all(repeats >= 0), "ValueError", "an element cannot be repeated a negative number of times")
    require(np.sum(counts, dtype=f64) < 2.0**57, "MemoryError", "the array is too large")
    out = np.empty(replaced(a.shape, along, np.sum(counts, dtype=i64)), a.dtype)
    for at in np.ndindex(a.shape[:along]):
        start = 0
        for i in range(len(counts)):
            out[at][start : start + i64(counts[i])] = a[at][i]
            start += i64(counts[i])
    return out


def tile(A: ArrayLike, reps: Any) -> Any:
    rank = max(A.ndim, len(as_tuple(reps)))
    a, counts = np.expand_dims(A, tuple(range(rank - A.ndim))), ((1,) * rank + as_tuple(reps))[-rank:]
    require(
        product(tuple(float(max(each, 1)) for each in counts)) * a.size < 2.0**57,
        "MemoryError",
        "the array is too large",
    )
    require(np.min(counts) >= 0, "ValueError", "an array cannot be repeated a negative number of times")
    out = np.empty(tuple(counts[k] * a.shape[k] for k in range(rank)), a.dtype)
    if out.size:
        for copy in np.ndindex(counts):
            _tile_at(out, a.shape, copy)[...] = a
    return out


def _tile_at(out: Any, shape: Any, copy: Any) -> Any:
    return reindexed(out, shape, lambda *at: tuple(copy[k] * shape[k] + at[k] for k in range(out.ndim)))


def roll(a: ArrayLike, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a, shift, 0) if a.ndim == 1 else roll(flat(a), shift, 0).reshape(a.shape)
    if isinstance(axis, tuple):
        shifts = shift if isinstance(shift, tuple) else (shift,) * len(axis)
        if len(shifts) != len(axis):
            refuse("there must be one shift, or one for each axis")
        return roll(roll(a, shifts[0], axis[0]), shifts[1:], axis[1:]) if axis else a
    along = axis_of(a.ndim, axis)
    before, cut = (slice(None),) * along, a.shape[along] - int(shift) % max(a.shape[along], 1)
    out = np.empty(a.shape, a.dtype)
    _place(out, along, _place(out, along, 0, a[(*before, slice(cut, None))]), a[(*before, slice(None, cut))])
    return out


def insert(arr: ArrayLike, obj: int, values: ArrayLike) -> Any:
    line = flat(arr)
    require(-len(line) <= obj <= len(line), "IndexError", "index %d is out of bounds for a size of %d", obj, len(line))
    if values.ndim > 1:
        refuse("insert() takes a number, or an array with one axis")
    return _joined((line[:obj], np.atleast_1d(values), line[obj:]), 0, line.dtype)


def _pieces(ary: Any, cuts: Any, axis: int) -> Any:
    before = (slice(None),) * axis_of(ary.ndim, axis)
    count, length = len(cuts) + 1 if cuts.ndim else int(cuts), ary.shape[axis]
    require(count > 0, "ValueError", "there must be at least one piece")

    def start(k: int) -> Any:
        if cuts.ndim:
            return 0 if k == 0 else length if k == count else int(cuts[k - 1])
        return k * (length // count) + min(k, length % count)

    return [ary[(*before, slice(start(k), start(k + 1)))] for k in range(count)]


def array_split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> Any:
    if is_float(indices_or_sections):
        refuse("this needs a number of pieces, or the integers to cut at")
    return _pieces(ary, indices_or_sections, axis)


def split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> Any:
    if indices_or_sections.ndim == 0:
        is_even = ary.shape[axis_of(ary.ndim, axis)] % indices_or_sections == 0
        require(is_even, "ValueError", "the array cannot be split into so many equal pieces")
    return array_split(ary, indices_or_sections, axis)
