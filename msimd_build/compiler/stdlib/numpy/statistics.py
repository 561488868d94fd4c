"""Means and variances, and the reductions that skip NaN."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    refuse,
    require,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    axis_of,
    float_type,
    is_complex,
    is_float,
    is_inexact,
    reduced,
    reduced_by_sums,
    require_rank,
    require_same,
    squared_size,
)
from msimd_build.compiler.stdlib.numpy.summation import total_of
from msimd_build.lang import f64, foreach, i64

__all__ = [
    "average",
    "corrcoef",
    "cov",
    "mean",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "std",
    "var",
]


def _real(a: Any, dtype: Any) -> Any:
    wanted = float_type(a) if dtype is None else np.dtype(dtype)
    if wanted.kind not in ("f", "c"):
        refuse("a mean's `dtype` must be a float type", "convert the result instead")
    return wanted


def _count(a: Any, skips_nan: bool) -> Any:
    return int(total_of("in lanes", i64, a, lambda x: x == x)) if skips_nan and is_inexact(a) else a.size


def _mean(way: Any, real: Any, a: Any, skips_nan: bool) -> Any:
    total, count = total_of(way, real, a, lambda x: real(0) if skips_nan and x != x else real(x)), _count(a, skips_nan)
    return real(f64(total.real) / count, f64(total.imag) / count) if is_complex(total) else real(f64(total) / count)


def _variance(way: Any, real: Any, a: Any, ddof: Any, skips_nan: bool) -> Any:
    middle, freedom = _mean(way, real, a, skips_nan), _count(a, skips_nan) - ddof
    part = middle.real.dtype
    squares = total_of(way, part, a, lambda x: part(0) if skips_nan and x != x else squared_size(real(x) - middle))
    return part(math.nan if skips_nan and is_inexact(a) and freedom <= 0 else f64(squares) / max(freedom, 0))


def mean(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    real = _real(a, dtype)
    return reduced_by_sums(lambda way, part: _mean(way, real, part, False), real, a, axis, keepdims)


def var(a: ArrayLike, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    real = _real(a, dtype)
    return reduced_by_sums(lambda way, part: _variance(way, real, part, ddof, False), real, a, axis, keepdims)


def std(a: ArrayLike, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def average(a: ArrayLike, axis: Any = None, weights: ArrayLike = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    real = np.result_type(float_type(a), weights).type
    if weights.ndim == a.ndim:
        require(weights.shape == a.shape, "TypeError", "the weights and the array differ in shape")
        spread = weights
    else:
        require_rank(weights, 1)
        along = axis_of(a.ndim, axis)
        require_same(len(weights), a.shape[along])
        spread = np.expand_dims(weights, tuple(k for k in range(a.ndim) if k != along))
    scale = np.sum(spread, axis, real, keepdims=keepdims)
    require(np.all(scale != 0), "ZeroDivisionError", "the weights add up to zero")
    return np.sum(a.astype(real) * spread, axis, keepdims=keepdims) / scale


def _with_nan_as(a: Any, value: Any) -> Any:
    return apply(lambda x: a.dtype(value) if x != x else x, a) if is_inexact(a) else a


def nansum(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(_with_nan_as(a, 0), axis, dtype, keepdims=keepdims)


def nanprod(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return np.prod(_with_nan_as(a, 1), axis, dtype, keepdims=keepdims)


def nancumsum(a: ArrayLike, axis: Any = None, dtype: Any = None) -> Any:
    return np.cumsum(_with_nan_as(a, 0), axis, dtype)


def nancumprod(a: ArrayLike, axis: Any = None, dtype: Any = None) -> Any:
    return np.cumprod(_with_nan_as(a, 1), axis, dtype)


def nanmean(a: ArrayLike, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    real = _real(a, dtype)
    return reduced_by_sums(lambda way, part: _mean(way, real, part, True), real, a, axis, keepdims)


def nanvar(a: ArrayLike, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    real = _real(a, dtype)
    return reduced_by_sums(lambda way, part: _variance(way, real, part, ddof, True), real, a, axis, keepdims)


def nanstd(a: ArrayLike, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return np.sqrt(nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _extreme_number(a: Any, is_max: bool) -> Any:
    best, has_number = a.dtype(-math.inf if is_max else math.inf), False
    for at in np.ndindex(a.shape[:-1]):
        for i in foreach(a.shape[-1]):
            x = a[(*at, i)]
            best = max(best, x) if is_max else min(best, x)
            has_number |= x == x
    return best if has_number else a.dtype(math.nan)


def nanmax(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    if not is_float(a):
        return np.max(a, axis, keepdims=keepdims)
    return reduced(lambda part: _extreme_number(part, True), a, axis, keepdims, needs_items=True)


def nanmin(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    if not is_float(a):
        return np.min(a, axis, keepdims=keepdims)
    return reduced(lambda part: _extreme_number(part, False), a, axis, keepdims, needs_items=True)


def _require_numbers(a: Any, axis: Any) -> None:
    if is_float(a):
        require(np.all(np.any(a == a, axis)), "ValueError", "there are no elements to compare but NaN")


def nanargmax(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    _require_numbers(a, axis)
    return np.argmax(_with_nan_as(a, -math.inf), axis, keepdims=keepdims)


def nanargmin(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    _require_numbers(a, axis)
    return np.argmin(_with_nan_as(a, math.inf), axis, keepdims=keepdims)


def _variables(m: Any, rowvar: bool) -> Any:
    if m.ndim == 1:
        return m[None]
    require_rank(m, 2)
    return m if rowvar else m.T


def cov(m: ArrayLike, y: ArrayLike = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    rows = _variables(m, rowvar) if y is None else np.vstack((_variables(m, rowvar), _variables(y, rowvar)))
    centred = rows.astype(f64) - mean(rows, 1, f64, keepdims=True)
    result = np.inner(centred, centred) / max(rows.shape[1] - ((not bias) if ddof is None else ddof), 0)
    if m.ndim == 1 and y is None:
        return result[0, 0]
    require(len(rows) != 1, "ValueError", "for one variable, pass an array with one axis, since the result is a number")
    return result


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True) -> Any:
    c = cov(x, y, rowvar)
    if c.ndim == 0:
        return c / c
    spread = np.sqrt(np.diagonal(c))
    return np.clip(c / spread[:, None] / spread, -1, 1)
