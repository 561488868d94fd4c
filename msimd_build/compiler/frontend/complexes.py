"""Complex numbers: their parts, and the way to their arithmetic, which is in `stdlib/numpy/complexes.py`."""

from dataclasses import replace
from functools import reduce

from msimd_build.compiler.frontend import dtypes, generic
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Axis, Number, Operand, Scalar, TypeName, View, strong, weak
from msimd_build.compiler.frontend.promotion import cast, not_for_complex, numpy_types, value_of
from msimd_build.compiler.frontend.views import first_element
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.types import Type
from msimd_build.errors import error

LIBRARY = "numpy.complexes"

_FUNCTIONS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "pow": "power"}


def are_involved(*numbers: Number) -> bool:
    return any(each.type.is_complex for each in numbers)


def _common(*numbers: Number) -> Type:
    return reduce(dtypes.common, [each.type for each in numpy_types(*numbers) | _held(numbers)])


def _held(numbers: tuple[Number, ...]) -> dtypes.DTypes:
    """A variable may be held in a wider type than NumPy's, after paths have met."""
    return frozenset(
        dtypes.DType(each.type) for each in numbers if not each.type.is_integer and not dtypes.are_weak(each.dtypes)
    )


def binary(frame: Frame, op: str, a: Number, b: Number) -> Scalar:
    """As in NumPy, a real operand first gets an imaginary part of 0."""
    if op not in _FUNCTIONS:
        raise not_for_complex()
    type, found = _common(a, b), numpy_types(a, b)
    name = "python_divide" if op == "div" and dtypes.are_weak(found) else _FUNCTIONS[op]
    result = generic.call(frame, f"{LIBRARY}.{name}", strong(cast(a, type)), strong(cast(b, type)))
    return Scalar(value_of(result), found, is_computed=True)


def negative(z: Scalar) -> Scalar:
    real, imag = ops.negate(ops.real(z.value)), ops.negate(ops.imag(z.value))
    return Scalar(ops.complex_(real, imag, z.type), z.dtypes, is_computed=True)


def are_equal(a: Number, b: Number) -> Scalar:
    x, y = (cast(each, _common(a, b)) for each in (a, b))
    outcome = ops.and_(ops.eq(ops.real(x), ops.real(y)), ops.eq(ops.imag(x), ops.imag(y)))
    return (weak if dtypes.are_weak(a.dtypes | b.dtypes) else strong)(outcome)


def absolute(frame: Frame, z: Scalar) -> Scalar:
    return replace(part(z, 0), value=value_of(generic.call(frame, f"{LIBRARY}.absolute", strong(z.value))))


def of_parts(name: TypeName, real: Number, imag: Number) -> Operand:
    if are_involved(real, imag):
        raise error("the two parts of a complex number must be real", "write `a + 1j * b`")
    value = ops.complex_(cast(real, name.type.part), cast(imag, name.type.part), name.type)
    return weak(value) if name.is_weak else replace(strong(value), is_cast=True)


def part(z: Scalar, which: int) -> Scalar:
    """The real (0) or imaginary (1) part."""
    found = frozenset(each._replace(type=each.type.part) for each in z.dtypes)
    return Scalar(ops.imag(z.value) if which else ops.real(z.value), found)


def view_of_part(array: View, which: int) -> View:
    """It shares the array's memory, as in NumPy."""
    element, _, extents, strides, starts = first_element(array).part(which)
    axes = tuple(Axis(axis.length, (*axis.steps, ops.ZERO)) for axis in array.axes)
    return replace(array, element=element, extents=extents, strides=strides, starts=starts, axes=axes)
