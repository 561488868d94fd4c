"""Sums, extremes and counts."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    is_float,
    is_inexact,
    reduced,
    reduced_by_sums,
)
from msimd_build.compiler.stdlib.numpy.summation import total_of
from msimd_build.lang import foreach, i64, u64

__all__ = [
    "all_",
    "amax",
    "amin",
    "any_",
    "argmax",
    "argmin",
    "count_nonzero",
    "max_",
    "min_",
    "prod",
    "ptp",
    "sum_",
]


def accumulator(a: Any, dtype: Any) -> Any:
    """NumPy adds and multiplies small integers in 64 bits."""
    if dtype is not None:
        return np.dtype(dtype)
    return a.dtype if is_inexact(a) else u64 if a.dtype.kind == "u" else i64


def sum_(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    wanted = accumulator(a, dtype)
    return reduced_by_sums(lambda way, part: total_of(way, wanted, part, lambda x: x), wanted, a, axis, keepdims)


def _product(dtype: Any, a: Any) -> Any:
    """In order, so that it overflows where NumPy's does."""
    total = dtype(1)
    for x in a.flat:
        total = np.multiply(total, dtype(x))
    return total


def prod(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _product(accumulator(a, dtype), part), a, axis, keepdims)


def count_nonzero(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: total_of("in lanes", i64, part, lambda x: x != 0), a, axis, keepdims)


def _worst(dtype: Any, is_max: bool) -> Any:
    """What every number is at least as good as."""
    if dtype.kind == "f":
        return dtype(-math.inf if is_max else math.inf)
    if dtype.kind == "b":
        return dtype(not is_max)
    return dtype(np.iinfo(dtype).min if is_max else np.iinfo(dtype).max)


def _extreme(a: Any, is_max: bool) -> Any:
    best, has_nan = _worst(a.dtype, is_max), False
    for at in np.ndindex(a.shape[:-1]):
        for i in foreach(a.shape[-1]):
            x = a[(*at, i)]
            best = max(best, x) if is_max else min(best, x)
            has_nan |= x != x
    return a.dtype(math.nan) if is_float(a) and has_nan else a.dtype(best)


def max_(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _extreme(part, True), a, axis, keepdims, needs_items=True)


def min_(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _extreme(part, False), a, axis, keepdims, needs_items=True)


amax = max_
amin = min_


def ptp(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.subtract(max_(a, axis, keepdims=keepdims), min_(a, axis, keepdims=keepdims))


def _position(a: Any, is_max: bool) -> Any:
    """That of the first NaN, or else of the first extreme."""
    best, where, first_nan, start = _worst(a.dtype, is_max), 0, a.size, 0
    for at in np.ndindex(a.shape[:-1]):
        for i in foreach(a.shape[-1]):
            x = a[(*at, i)]
            if x > best if is_max else x < best:
                best, where = x, start + i
            if is_float(a) and x != x:
                first_nan = min(first_nan, start + i)
        start += a.shape[-1]
    return i64(first_nan if first_nan < a.size else where)


def argmax(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _position(part, True), a, axis, keepdims, needs_items=True)


def argmin(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _position(part, False), a, axis, keepdims, needs_items=True)


def _has(a: Any, wanted: bool) -> Any:
    """Whether some element is true, or some is false."""
    found = False
    for x in a.flat:
        if bool(x) == wanted:
            found = True
            break
    return np.bool_(found)


def any_(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: _has(part, True), a, axis, keepdims)


def all_(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(lambda part: np.bool_(not _has(part, False)), a, axis, keepdims)
