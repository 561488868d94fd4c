"""`numpy.linalg`. Like NumPy, it factorises in f64, whatever the type of the result."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    is_constant,
    refuse,
    require,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    float_type,
    is_inexact,
    reduced,
    require_rank,
    require_same,
    squared_size,
)
from msimd_build.lang import f64, foreach

__all__ = ["cholesky", "det", "inv", "matrix_power", "norm", "slogdet", "solve"]


def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    values = np.astype(x, float_type(x), copy=False)
    if ord is None:
        return np.sqrt(np.sum(apply(squared_size, values), axis, keepdims=keepdims))
    is_of_matrices = isinstance(axis, tuple) or (axis is None and x.ndim != 1)
    if isinstance(ord, str) and ord == "fro" and is_of_matrices:
        return norm(x, None, axis, keepdims)
    if not is_of_matrices and not isinstance(ord, str):
        return _vector_norm(np.abs(values), ord, axis, keepdims)
    if (
        x.ndim != 2
        or axis is not None
        or keepdims
        or isinstance(ord, str)
        or not is_constant(ord)
        or abs(ord) not in (1, 2, math.inf)
    ):
        refuse("this norm is not available", 'a whole matrix has the norms "fro", 1, -1, 2, -2, np.inf and -np.inf')
    if abs(ord) == 2:
        singular = np.linalg.svdvals(values)
        return np.min(singular) if ord < 0 else _largest_size(singular)
    sums = np.sum(np.abs(values), int(abs(ord) != 1))
    return np.min(sums) if ord < 0 else _largest_size(sums)


def _largest_size(sizes: Any) -> Any:
    return np.max(sizes) if len(sizes) else sizes.dtype(0)


def _vector_norm(sizes: Any, ord: Any, axis: Any, keepdims: bool) -> Any:
    if ord == math.inf:
        return reduced(_largest_size, sizes, axis, keepdims)
    if ord == -math.inf:
        return np.min(sizes, axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(sizes != 0, axis, sizes.dtype, keepdims=keepdims)
    if ord == 1:
        return np.sum(sizes, axis, keepdims=keepdims)
    if ord == 2:
        return np.sqrt(np.sum(sizes * sizes, axis, keepdims=keepdims))
    return np.power(np.sum(sizes ** sizes.dtype(ord), axis, keepdims=keepdims), 1 / sizes.dtype(ord))


def _square(a: Any, *others: Any) -> Any:
    """A copy to work on, in double precision. It is complex if any of the arrays is."""
    require_rank(a, 2)
    require(
        a.shape[0] == a.shape[1], "LinAlgError", "the matrix must be square, but is %d by %d", a.shape[0], a.shape[1]
    )
    return a.astype(np.result_type(a, f64, *others))


def _subtract_row(m: Any, target: int, source: int, factor: Any, start: int) -> None:
    if m.ndim == 1:
        m[target] -= factor * m[source]
        return
    for j in foreach(start, m.shape[1]):
        m[target, j] -= factor * m[source, j]


def _swap_rows(m: Any, i: int, k: int) -> None:
    for at in np.ndindex(m.shape[1:]):
        m[(i, *at)], m[(k, *at)] = m[(k, *at)], m[(i, *at)]


def _eliminate(m: Any, others: Any) -> Any:
    """Makes `m` upper triangular, doing likewise to the rows of `others`. Gives the swaps' sign, or 0 if singular."""
    sign = 1.0
    for k in range(len(m)):
        pivot = k
        for i in range(k + 1, len(m)):
            if abs(m[i, k]) > abs(m[pivot, k]):
                pivot = i
        if m[pivot, k] == 0:
            return 0.0
        if pivot != k:
            sign = -sign
            _swap_rows(m, pivot, k)
            if others is not None:
                _swap_rows(others, pivot, k)
        for i in range(k + 1, len(m)):
            factor = m[i, k] / m[k, k]
            _subtract_row(m, i, k, factor, k + 1)
            if others is not None:
                _subtract_row(others, i, k, factor, 0)
    return sign


def solve(a: ArrayLike, b: ArrayLike) -> Any:
    if b.ndim != 1:
        require_rank(b, 2)
    m = _square(a, b)
    x = b.astype(m.dtype)
    require_same(len(m), len(x))
    require(_eliminate(m, x) != 0, "LinAlgError", "the matrix is singular")
    for k in range(len(m) - 1, -1, -1):
        x[k] /= m[k, k]
        for i in range(k):
            _subtract_row(x, i, k, m[i, k], 0)
    return x.astype(np.result_type(float_type(a), float_type(b)), copy=False)


def inv(a: ArrayLike) -> Any:
    return solve(a, np.eye(len(a), dtype=float_type(a)))


def det(a: ArrayLike) -> Any:
    m = _square(a)
    sign = _eliminate(m, None)
    return float_type(a)(sign * np.prod(np.diagonal(m)) if sign else 0.0)


def slogdet(a: ArrayLike) -> Any:
    m, real = _square(a), float_type(a)
    sign, size = _eliminate(m, None), 0.0
    for k in range(len(m)):
        sign, size = -sign if m[k, k] < 0 else sign, size + math.log(abs(m[k, k]))
    return (real(sign), real(size)) if sign else (real(0), real(-math.inf))


def cholesky(a: ArrayLike, /) -> Any:
    m = _square(a)
    for i in range(len(m)):
        for j in range(i + 1):
            rest = m[i, j] - m[i, :j] @ m[j, :j]
            require(j < i or not rest <= 0, "LinAlgError", "the matrix is not positive definite")
            m[i, j] = rest / m[j, j] if j < i else math.sqrt(rest)
        m[i, i + 1 :] = 0
    return m.astype(float_type(a), copy=False)


def matrix_power(a: ArrayLike, n: int) -> Any:
    """By squaring. The type of the result cannot depend on `n`, so only floats are inverted."""
    require_rank(a, 2)
    require(a.shape[0] == a.shape[1], "LinAlgError", "the matrix must be square")
    require(n >= 0 or is_inexact(a), "ValueError", "in a kernel, only a matrix of floats has negative powers")
    factor, result, left = inv(a) if is_inexact(a) and n < 0 else a.copy(), np.eye(len(a), dtype=a.dtype), abs(n)
    while left > 0:
        if left & 1:
            result = factor.copy() if left == abs(n) else result @ factor
        left >>= 1
        if left > 0:
            factor = factor @ factor
    return result
