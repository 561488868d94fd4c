"""Running totals, and the differences that undo them."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    is_constant,
    refuse,
    require,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    axis_of,
    flat,
    is_float,
    with_constant_axis,
)
from msimd_build.compiler.stdlib.numpy.reductions import accumulator

__all__ = ["cumprod", "cumsum", "diff", "ediff1d", "trapezoid", "unwrap"]


def scanned(function: Any, a: Any, axis: Any, dtype: Any) -> Any:
    if axis is None or a.ndim == 0:
        return _scanned(function, flat(a), 0, dtype)
    return with_constant_axis(lambda axis: _scanned(function, a, axis_of(a.ndim, axis), dtype), a.ndim, axis)


def _scanned(function: Any, a: Any, axis: int, dtype: Any) -> Any:
    out = np.empty(a.shape, dtype)
    for at in np.ndindex(a.shape[:axis]):
        source, target = a[at], out[at]
        if len(source) == 0:
            break
        if source.ndim == 1:
            target[0] = total = dtype(source[0])
            for i in range(1, len(source)):
                target[i] = total = dtype(function(total, dtype(source[i])))
        else:
            target[0] = source[0]
            for i in range(1, len(source)):
                target[i] = function(target[i - 1], source[i].astype(dtype))
    return out


def cumsum(a: ArrayLike, axis: Any = None, dtype: Any = None) -> Any:
    return scanned(np.add, a, axis, accumulator(a, dtype))


def cumprod(a: ArrayLike, axis: Any = None, dtype: Any = None) -> Any:
    return scanned(np.multiply, a, axis, accumulator(a, dtype))


def _neighbours(a: Any, axis: int) -> Any:
    before = (slice(None),) * axis_of(a.ndim, axis)
    return a[(*before, slice(1, None))], a[(*before, slice(None, -1))]


def _difference(a: Any, axis: int) -> Any:
    later, earlier = _neighbours(a, axis)
    return later != earlier if a.dtype.kind == "b" else later - earlier


def diff(a: ArrayLike, n: int = 1, axis: int = -1) -> Any:
    require(n >= 0, "ValueError", "the order of a difference cannot be %d", n)
    if is_constant(n) and 1 <= n <= 2:
        return _difference(a if n == 1 else _difference(a, axis), axis)
    for _ in range(min(n, a.shape[axis_of(a.ndim, axis)] + 1)):
        a = _difference(a, axis)
    return a


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: Any = 1.0, axis: int = -1) -> Any:
    later, earlier = _neighbours(y, axis)
    if x is None:
        widths = dx
    elif x.ndim == 1:
        widths = np.expand_dims(diff(x), tuple(k for k in range(y.ndim) if k != axis_of(y.ndim, axis)))
    else:
        widths = diff(x, 1, axis)
    return np.sum(widths * (later + earlier) / 2.0, axis)


def ediff1d(ary: ArrayLike) -> Any:
    line = flat(ary)
    return line[1:] - line[:-1]


def unwrap(p: ArrayLike, discont: Any = None, axis: int = -1, *, period: Any = math.tau) -> Any:
    if not is_float(p):
        refuse("unwrap() needs floats", "convert them with `.astype(float)`")
    steps, half = diff(p, 1, axis), period / 2
    nearest = (steps + half) % period - half
    nearest[(nearest == -half) & (steps > 0)] = half
    jumps = np.where(np.abs(steps) < (half if discont is None else discont), 0, nearest - steps)
    out = np.array(p, jumps.dtype)
    _neighbours(out, axis)[0][...] += cumsum(jumps, axis)
    return out
