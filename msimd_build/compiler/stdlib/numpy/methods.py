"""The methods of an array, which is each one's first argument."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import require, reshaped, with_rank
from msimd_build.compiler.stdlib.numpy.axes import require_c_order
from msimd_build.compiler.stdlib.numpy.sorting import partition_in_place, sort_in_place

__all__ = [
    "all_",
    "any_",
    "argmax",
    "argmin",
    "argpartition",
    "argsort",
    "astype",
    "clip",
    "conj",
    "conjugate",
    "copy",
    "cumprod",
    "cumsum",
    "diagonal",
    "dot",
    "flatten",
    "item",
    "max_",
    "mean",
    "min_",
    "nonzero",
    "partition",
    "prod",
    "ravel",
    "repeat",
    "reshape",
    "round_",
    "searchsorted",
    "sort",
    "squeeze",
    "std",
    "sum_",
    "swapaxes",
    "take",
    "tolist",
    "trace",
    "transpose",
    "var",
]

sum_, prod, mean, var, std, cumsum, cumprod = np.sum, np.prod, np.mean, np.var, np.std, np.cumsum, np.cumprod
min_, max_, argmin, argmax, any_, all_ = np.min, np.max, np.argmin, np.argmax, np.any, np.all
argsort, argpartition, searchsorted, nonzero, take = np.argsort, np.argpartition, np.searchsorted, np.nonzero, np.take
ravel, squeeze, swapaxes, diagonal, repeat = np.ravel, np.squeeze, np.swapaxes, np.diagonal, np.repeat
astype, round_, dot, trace, conj, conjugate = np.astype, np.round, np.dot, np.trace, np.conj, np.conj
sort = sort_in_place
partition = partition_in_place


def clip(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return np.clip(a, min, max, out)


def copy(a: Any, order: Any = "C") -> Any:
    """Unlike the function, it does not follow the array's own order."""
    return np.copy(a, order)


def flatten(a: Any, order: Any = "C") -> Any:
    require_c_order(order)
    return reshaped(np.copy(np.atleast_1d(with_rank(a))), (a.size,))


def reshape(a: Any, *shape: Any, order: Any = "C") -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order)


def transpose(a: Any, *axes: Any) -> Any:
    return np.transpose(a, None if not axes else axes if isinstance(axes[0], int) else axes[0])


def item(a: Any) -> Any:
    require(a.size == 1, "ValueError", "an array of %d elements is not one number", a.size)
    x = with_rank(a)[(0,) * with_rank(a).ndim]
    if a.dtype.kind == "c":
        return complex(x)
    return (
        float(x) if a.dtype.kind == "f" else bool(x) if a.dtype.kind == "b" else x if a.dtype == np.uint64 else int(x)
    )


def tolist(a: Any) -> Any:
    return [tolist(row) for row in a] if a.ndim else item(a)
