"""The methods of a ufunc, which is each one's first argument."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    as_array,
    refuse,
    unevaluated,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    require_rank,
)
from msimd_build.compiler.stdlib.numpy.scans import scanned
from msimd_build.compiler.stdlib.numpy.selection import positions

__all__ = ["accumulate", "at", "outer", "reduce"]


def outer(ufunc: Any, a: ArrayLike, b: ArrayLike, /) -> Any:
    return ufunc(np.expand_dims(a, tuple(range(a.ndim, a.ndim + b.ndim))), as_array(b))


def accumulate(ufunc: Any, array: ArrayLike, axis: int = 0) -> Any:
    if ufunc is np.add or ufunc is np.multiply:
        return np.cumsum(array, axis) if ufunc is np.add else np.cumprod(array, axis)
    return scanned(ufunc, array, axis, unevaluated(lambda: ufunc(array, array)).dtype)


def reduce(ufunc: Any, array: ArrayLike, axis: Any = 0, *, keepdims: bool = False) -> Any:
    named = (
        (np.add, np.sum),
        (np.multiply, np.prod),
        (np.maximum, np.max),
        (np.minimum, np.min),
        (np.logical_and, np.all),
        (np.logical_or, np.any),
    )
    found = tuple(function for each, function in named if each is ufunc)
    if not found:
        refuse("this ufunc has no reduce()", "take the last of accumulate(), or write a loop")
    return found[0](array, axis, keepdims=keepdims)


def at(ufunc: Any, a: Any, indices: ArrayLike, b: ArrayLike, /) -> None:
    require_rank(indices, 1)
    places = positions(indices, len(a), "index %d is out of bounds for an axis of length %d")
    values = np.copy(np.broadcast_to(b, (len(places), *a.shape[1:]))) if b.ndim else b
    for i in range(len(places)):
        a[places[i]] = ufunc(a[places[i]], values[i] if b.ndim else b)
