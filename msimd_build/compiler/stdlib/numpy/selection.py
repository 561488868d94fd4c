"""Choosing elements by a condition or by their indices."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    is_inside,
    refuse,
    require,
    tabulate,
    unlikely,
    with_rank,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    as_tuple,
    axis_of,
    flat,
    product,
    replaced,
    require_rank,
)
from msimd_build.lang import foreach, i64

__all__ = [
    "argwhere",
    "delete",
    "extract",
    "flatnonzero",
    "nonzero",
    "put",
    "putmask",
    "ravel_multi_index",
    "select",
    "take",
    "take_along_axis",
    "trim_zeros",
    "unravel_index",
    "where",
]


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        refuse("where() takes both `x` and `y`, or neither")
    dtype = np.result_type(x, y).type
    return apply(lambda test, yes, no: dtype(yes) if test else dtype(no), condition, x, y)


def _for_each_true(mask: Any, count: int, action: Any) -> None:
    """`action(taken, at)`, where so many were true before. Another thread may have changed the mask since the count."""
    taken = 0
    for at in np.ndindex(mask.shape):
        if mask[at]:
            require(is_inside(taken, count), "RuntimeError", "the mask changed while it was being read")
            action(taken, at)
            taken += 1


def _filtered(mask: Any, dtype: Any, row: Any, item: Any) -> Any:
    """`item(at)` wherever the mask is true. Each has the shape `row`."""
    out = np.empty((np.count_nonzero(mask), *row), dtype)

    def keep(taken: int, at: Any) -> None:
        out[taken] = item(at)

    _for_each_true(mask, len(out), keep)
    return out


def masked(a: Any, mask: Any) -> Any:
    """`a[mask]`, for a mask of the array's shape, or an empty one."""
    return _filtered(mask, a.dtype, (), lambda at: a[at])


def store_masked(a: Any, mask: Any, values: Any) -> None:
    """`a[mask] = values`, likewise. Neither the mask nor the values share memory with the array."""
    if values.ndim == 0:
        for at in np.ndindex(mask.shape[:-1]):
            for i in foreach(mask.shape[-1]):
                if mask[(*at, i)]:
                    a[(*at, i)] = values
        return
    require_rank(values, 1)
    count, step = int(np.count_nonzero(mask)), int(len(values) != 1)
    require(
        (len(values) == count) | (step == 0), "ValueError", "%d elements cannot be copied into %d", len(values), count
    )

    def store(taken: int, at: Any) -> None:
        a[at] = values[taken * step]

    _for_each_true(mask, count, store)


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    return flat(arr)[flatnonzero(condition)]


def _flat_index(at: Any, shape: Any) -> Any:
    return _flat_index(at[:-1], shape[:-1]) * shape[-1] + at[-1] if at else 0


def flatnonzero(a: ArrayLike) -> Any:
    mask = np.atleast_1d(with_rank(a))
    return _filtered(mask, i64, (), lambda at: _flat_index(at, mask.shape))


def argwhere(a: ArrayLike) -> Any:
    if a.ndim == 0:
        refuse("this needs an array, but gets a number")
    return _filtered(a, i64, (a.ndim,), lambda at: at)


def nonzero(a: ArrayLike) -> Any:
    if a.ndim == 1:
        return (flatnonzero(a),)
    places = argwhere(a)
    return tuple(places[:, k] for k in range(a.ndim))


def unravel_index(indices: ArrayLike, shape: Any) -> Any:
    lengths, places = as_tuple(shape), np.astype(indices, i64)
    require(
        np.all((places >= 0) & (places < product(lengths))), "ValueError", "an index is out of bounds for this shape"
    )
    return tuple(
        np.remainder(np.floor_divide(places, product(lengths[k + 1 :])), lengths[k]) for k in range(len(lengths))
    )


def positions(indices: Any, length: int, message: Any) -> Any:
    """The indices, checked and counted from the front."""
    if indices.dtype.kind not in ("i", "u"):
        refuse("an array that is an index must hold integers or bools", "convert it with `.astype(np.int64)`")
    given, strays = np.atleast_1d(indices), False
    for at in np.ndindex(given.shape[:-1]):
        for i in foreach(given.shape[-1]):
            index = i64(given[(*at, i)])
            strays |= (index < -length) | (index >= length)
    if unlikely(strays):
        for each in given.flat:
            require(-length <= i64(each) < length, "IndexError", message, i64(each), length)
    return apply(lambda index: i64(index) + (length & (i64(index) >> 63)), indices)


def take(a: ArrayLike, indices: ArrayLike, axis: Any = None) -> Any:
    if axis is None:
        return take(flat(a), indices, 0)
    along = axis_of(a.ndim, axis)
    chosen = positions(indices, a.shape[along], "index %d is out of bounds for an axis of length %d")
    after = along + chosen.ndim
    shape = (*a.shape[:along], *chosen.shape, *a.shape[along + 1 :])
    return tabulate(shape, lambda *at: a[(*at[:along], chosen[at[along:after]], *at[after:])])


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: Any = -1) -> Any:
    if axis is None:
        return take_along_axis(flat(arr), indices, 0)
    if arr.ndim != indices.ndim:
        refuse("the array and the indices must have as many axes as each other")
    along = axis_of(arr.ndim, axis)
    others = tuple(np.arange(arr.shape[k])[(slice(None), *(None,) * (arr.ndim - k - 1))] for k in range(arr.ndim))
    return arr[replaced(others, along, indices)]


def delete(arr: ArrayLike, obj: Any, axis: Any = None) -> Any:
    if axis is None:
        return delete(flat(arr), obj, 0)
    keep = np.ones(arr.shape[axis_of(arr.ndim, axis)], bool)
    keep[obj if isinstance(obj, slice) else np.atleast_1d(obj)] = False
    return take(arr, flatnonzero(keep), axis)


def put(a: Any, ind: ArrayLike, v: ArrayLike) -> None:
    places, values = np.copy(positions(flat(ind), a.size, "index %d is out of bounds for a size of %d")), v.flatten()
    for i in range(len(places) if len(values) else 0):
        a.flat[places[i]] = values[i % len(values)]


def putmask(a: Any, /, mask: ArrayLike, values: ArrayLike) -> None:
    require(mask.size == a.size, "ValueError", "a mask of %d elements does not fit %d", mask.size, a.size)
    places, given = flatnonzero(mask), values.flatten()
    for i in range(len(places) if len(given) else 0):
        a.flat[places[i]] = given[places[i] % len(given)]


def select(condlist: Any, choicelist: Any, default: ArrayLike = 0) -> Any:
    if not isinstance(condlist, tuple) or not isinstance(choicelist, tuple) or not 0 < len(condlist) == len(choicelist):
        refuse("select() takes as many choices as conditions, each written out in the call")
    return _selected(condlist, choicelist, np.result_type(*choicelist, default).type, default)


def _selected(conditions: Any, choices: Any, dtype: Any, default: Any) -> Any:
    if not conditions:
        return np.astype(default, dtype)
    return where(conditions[0], np.astype(choices[0], dtype), _selected(conditions[1:], choices[1:], dtype, default))


def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    lengths = as_tuple(dims)
    if not isinstance(multi_index, tuple) or len(multi_index) != len(lengths):
        refuse("this needs a tuple with an index, or an array of them, for each axis")
    indices = tuple(np.astype(each, i64) for each in multi_index)
    for index, length in tuple((indices[k], lengths[k]) for k in range(len(lengths))):
        require(np.all((index >= 0) & (index < length)), "ValueError", "an index is out of bounds for this shape")
    return _flat_index(indices, lengths)


def trim_zeros(filt: ArrayLike, trim: Any = "fb") -> Any:
    require_rank(filt, 1)
    if trim not in ("f", "b", "fb", "bf"):
        refuse('`trim` must be "f", "b" or "fb"')
    start, stop = 0, len(filt)
    while trim != "b" and start < stop and filt[start] == 0:
        start += 1
    while trim != "f" and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]
