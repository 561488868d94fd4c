"""The shape of a view: which part of its array it shows, and the values that describe it. Nothing here checks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from msimd_build.compiler.frontend.operands import Axis, View
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS, Access, dense_strides, stored_type
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value


def whole(element: Type, pointer: Value, extents: Sequence[Value], strides: Sequence[Value]) -> View:
    rank = len(extents)
    axes = tuple(Axis(extent, _along(axis, rank)) for axis, extent in enumerate(extents))
    return View(element, pointer, tuple(extents), tuple(strides), (ops.ZERO,) * rank, axes)


def _along(axis: int | None, rank: int) -> tuple[Value, ...]:
    return tuple(ops.ONE if each == axis else ops.ZERO for each in range(rank))


def dense(element: Type, pointer: Value, extents: Sequence[Value]) -> View:
    return whole(element, pointer, extents, dense_strides(extents))


def unknown(name: str, element: Type, rank: int | None) -> View:
    """An array of which nothing is known until run time, but that its last stride is 1."""
    extents = [Temp(I64, f"{name}.length", LENGTH_BOUNDS) for _ in range(rank or 1)]
    view = whole(element, Temp(POINTER, name), extents, [*(Temp(I64, f"{name}.stride") for _ in extents[1:]), ops.ONE])
    return view if rank else replace(view, true_shape=(Temp(I64, f"{name}.rank"), Temp(POINTER, f"{name}.shape")))


def parts(view: View) -> list[Value]:
    """All that describes it as an array of its own."""
    return [first_element(view).flat(), *view.shape, *strides(view), *view.true_shape]


def words(view: View) -> list[Value]:
    """A value for each temp of an `unknown` array."""
    return [first_element(view).flat(), *view.shape, *strides(view)[:-1], *view.true_shape]


def strides(view: View) -> list[Value]:
    """In elements, for each of the view's own axes."""
    return [reduce(ops.add, map(ops.mul, view.strides, axis.steps)) for axis in view.axes]


def size(view: View) -> Value:
    return reduce(ops.mul, view.shape, ops.ONE)


def has_no_gaps(view: View) -> bool:
    """Whether the view is one run of elements, if its array is."""
    rank, own = len(view.extents), len(view.axes)
    is_in_order = [axis.steps for axis in view.axes] == [_along(axis, rank) for axis in range(rank - own, rank)]
    inner = slice(rank - own + 1, None)
    return is_in_order and view.shape[1:] == view.extents[inner] and set(view.starts[inner]) <= {ops.ZERO}


def is_contiguous(view: View) -> Value:
    """In C's order, as NumPy's flag has it: an axis of length 1 may have any stride, and so may an empty array."""
    axes = zip(view.shape, strides(view), dense_strides(view.shape), strict=True)
    is_dense = ops.all_of(ops.or_(ops.eq(stride, wanted), ops.eq(length, 1)) for length, stride, wanted in axes)
    return ops.or_(is_dense, ops.eq(size(view), 0))


def first_element(view: View) -> Access:
    return Access(stored_type(view.element), view.pointer, view.extents, view.strides, view.starts)


def with_axes(view: View, axes: Sequence[Axis]) -> View:
    return replace(view, axes=tuple(axes), true_shape=())


def new_axis(view: View, length: Value = ops.ONE) -> Axis:
    """One along which every element is the same."""
    return Axis(length, _along(None, len(view.extents)))


def scaled(axis: Axis, length: Value, factor: Value) -> Axis:
    return Axis(length, tuple(ops.mul(step, factor) for step in axis.steps))


def advanced(view: View, axis: Axis, count: Value) -> View:
    """The view, starting so many elements further along an axis."""
    pairs = zip(view.starts, axis.steps, strict=True)
    return replace(view, starts=tuple(ops.add(start, ops.mul(count, step)) for start, step in pairs))


def at(view: View, indices: Sequence[Value]) -> View:
    """`view[indices]`, for the first axes."""
    for axis, index in zip(view.axes, indices, strict=False):
        view = advanced(view, axis, index)
    return with_axes(view, view.axes[len(indices) :])


def unravelled(position: Value, shape: Sequence[Value]) -> list[Value]:
    """The indices of the element that has this position in C's order."""
    indices: list[Value] = []
    for length in shape[:0:-1]:
        indices.append(ops.apply("mod", position, length))
        position = ops.apply("floordiv", position, length)
    return [position, *indices[::-1]][: len(shape)]


def flat_if_any_rank(view: View) -> View:
    """An ArrayND, as an array with one axis."""
    return with_axes(view, view.axes)


def transposed(view: View) -> View:
    return with_axes(view, view.axes[::-1])


def row(view: View, index: Value) -> View:
    return at(view, [index])


def reshaped(view: View, shape: Sequence[Value]) -> View:
    """The view has one axis, or else is contiguous."""
    if len(view.axes) == 1:
        return with_axes(view, [scaled(view.axes[0], *pair) for pair in zip(shape, dense_strides(shape), strict=True)])
    return dense(view.element, first_element(view).flat(), shape) if shape else with_axes(view, [])
