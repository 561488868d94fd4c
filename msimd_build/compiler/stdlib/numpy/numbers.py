"""Elementwise functions that are not ufuncs, and comparisons of whole arrays."""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    ArrayLike,
    apply,
    as_array,
    is_constant,
    is_python_number,
    require,
)
from msimd_build.compiler.stdlib.numpy.axes import (
    float_type,
    given_out,
    is_complex,
    is_float,
    require_rank,
    require_same,
)
from msimd_build.lang import f64

__all__ = [
    "allclose",
    "angle",
    "around",
    "array_equal",
    "clip",
    "divmod_",
    "fix",
    "imag",
    "interp",
    "isclose",
    "iscomplexobj",
    "isneginf",
    "isposinf",
    "isrealobj",
    "isscalar",
    "modf",
    "nan_to_num",
    "polyval",
    "real",
    "round_",
    "sinc",
]


def _bound(a: Any, limit: Any, is_lower: bool) -> Any:
    """A Python integer may lie beyond the array's type, on the side where it does nothing."""
    if a.dtype.kind not in ("i", "u") or not is_python_number(limit) or is_float(limit):
        return limit
    return max(limit, np.iinfo(a.dtype).min) if is_lower else min(limit, min(np.iinfo(a.dtype).max, 2**63 - 1))


def clip(a: ArrayLike, a_min: ArrayLike = None, a_max: ArrayLike = None, out: Any = None) -> Any:
    raised = as_array(a) if a_min is None else np.maximum(as_array(a), _bound(a, a_min, True))
    return given_out(np.copy(raised) if a_max is None else np.minimum(raised, _bound(raised, a_max, False)), out)


def round_(a: ArrayLike, decimals: int = 0, out: Any = None) -> Any:
    if is_complex(a):
        return given_out(apply(a.dtype, round_(a.real, decimals), round_(a.imag, decimals)), out)
    if not is_float(a) and is_constant(decimals) and decimals >= 0:
        return given_out(np.copy(a), out)
    if is_constant(decimals) and decimals == 0:
        return given_out(np.rint(a), out)
    power = 1.0
    for _ in range(min(abs(decimals), 309)):
        power *= 10
    scale = float_type(a)(power)

    def rounded(x: Any) -> Any:
        if decimals < 0:
            return a.dtype(np.rint(x / scale) * scale)
        return a.dtype(np.rint(x * scale) / scale) if is_float(a) else a.dtype(x)

    return given_out(apply(rounded, a), out)


around = round_


def fix(x: ArrayLike) -> Any:
    return np.trunc(x)


def real(val: ArrayLike) -> Any:
    return val.real


def imag(val: ArrayLike) -> Any:
    return val.imag


def angle(z: ArrayLike, deg: bool = False) -> Any:
    radians = np.arctan2(as_array(z).imag, as_array(z).real)
    return np.degrees(radians) if deg else radians


def iscomplexobj(x: ArrayLike) -> Any:
    return is_complex(x)


def isrealobj(x: ArrayLike) -> Any:
    return not is_complex(x)


def sinc(x: ArrayLike) -> Any:
    angle = math.pi * as_array(x)
    return np.where(angle == 0, 1, np.sin(angle) / angle)


def isposinf(x: ArrayLike) -> Any:
    return np.equal(x, math.inf)


def isneginf(x: ArrayLike) -> Any:
    return np.equal(x, -math.inf)


def nan_to_num(x: ArrayLike, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if is_complex(x):
        return apply(x.dtype, *(nan_to_num(each, nan=nan, posinf=posinf, neginf=neginf) for each in (x.real, x.imag)))
    if not is_float(x):
        return np.copy(x)
    top = x.dtype(np.finfo(x.dtype).max if posinf is None else posinf)
    bottom = x.dtype(np.finfo(x.dtype).min if neginf is None else neginf)
    return apply(lambda v: x.dtype(nan) if v != v else top if v == math.inf else bottom if v == -math.inf else v, x)


def isclose(a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    real = np.result_type(a, b, 1.0).type

    def is_close(x: Any, y: Any) -> Any:
        part = abs(y).dtype
        is_near = (abs(x - y) <= part(atol) + part(rtol) * abs(y)) & np.isfinite(y)
        return np.bool_(is_near | (x == y) | (equal_nan & (x != x) & (y != y)))

    return apply(lambda x, y: is_close(real(x), real(y)), a, b)


def allclose(a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Any:
    if a1.ndim != a2.ndim or a1.shape != a2.shape:
        return False
    return bool(np.all(apply(lambda x, y: (x == y) | (equal_nan & (x != x) & (y != y)), a1, a2)))


def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    require_rank(p, 1)
    dtype = np.result_type(p, as_array(x)).type

    def value(at: Any) -> Any:
        total = dtype(0)
        for coefficient in p:
            total = dtype(dtype(total * dtype(at)) + dtype(coefficient))
        return total

    return apply(value, x)


def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: Any = None, right: Any = None) -> Any:
    require_rank(xp, 1)
    require_rank(fp, 1)
    require_same(len(xp), len(fp))
    require(len(xp) > 0, "ValueError", "there are no points to interpolate between")
    below, above = f64(fp[0] if left is None else left), f64(fp[-1] if right is None else right)

    def value(point: Any) -> Any:
        at = f64(point)
        j = max(int(np.searchsorted(xp, at, "right")) - 1, 0)
        k = min(j + 1, len(xp) - 1)
        x0, x1, y0, y1 = f64(xp[j]), f64(xp[k]), f64(fp[j]), f64(fp[k])
        slope = (y1 - y0) / (x1 - x0)
        between = slope * (at - x0) + y0
        if between != between:  # one of the ends is infinite
            between = y0 if y0 == y1 else slope * (at - x1) + y1
        if at != at and len(xp) > 1:
            return at
        return below if at < xp[0] else above if at > xp[-1] else y0 if j == k or at == x0 else between

    return apply(value, x)


def divmod_(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    return np.floor_divide(x1, x2), np.remainder(x1, x2)


def modf(x: ArrayLike, /) -> Any:
    whole = np.trunc(np.fabs(x))
    return np.copysign(np.where(np.isinf(x), 0, np.fabs(x) - whole), x), np.copysign(whole, x)


def isscalar(element: Any) -> Any:
    return not isinstance(element, (np.ndarray, tuple, list)) and element is not None
