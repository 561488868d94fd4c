"""What the other topics share: shapes as tuples, the `axis` argument, and the choice of types."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import (
    is_constant,
    is_contiguous,
    refuse,
    require,
    reshaped,
    tabulate,
    with_rank,
)
from msimd_build.compiler.stdlib.numpy.summation import with_way
from msimd_build.lang import f64


def as_tuple(numbers: Any) -> Any:
    return numbers if isinstance(numbers, tuple) else (numbers,)


def flat(a: Any) -> Any:
    """Its elements along one axis, for reading."""
    if with_rank(a).ndim == 1:
        return with_rank(a)
    whole = a if with_rank(a).ndim else np.full(1, a)
    return reshaped(whole if is_contiguous(whole) else np.copy(whole), (a.size,))


def require_same_order(shape: Any, other: Any) -> None:
    """That NumPy would pair an ArrayND's elements with another's as they lie. `other` is a shape, or one length."""
    message = "an ArrayND is flat, so it cannot be broadcast with an array of another shape"
    if other.ndim == 0:
        require(other == 1 or (len(shape) > 0 and shape[-1] == other), "ValueError", message)
    else:
        require(len(shape) == len(other), "ValueError", message)
        for axis in range(len(shape)):
            require(shape[axis] == other[axis], "ValueError", message)


def product(lengths: Any) -> Any:
    return product(lengths[:-1]) * lengths[-1] if lengths else 1


def replaced(items: Any, position: int, item: Any) -> Any:
    return (*items[:position], item, *items[position + 1 :])


def inserted(items: Any, position: int, item: Any) -> Any:
    return (*items[:position], item, *items[position:])


def axis_of(rank: int, axis: int) -> Any:
    """Counted from the front."""
    if not is_constant(axis):
        refuse("this axis must be a constant", "write a call for each axis, under an `if`")
    if not -rank <= axis < rank:
        refuse("this axis is out of bounds for the array's rank")
    return axis + rank if axis < 0 else axis


def with_constant_axis(function: Any, rank: int, axis: Any, last: int = -1) -> Any:
    """`function(axis)`. An axis that is known only at run time gets a copy of the code for each that it may be."""
    if axis is None or isinstance(axis, tuple) or is_constant(axis):
        return function(axis)
    if last == -rank:
        is_first = (axis == last) | (axis == 0)
        require(is_first, "AxisError", "axis %d is out of bounds for %d axes", axis, rank)
        return function(last)
    if axis == last or axis == last + rank:
        return function(last)
    return with_constant_axis(function, rank, axis, last - 1)


def reduced(function: Any, a: Any, axis: Any, keepdims: bool, needs_items: bool = False, lanes: bool = True) -> Any:
    """Applies a function from an array to a number along some axes, or all. `lanes` go along a last that is kept."""

    def over(moved: Any, kept: int, keeps_last: bool) -> Any:
        if needs_items:
            require(product(moved.shape[kept:]) > 0, "ValueError", "there are no elements to reduce")
        return tabulate(moved.shape[:kept], lambda *at: function(moved[at]), in_lanes=lanes and keeps_last)

    return _along(over, a, axis, keepdims)


def reduced_by_sums(function: Any, dtype: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    """Likewise for `function(way, array)`, which adds in this type. The way is chosen once, outside the loops."""

    def over(moved: Any, kept: int, keeps_last: bool) -> Any:
        def in_way(way: Any) -> Any:
            return tabulate(moved.shape[:kept], lambda *at: function(way, moved[at]), in_lanes=keeps_last)

        return with_way(in_way, dtype, moved.shape[-1], has_many=kept > 0, is_one_lane=keeps_last)

    return _along(over, a, axis, keepdims)


def _along(over: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    """`over` gets the array with the axes that are kept in front, their number, and whether the last is among them."""
    if not is_constant(keepdims):
        refuse("`keepdims` must be True or False, since it settles the rank")
    if axis is None and not keepdims:
        return over(with_rank(a) if with_rank(a).ndim else np.full(1, a), 0, False)

    def along(axis: Any) -> Any:
        named = tuple(range(a.ndim)) if axis is None else tuple(axis_of(a.ndim, each) for each in as_tuple(axis))
        gone, kept = tuple(k for k in range(a.ndim) if k in named), tuple(k for k in range(a.ndim) if k not in named)
        if len(gone) < len(named):
            refuse("an axis is named twice")
        moved = np.transpose(a, kept + gone) if gone else np.expand_dims(a, -1)
        result = over(moved, len(kept), a.ndim - 1 in kept)
        return np.expand_dims(result, gone) if keepdims and gone else result

    return with_constant_axis(along, a.ndim, axis)


def is_float(a: Any) -> Any:
    return a.dtype.kind == "f"


def is_complex(a: Any) -> Any:
    return a.dtype.kind == "c"


def is_inexact(a: Any) -> Any:
    return is_float(a) or is_complex(a)


def float_type(a: Any) -> Any:
    """It is complex if the numbers are."""
    return a.dtype if is_inexact(a) else f64


def squared_size(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if is_complex(x) else x * x


def type_or(dtype: Any, default: Any) -> Any:
    return np.dtype(default if dtype is None else dtype)


def given_out(result: Any, out: Any) -> Any:
    if out is None:
        return result
    np.copyto(out, result)
    return out


def require_c_order(order: Any) -> None:
    if order != "C":
        refuse("a kernel's arrays are in C's order", "leave `order` out, or use `np.asfortranarray` or `.T`")


def require_rank(a: Any, rank: int) -> None:
    if a.ndim != rank:
        refuse("this needs an array with one axis" if rank == 1 else "this needs an array with two axes")


def require_same(a: int, b: int) -> None:
    require(a == b, "ValueError", "the arrays must agree in the length of an axis, but have %d and %d", a, b)
