"""Views of other shapes."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    callers_run,
    has_one_axis,
    is_contiguous,
    refuse,
    reindexed,
    require,
    reshaped,
    with_rank,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    as_tuple,
    axis_of,
    inserted,
    product,
    replaced,
    require_c_order,
    require_rank,
)

__all__ = [
    "ascontiguousarray",
    "asfortranarray",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "moveaxis",
    "ndim",
    "ravel",
    "reshape",
    "rot90",
    "shape",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
]

_MAY_BE_A_VIEW = "an argument that is written to must be C-contiguous to be flattened or reshaped like this"


def shape(a: ArrayLike) -> Any:
    return a.shape


def ndim(a: ArrayLike) -> Any:
    return a.ndim


def size(a: ArrayLike, axis: Any = None) -> Any:
    return a.size if axis is None else a.shape[axis_of(a.ndim, axis)]


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    given = np.asarray(a, dtype)
    whole = given if with_rank(given).ndim else np.full(1, given)
    run = callers_run(whole)
    # What is scattered in a dense copy may be contiguous in the caller's array, as the transpose of a transpose is.
    require(is_contiguous(whole) | (run > 0), "ValueError", _MAY_BE_A_VIEW)
    return whole if is_contiguous(whole) & (whole.size <= abs(run)) else np.copy(whole)


def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return ascontiguousarray(np.asarray(a, dtype).T).T


def ravel(a: ArrayLike, order: Any = "C") -> Any:
    require_c_order(order)
    return reshaped(ascontiguousarray(a), (a.size,))


def _negatives(numbers: Any) -> Any:
    return _negatives(numbers[1:]) + (numbers[0] < 0) if numbers else 0


def reshape(a: ArrayLike, /, shape: Any, order: Any = "C") -> Any:
    require_c_order(order)
    wanted = tuple(int(each) for each in as_tuple(shape))
    known = product(tuple(1 if each < 0 else each for each in wanted))
    unknown = _negatives(wanted)
    require(unknown <= 1, "ValueError", "only one length can be left for reshape() to work out")
    lengths = tuple(a.size // max(known, 1) if each < 0 else each for each in wanted)
    # The product in floating point cannot wrap.
    is_small = product(tuple(float(max(each, 1)) for each in lengths)) < 2.0**57
    fits = is_small & (product(lengths) == a.size) & ((known > 0) | (unknown == 0))
    require(fits, "ValueError", "an array of size %d cannot take this shape", a.size)
    if has_one_axis(a):
        return reshaped(a, lengths)
    if with_rank(a).ndim == 0:
        return np.full(lengths, a)
    run = callers_run(with_rank(a))
    require((run > 0) | (a.size <= -run), "ValueError", _MAY_BE_A_VIEW)
    return reshaped(ascontiguousarray(a), lengths)


def transpose(a: ArrayLike, axes: Any = None) -> Any:
    order = tuple(range(a.ndim))[::-1] if axes is None else tuple(axis_of(a.ndim, each) for each in axes)
    if len(order) != a.ndim or len(tuple(k for k in range(a.ndim) if k in order)) != a.ndim:
        refuse("this must name each of the array's axes once")
    if order == tuple(range(a.ndim)):
        return a
    back = tuple(order.index(k) for k in range(a.ndim))
    return reindexed(a, tuple(a.shape[k] for k in order), lambda *at: tuple(at[k] for k in back))


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Any:
    first, second = axis_of(a.ndim, axis1), axis_of(a.ndim, axis2)
    return transpose(a, replaced(replaced(tuple(range(a.ndim)), first, second), second, first))


def moveaxis(a: ArrayLike, source: int, destination: int) -> Any:
    moved = axis_of(a.ndim, source)
    return transpose(a, inserted(tuple(k for k in range(a.ndim) if k != moved), axis_of(a.ndim, destination), moved))


def expand_dims(a: ArrayLike, axis: Any) -> Any:
    rank = a.ndim + len(as_tuple(axis))
    new = tuple(axis_of(rank, each) for each in as_tuple(axis))
    if a.ndim == 0:
        return np.full((1,) * rank, a)
    return a[tuple(None if k in new else slice(None) for k in range(rank))]


def squeeze(a: ArrayLike, axis: Any = None) -> Any:
    if axis is None:
        refuse("without `axis`, the rank of squeeze()'s result would depend on the lengths", "name the axes to remove")
    gone = tuple(axis_of(a.ndim, each) for each in as_tuple(axis))
    require(product(tuple(a.shape[k] for k in gone)) == 1, "ValueError", "only an axis of length 1 can be removed")
    return a[tuple(0 if k in gone else slice(None) for k in range(a.ndim))]


def atleast_1d(a: ArrayLike, /) -> Any:
    return a if a.ndim else np.full(1, a)


def atleast_2d(a: ArrayLike, /) -> Any:
    return a if a.ndim >= 2 else atleast_1d(a)[None]


def atleast_3d(a: ArrayLike, /) -> Any:
    return a if a.ndim >= 3 else atleast_2d(a)[:, :, None]


def broadcast_to(array: ArrayLike, shape: Any) -> Any:
    a, wanted = atleast_1d(array), as_tuple(shape)
    if len(wanted) < a.ndim:
        refuse("broadcasting cannot take axes away")
    for have, want in tuple((a.shape[k], wanted[k - a.ndim]) for k in range(a.ndim)):
        require((have == want) | (have == 1), "ValueError", "a length of %d cannot be broadcast to %d", have, want)
    return reindexed(a, wanted, lambda *at: tuple(at[k - a.ndim] * (a.shape[k] != 1) for k in range(a.ndim)))


def flip(m: ArrayLike, axis: Any = None) -> Any:
    axes = tuple(range(m.ndim)) if axis is None else tuple(axis_of(m.ndim, each) for each in as_tuple(axis))
    return m[tuple(slice(None, None, -1) if k in axes else slice(None) for k in range(m.ndim))]


def flipud(m: ArrayLike) -> Any:
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Any:
    return flip(m, 1)


def diagonal(a: ArrayLike, offset: int = 0) -> Any:
    require_rank(a, 2)
    corner = a[max(-offset, 0) :, max(offset, 0) :]
    return reindexed(corner, (min(corner.shape),), lambda i: (i, i))


def rot90(m: ArrayLike, k: int = 1) -> Any:
    if m.ndim < 2:
        refuse("this needs an array with at least two axes")
    if k % 2 == 0:
        return m if k % 4 == 0 else flip(m, (0, 1))
    return swapaxes(fliplr(m), 0, 1) if k % 4 == 1 else fliplr(swapaxes(m, 0, 1))
