"""New arrays. `empty` and `zeros` are the frontend's own."""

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
    stays_empty,
    tabulate,
    unevaluated,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    flat,
    is_float,
    require_c_order,
    require_rank,
    type_or,
)
from msimd_build.lang import f64, i64

__all__ = [
    "arange",
    "array",
    "asanyarray",
    "asarray",
    "astype",
    "copy",
    "diag",
    "diag_indices",
    "diagflat",
    "eye",
    "fill_diagonal",
    "full",
    "full_like",
    "identity",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "vander",
]


def astype(x: ArrayLike, dtype: Any, /, *, copy: bool = True) -> Any:
    wanted = np.dtype(dtype).type
    if x.dtype == wanted and not copy:
        return x
    return apply(wanted, x)


def copy(a: ArrayLike, order: Any = "C") -> Any:
    if order == "F":
        return copy(a.T).T
    require_c_order(order)
    return apply(a.dtype, a)


def array(object: Any, dtype: Any = None, *, order: Any = "C") -> Any:
    if order == "F":
        return array(as_array(object, dtype).T, dtype).T
    require_c_order(order)
    given = as_array(object, dtype)
    return apply(type_or(dtype, given.dtype), given)


def asarray(a: Any, dtype: Any = None) -> Any:
    return a if isinstance(a, np.ndarray) and a.dtype == type_or(dtype, a.dtype) else array(a, dtype)


asanyarray = asarray


def from_list(items: Any) -> Any:
    """What `as_array` makes of a list."""
    if stays_empty(items):
        return np.empty(0)
    rank, dtype = unevaluated(lambda: (as_array(items[0]).ndim, as_array(items[0]).dtype))
    if rank == 0:
        return tabulate(len(items), lambda i: items[i])
    shape = as_array(items[0]).shape if items else (0,) * rank
    out = np.empty((len(items), *shape), dtype)
    for i in range(len(items)):
        item = as_array(items[i])
        require(item.shape == shape, "ValueError", "the items of this list differ in shape")
        out[i] = item
    return out


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    value = as_array(fill_value, dtype)
    wanted = type_or(dtype, value.dtype)
    if value.ndim:
        return apply(wanted, np.broadcast_to(value, shape))
    return tabulate(shape, lambda *at: wanted(value))


def full_like(a: ArrayLike, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    wanted = type_or(dtype, a.dtype)
    if shape is not None or as_array(fill_value).ndim:
        return full(a.shape if shape is None else shape, fill_value, wanted)
    return apply(lambda _: wanted(fill_value), a)


def ones(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 1, type_or(dtype, f64))


def ones_like(a: ArrayLike, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, shape=shape)


def _count(start: int, stop: int, step: int) -> Any:
    return max(stop - start if is_constant(step) and step == 1 else -((start - stop) // step), 0)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        return arange(0, start, step, dtype)
    require(step != 0, "ZeroDivisionError", "the step of arange() must not be zero")
    if is_float(as_array(start)) or is_float(as_array(stop)) or is_float(as_array(step)):
        wanted, steps = type_or(dtype, f64), (f64(stop) - f64(start)) / f64(step)
        require(abs(steps) < 2.0**63, "ValueError", "arange() cannot have so many elements")
        count = max(i64(math.ceil(steps)), 0)
        first = wanted(start)
        gap = wanted(wanted(f64(start) + f64(step)) - first)
    else:
        wanted, count = type_or(dtype, i64), _count(int(start), int(stop), int(step))
        first, gap = wanted(start), wanted(i64(step))
    return tabulate(count, lambda i: wanted(first + wanted(wanted(i) * gap)))


def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = None) -> Any:
    real = np.result_type(start, stop, 1.0).type
    first, last, gaps = real(start), real(stop), num - endpoint
    span = last - first
    step = span / max(gaps, 1)

    def point(i: int) -> Any:
        offset = real(i) * step if step != 0 else real(i) / max(gaps, 1) * span
        return last if endpoint and i == gaps and i > 0 else offset + first

    points = tabulate(num, point)
    wanted = type_or(dtype, real)
    return apply(wanted, np.floor(points) if wanted.kind in ("i", "u") else points)


def logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    return np.power(base, linspace(start, stop, num, endpoint))


def eye(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    return tabulate((N, N if M is None else M), lambda i, j: type_or(dtype, f64)(j - i == k))


def identity(n: int, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


def tri(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    return tabulate((N, N if M is None else M), lambda i, j: type_or(dtype, f64)(j - i <= k))


def tril(m: ArrayLike, k: int = 0) -> Any:
    return np.where(tri(m.shape[-min(m.ndim, 2)], m.shape[-1], k, bool), m, m.dtype(0))


def triu(m: ArrayLike, k: int = 0) -> Any:
    return np.where(tri(m.shape[-min(m.ndim, 2)], m.shape[-1], k - 1, bool), m.dtype(0), m)


def tril_indices(n: int, k: int = 0, m: Any = None) -> Any:
    return np.nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: Any = None) -> Any:
    return np.nonzero(~tri(n, m, k - 1, bool))


def diag(v: ArrayLike, k: int = 0) -> Any:
    if v.ndim != 1:
        return copy(np.diagonal(v, k))
    out = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    np.diagonal(out, k)[:] = v
    return out


def diagflat(v: ArrayLike, k: int = 0) -> Any:
    return diag(flat(v), k)


def diag_indices(n: int, ndim: int = 2) -> Any:
    line = arange(n)
    return tuple(line for _ in range(ndim))


def vander(x: ArrayLike, N: Any = None, increasing: bool = False) -> Any:
    require_rank(x, 1)
    columns = len(x) if N is None else N
    out = np.ones((len(x), columns), np.promote_types(x.dtype, i64))
    rising = out[:, :: 1 if increasing else -1]
    for power in range(1, columns):
        rising[:, power] = rising[:, power - 1] * x
    return out


def fill_diagonal(a: Any, val: ArrayLike) -> None:
    require_rank(a, 2)
    line, values = np.diagonal(a), copy(flat(val))
    if len(values):
        line[:] = tabulate(len(line), lambda i: values[i % len(values)])


def meshgrid(*xi: Any, indexing: Any = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        refuse('`indexing` must be "xy" or "ij"')
    lines = tuple(flat(as_array(each)) for each in xi)
    axes = tuple(1 - k if indexing == "xy" and k < 2 <= len(xi) else k for k in range(len(xi)))
    shape = tuple(len(lines[k]) for k in axes)
    return tuple(_spread(lines[k], shape, axes[k]) for k in range(len(xi)))


def _spread(line: Any, shape: Any, axis: int) -> Any:
    return tabulate(shape, lambda *at: line[at[axis]])
