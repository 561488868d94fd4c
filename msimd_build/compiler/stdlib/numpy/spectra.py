"""Singular values and what follows from them, by one-sided Jacobi rotations in f64. It is part of `numpy.linalg`."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import ArrayLike, is_constant, refuse, require, tabulate
from msimd_build.compiler.stdlib.numpy.axes import float_type, require_rank
from msimd_build.lang import f64, foreach

__all__ = ["eigvalsh", "lstsq", "matrix_rank", "pinv", "svd", "svdvals"]

_EPS = 2.0**-52
_NEGLIGIBLE = 1e-60  # the squared length of a row that has no direction to speak of, when the largest element is 1
_MOST_SWEEPS = 100


def _rotate(m: Any, i: int, j: int, cosine: Any, sine: Any) -> None:
    for k in foreach(m.shape[1]):
        m[i, k], m[j, k] = cosine * m[i, k] - sine * m[j, k], sine * m[i, k] + cosine * m[j, k]


def _orthogonalise(rows: Any, turns: Any) -> None:
    """Rotates pairs of rows until all are at right angles, and does the same to those of `turns`."""
    for sweep in range(_MOST_SWEEPS):
        is_settled = True
        for j in range(len(rows)):
            for i in range(j):
                first = second = shared = f64(0)
                for k in foreach(rows.shape[1]):
                    first, second = first + rows[i, k] * rows[i, k], second + rows[j, k] * rows[j, k]
                    shared += rows[i, k] * rows[j, k]
                if min(first, second) > _NEGLIGIBLE and shared * shared > (4 * _EPS) ** 2 * first * second:
                    slope = (second - first) / (2 * shared)
                    tangent = math.copysign(1.0, slope) / (abs(slope) + math.sqrt(1 + slope * slope))
                    cosine = 1 / math.sqrt(1 + tangent * tangent)
                    _rotate(rows, i, j, cosine, cosine * tangent)
                    _rotate(turns, i, j, cosine, cosine * tangent)
                    is_settled = False
        if is_settled:
            break
        require(sweep + 1 < _MOST_SWEEPS, "LinAlgError", "the singular values did not converge")


def _length(row: Any) -> Any:
    squares = 0.0
    for x in row:
        squares += x * x
    return math.sqrt(squares)


def _factors(a: Any, has_vectors: bool) -> Any:
    """U, the singular values, and V transposed. A negligible value's vector may be 0."""
    require_rank(a, 2)
    tall = a if a.shape[0] >= a.shape[1] else a.T
    length, count = tall.shape
    largest = f64(np.max(np.abs(a.astype(f64)))) if a.size else f64(0)
    require(math.isfinite(largest), "LinAlgError", "the matrix holds an infinity or NaN")
    scale = largest if largest else f64(1)
    rows, turns = tall.T / scale, np.eye(count, count * has_vectors)
    _orthogonalise(rows, turns)
    values, order, rank = np.empty(count), np.empty(count, np.int64), 0
    for i in range(count):
        size, place = _length(rows[i]), i
        while place > 0 and values[place - 1] < size:
            values[place], order[place] = values[place - 1], order[place - 1]
            place -= 1
        values[place], order[place] = size, i
        rank += size * size > _NEGLIGIBLE
    if not has_vectors:
        return rows, values * scale, turns
    basis = np.zeros((count, length))
    for i in range(rank):
        basis[i] = rows[order[i]] / values[i]
    short = tabulate((count, count), lambda i, j: turns[order[i], j])
    return (basis.T, values * scale, short) if a.shape[0] >= a.shape[1] else (short.T, values * scale, basis)


def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not is_constant(compute_uv) or compute_uv:
        refuse(
            "kernels have no singular vectors, since their signs would not be LAPACK's",
            "pass `compute_uv=False`, use `lstsq` or `pinv`, or call svd() in ordinary Python",
        )
    return svdvals(a)


def svdvals(x: ArrayLike, /) -> Any:
    return _factors(x, False)[1].astype(float_type(x))


def matrix_rank(A: ArrayLike, tol: Any = None) -> Any:
    values = svdvals(A)
    largest = values[0] if len(values) else values.dtype(0)
    return np.count_nonzero(values > (largest * max(A.shape) * np.finfo(values.dtype).eps if tol is None else tol))


def _inverse_factors(a: Any, cutoff: Any) -> Any:
    """The pseudoinverse as the product of two matrices; and the singular values, with how many of them count."""
    left, values, right = _factors(a, True)
    counts = values > cutoff * (values[0] if len(values) else 0.0)
    return right.T, left.T * np.where(counts, 1 / values, 0)[:, None], values, np.count_nonzero(counts)


def pinv(a: ArrayLike, rcond: Any = 1e-15) -> Any:
    first, second, _, _ = _inverse_factors(a, rcond)
    return (first @ second).astype(float_type(a), copy=False)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: Any = None) -> Any:
    require(len(a) == len(b), "LinAlgError", "the matrix has %d rows, but the right side has %d", len(a), len(b))
    columns, real = b[:, None] if b.ndim == 1 else b, np.result_type(float_type(a), float_type(b))
    require_rank(columns, 2)
    cutoff = _EPS * max(a.shape) if rcond is None else rcond if 0 < rcond < 1 else _EPS / 2
    first, second, values, rank = _inverse_factors(a, cutoff)
    x = first @ (second @ columns)
    residuals = np.sum((a @ x - columns) ** 2, axis=0)[: columns.shape[1] * (rank == a.shape[1] < len(a))]
    return (x[:, 0] if b.ndim == 1 else x).astype(real), residuals.astype(real), np.int32(rank), values.astype(real)


def eigvalsh(a: ArrayLike) -> Any:
    """From the lower triangle. With enough added to its diagonal, its eigenvalues are its singular values."""
    require_rank(a, 2)
    require(a.shape[0] == a.shape[1], "LinAlgError", "the matrix must be square")
    m = tabulate(a.shape, lambda i, j: f64(a[max(i, j), min(i, j)]))
    shift = 2 * np.max(np.sum(np.abs(m), axis=0)) if m.size else f64(0)
    return (svdvals(m + shift * np.eye(len(m)))[::-1] - shift).astype(float_type(a))
