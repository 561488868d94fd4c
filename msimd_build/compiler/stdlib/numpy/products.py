"""Products of vectors and matrices. Each sum's order follows from the ranks alone, whatever the layout."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    as_array,
    has_dense_rows,
    refuse,
    require,
    reshaped,
    tabulate,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    flat,
    given_out,
    is_complex,
    require_rank,
    require_same,
)
from msimd_build.compiler.stdlib.numpy.summation import FEW, summed, with_way
from msimd_build.lang import foreach

__all__ = ["convolve", "correlate", "cross", "dot", "inner", "kron", "matmul", "outer", "trace", "vdot"]


def _inner(way: Any, dtype: Any, x: Any, y: Any) -> Any:
    return summed(way, dtype, x.shape, lambda k: np.multiply(dtype(x[k]), dtype(y[k])))


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Any:
    if x1.ndim == 0 or x2.ndim == 0:
        refuse("`@` multiplies arrays, not numbers", "use `*`")
    dtype = np.result_type(x1, x2).type
    require_same(x1.shape[-1], x2.shape[-min(x2.ndim, 2)])
    if x2.ndim == 1:
        return given_out(inner(x1, x2), out)
    # Lanes go along the result's rows, so they read the second matrix's rows.
    b = x2 if has_dense_rows(x2) else np.copy(x2)
    if x1.ndim == 1:
        shape = (*b.shape[:-2], b.shape[-1])
        return given_out(
            tabulate(shape, lambda *at: _inner("in order", dtype, x1, b[at[:-1]][:, at[-1]]), in_lanes=True), out
        )
    stack = np.broadcast_shapes(x1.shape[:-2], b.shape[:-2])
    left = np.broadcast_to(x1, stack + x1.shape[-2:]) if stack else x1
    right = np.broadcast_to(b, stack + b.shape[-2:]) if stack else b
    shape = (*stack, x1.shape[-2], b.shape[-1])
    result = tabulate(
        shape, lambda *at: _inner("in order", dtype, left[at[:-1]], right[at[:-2]][:, at[-1]]), in_lanes=True
    )
    return given_out(result, out)


def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    if a.ndim == 0 or b.ndim == 0:
        return given_out(np.multiply(as_array(a), as_array(b)), out)
    return matmul(a, b, out) if b.ndim <= 2 else given_out(inner(a, np.swapaxes(b, -1, -2)), out)


def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    if a.ndim == 0 or b.ndim == 0:
        return dot(a, b)
    dtype, own = np.result_type(a, b), a.ndim - 1
    require_same(a.shape[-1], b.shape[-1])
    shape = a.shape[:-1] + b.shape[:-1]

    def in_way(way: Any) -> Any:
        return tabulate(shape, lambda *at: _inner(way, dtype, a[at[:own]], b[at[own:]]))

    if shape:  # it is then as accurate as BLAS with no blocks
        return in_way("in order") if a.shape[-1] < FEW else in_way("in lanes")
    return with_way(in_way, dtype, len(a))


def _conjugated(a: Any) -> Any:
    return np.conj(a) if is_complex(a) else a


def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    return matmul(_conjugated(flat(a)), flat(b))


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    return given_out(flat(a)[:, None] * flat(b), out)


def kron(a: ArrayLike, b: ArrayLike) -> Any:
    rank = max(a.ndim, b.ndim, 1)
    x, y = np.expand_dims(a, tuple(range(rank - a.ndim))), np.expand_dims(b, tuple(range(rank - b.ndim)))
    pairs = np.expand_dims(x, tuple(range(1, 2 * rank, 2))) * np.expand_dims(y, tuple(range(0, 2 * rank, 2)))
    return reshaped(pairs, tuple(x.shape[k] * y.shape[k] for k in range(rank)))


def trace(a: ArrayLike, offset: int = 0) -> Any:
    return np.sum(np.diagonal(a, offset))


def cross(a: ArrayLike, b: ArrayLike) -> Any:
    require(a.shape[-1] == 3 and b.shape[-1] == 3, "ValueError", "cross() needs vectors of three elements")
    x0, x1, x2, y0, y1, y2 = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    out = np.empty((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    out[..., 0] = x1 * y2 - x2 * y1
    out[..., 1] = x2 * y0 - x0 * y2
    out[..., 2] = x0 * y1 - x1 * y0
    return out


def _sliding(a: Any, v: Any, mode: Any, skipped: int) -> Any:
    """Sums of `a[i + k] * v[k]`. `skipped` is how many of the full result's come before those of mode "same"."""
    require_rank(a, 1)
    require_rank(v, 1)
    if mode not in ("full", "same", "valid"):
        refuse('`mode` must be "full", "same" or "valid"')
    require(len(a) > 0 and len(v) > 0, "ValueError", "neither array can be empty")
    dtype, shorter, longer = np.result_type(a, v).type, min(len(a), len(v)), max(len(a), len(v))
    first = (0 if mode == "full" else skipped if mode == "same" else shorter - 1) - (len(v) - 1)
    count = longer + shorter - 1 if mode == "full" else longer if mode == "same" else longer - shorter + 1
    out = np.zeros(count, dtype)
    for block in range(0, count, 1024):  # a block of the result stays in the cache
        for k in range(len(v)):
            weight, start = dtype(v[k]), first + k
            for i in foreach(max(block, -start), min(block + 1024, count, len(a) - start)):
                out[i] = np.add(out[i], np.multiply(dtype(a[start + i]), weight))
    return out


def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> Any:
    return _sliding(a, v[::-1], mode, (min(len(a), len(v)) - 1) // 2)


def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> Any:
    return _sliding(a, _conjugated(v), mode, (len(v) - 1) // 2 if len(v) <= len(a) else len(a) // 2)
