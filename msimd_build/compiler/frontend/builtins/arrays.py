"""Making arrays, and their attributes. Most of NumPy is in `stdlib/numpy/`; this is what cannot be."""

import math
from dataclasses import replace

from msimd_build.compiler.frontend import arrays, complexes, elementwise, slices, views
from msimd_build.compiler.frontend.array_likes import as_array
from msimd_build.compiler.frontend.builtins.registry import builtin, scalar_type
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    Builtin,
    Flat,
    Literal,
    Nothing,
    Number,
    Operand,
    Scalar,
    Text,
    Tuple,
    TypeName,
    View,
    weak,
)
from msimd_build.compiler.frontend.promotion import number
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import F64
from msimd_build.errors import UserError, error

_NONE, _C_ORDER = Nothing(), Text("C")


def _needs_a_rank() -> UserError:
    return error("an ArrayND is indexed flat, and shows no shape", "use `.size` or `.ravel()`, or declare its rank")


@builtin("attribute", "shape")
def _shape(frame: Frame, a: View | Number) -> Operand:
    if isinstance(a, View) and a.true_shape:
        raise _needs_a_rank()
    return Tuple(tuple(map(weak, a.shape)) if isinstance(a, View) else ())


@builtin("attribute", "ndim")
def _ndim(frame: Frame, a: View | Number) -> Operand:
    if not isinstance(a, View):
        return Literal(0)
    if a.true_shape and frame.is_generic:
        raise _needs_a_rank()
    return weak(a.true_shape[0]) if a.true_shape else Literal(len(a.shape))


@builtin("attribute", "size")
def _size(frame: Frame, a: View | Number) -> Operand:
    return weak(views.size(a)) if isinstance(a, View) else Literal(1)


@builtin("attribute", "dtype")
def _dtype(frame: Frame, a: View | Number) -> TypeName:
    return TypeName(a.element if isinstance(a, View) else a.type)


@builtin("attribute", "itemsize")
def _itemsize(frame: Frame, a: View | Number) -> Operand:
    return Literal(_dtype(frame, a).type.bytes)


@builtin("attribute", "nbytes")
def _nbytes(frame: Frame, a: View | Number) -> Operand:
    return weak(ops.mul(views.size(a), a.element.bytes)) if isinstance(a, View) else _itemsize(frame, a)


@builtin("attribute", "T")
def _transposed(frame: Frame, a: View | Number) -> Operand:
    if isinstance(a, View) and a.true_shape:
        raise _needs_a_rank()
    return views.transposed(a) if isinstance(a, View) else a


@builtin("attribute", "real", 0)
@builtin("attribute", "imag", 1)
def _part(which: int, frame: Frame, a: View | Number) -> Operand:
    if isinstance(a, View) and a.element.is_complex:
        return complexes.view_of_part(a, which)
    if isinstance(a, Scalar) and a.type.is_complex:
        return complexes.part(a, which)
    if isinstance(a, Scalar) and which:
        return replace(a, value=const(a.value.type, 0))
    return a if not which else Literal(type(a.number)(0)) if isinstance(a, Literal) else _like(True, frame, a)


@builtin("attribute", "flat")
def _flat(frame: Frame, a: View | Number) -> Operand:
    array = _array(a, ".flat")
    return Flat(array) if len(array.shape) > 1 else views.flat_if_any_rank(array)


def _array(operand: Operand, what: str) -> View:
    if not isinstance(operand, View):
        raise error(f"{what} needs an array, but gets {operand.describe()}")
    return operand


@builtin("method", "fill")
def _fill(frame: Frame, a: Operand, value: Operand, /) -> Operand:
    slices.store(frame, _array(a, "fill()"), number(value), "the array")
    return _NONE


@builtin("method", "view")
def _view(frame: Frame, a: View | Number, dtype: Operand = _NONE) -> Operand:
    if dtype == _NONE:
        return a
    if not isinstance(a, View):
        return frame.unit.call(frame, Builtin("bitcast"), [a, dtype], {})
    type = scalar_type(dtype)
    if type.bytes != a.element.bytes or (views.first_element(a).table and type != a.element):
        raise error(
            f"in a kernel, this array of {a.element} cannot be viewed as {type}",
            "view an array that is not a constant, as a type of the same size",
        )
    return replace(a, element=type)


@builtin("lang", "empty", False)
@builtin("lang", "zeros", True)
@builtin("numpy", "empty", False)
@builtin("numpy", "zeros", True)
def _new(zeroed: bool, frame: Frame, shape: Operand, dtype: Operand = _NONE, order: Operand = _C_ORDER) -> View:
    lengths, type = arrays.checked_shape(frame, shape), F64 if dtype == _NONE else scalar_type(dtype)
    if not lengths:
        raise error("in a kernel, an array has at least one axis", "use a variable, or the shape `(1,)`")
    if order == Text("F"):
        return views.transposed(_new(zeroed, frame, Tuple(tuple(map(weak, lengths[::-1]))), dtype))
    if order != _C_ORDER:
        raise error('`order` must be "C" or "F"')
    if frame.author.definition:
        return arrays.allocate(frame, lengths, type, zeroed)
    known = arrays.constant_shape(lengths)
    return arrays.constant(arrays.CONSTANT, type, known, [const(type, 0).constant] * math.prod(known))


@builtin("lang", "local")
def _local(frame: Frame, shape: Operand, dtype: Operand, /) -> Operand:
    return _new(True, frame, shape, dtype)


@builtin("lang", "empty_like", False)
@builtin("numpy", "empty_like", False)
@builtin("numpy", "zeros_like", True)
def _like(zeroed: bool, frame: Frame, a: Operand, dtype: Operand = _NONE, *, shape: Operand = _NONE) -> Operand:
    model = as_array(frame, a)
    dtype = _dtype(frame, model) if dtype == _NONE else dtype
    if shape != _NONE:
        return _new(zeroed, frame, shape, dtype)
    if not isinstance(model, View):
        return frame.unit.call(frame, TypeName(scalar_type(dtype)), [Literal(0)], {})
    return replace(_new(zeroed, frame, Tuple(tuple(map(weak, model.shape))), dtype), true_shape=model.true_shape)


@builtin("numpy", "broadcast_shapes")
def _broadcast_shapes(frame: Frame, *shapes: Operand) -> Operand:
    return Tuple(tuple(map(weak, elementwise.broadcast(frame, [arrays.checked_shape(frame, each) for each in shapes]))))
