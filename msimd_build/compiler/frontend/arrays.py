"""Elements, tables and new arrays."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, reduce

from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.frontend import dtypes, limits, views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.joining import join_numbers
from msimd_build.compiler.frontend.operands import Literal, Number, Operand, Scalar, Tuple, View, misuse, strong, weak
from msimd_build.compiler.frontend.promotion import assigned, cast, number
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin, Table
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS, is_addressable
from msimd_build.compiler.ir.types import I64, POINTER, U64, Type
from msimd_build.compiler.ir.values import Temp, Value, node
from msimd_build.errors import error

UNNAMED = "a new array"  # until a variable holds it
CONSTANT = "a constant array"


def integer(operand: Operand, what: str) -> Value:
    if not isinstance(operand, Number) or not operand.type.is_integer:
        remedy = "convert it with `int(…)`, and divide with `//`" if isinstance(operand, Number) else ""
        raise misuse(operand, f"{what} must be an integer, but this is {operand.describe()}", remedy)
    return cast(operand, I64)


def clamped_integer(operand: Operand, what: str) -> Value:
    """For counts and bounds, where a huge u64 must not turn negative."""
    if isinstance(operand, Scalar) and operand.type == U64:
        operand = strong(ops.minimum(operand.value, I64.highest))
    return integer(operand, what)


def read(frame: Frame, view: View) -> Operand:
    if view.shape:
        return view
    access = views.first_element(view)
    if (
        access.table
        and (position := access.position().constant) is not None
        and 0 <= position < len(access.table.items)
    ):
        return (weak if view.is_weak else strong)(const(view.element, access.table.items[position]))
    # A lane that is switched off loads 0.
    items = (0, *access.table.items) if access.table and view.element.is_integer else ()
    result = Temp(access.element, "item", (int(min(items)), int(max(items))) if items else None)
    frame.emit(s.Load(result, access.address()))
    return (weak if view.is_weak else strong)(ops.convert(result, view.element))


def write(frame: Frame, view: View, operand: Operand) -> None:
    value = cast(number(operand), view.element)
    access = views.first_element(view)
    frame.emit(s.Store(access.address(), ops.convert(value, access.element)))


def unpack(frame: Frame, view: View, count: int) -> Tuple:
    message = f"an array of length %d cannot be unpacked into {count} targets"
    frame.check(ops.eq(view.shape[0], count), "ValueError", message, view.shape[0])
    return Tuple(tuple([read(frame, views.row(view, const(I64, index))) for index in range(count)]))


@lru_cache(maxsize=64)
def table(constants: Tuple, name: str, element: Type | None = None) -> View:
    """A tuple of constants, or of such tuples, as a read-only array."""
    items: Sequence[Operand] = [constants]
    extents: list[int] = []
    while items and all(isinstance(item, Tuple) for item in items) and len(extents) < limits.RANK:
        rows = [item.items for item in items if isinstance(item, Tuple)]
        if len({len(row) for row in rows}) > 1:
            raise error(f"the rows of '{name}' differ in length")
        extents.append(len(rows[0]))
        items = [item for row in rows for item in row]
    numbers = [item for item in items if isinstance(item, Number)]
    is_weak = not element and all(dtypes.are_weak(each.dtypes) for each in numbers)
    element = element or join_numbers(name, numbers or [Literal(0)]).type
    values = [assigned(item, element, f"an element of '{name}'") for item in numbers]
    if len(values) < len(items) or any(value.op != "const" for value in values):
        raise error(
            f"'{name}' is not all constant numbers, so it cannot be looped over or take a computed index",
            "index it with literals, or store its items in an array",
        )
    return replace(constant(name, element, extents, [each.constant for each in values]), is_weak=is_weak)


def constant(name: str, element: Type, shape: Sequence[int], numbers: Sequence[float]) -> View:
    """A read-only array of these numbers, which are in C's order."""
    pointer = node("table", POINTER, (), Table(Origin(name, "table"), element, tuple(numbers)))
    return views.dense(element, pointer, [const(I64, extent) for extent in shape])


def constant_shape(shape: Sequence[Value]) -> list[int]:
    """Of an array that is made at the top of a module."""
    lengths = [length.constant for length in shape]
    if None in lengths or math.prod(max(length, 1) for length in lengths) > limits.TUPLE_ITEMS:
        raise error(f"a constant array has at most {limits.TUPLE_ITEMS:,} elements")
    return lengths


def checked_shape(frame: Frame, shape: Operand) -> tuple[Value, ...]:
    """The lengths that an author asks for, as values whose bounds are plain."""
    extents = shape.items if isinstance(shape, Tuple) else (shape,)
    if len(extents) > limits.RANK:
        raise error(f"an array has at most {limits.RANK} axes")
    return tuple(_checked_length(frame, clamped_integer(extent, "a length")) for extent in extents)


def _checked_length(frame: Frame, length: Value) -> Value:
    least, most = range_of(length)
    if least < 0:
        frame.check(ops.ge(length, 0), "ValueError", "an array cannot have the negative length %d", length)
        length = ops.maximum(length, 0)
    if most > LENGTH_BOUNDS[1]:
        frame.check(ops.le(length, LENGTH_BOUNDS[1]), "MemoryError", "the array is too large")
        length = ops.minimum(length, LENGTH_BOUNDS[1])
    return length


def allocate(frame: Frame, shape: Sequence[Value], element: Type, zeroed: bool) -> View:
    extents, pointer = [_checked_length(frame, length) for length in shape], Temp(POINTER, UNNAMED)
    if len(extents) > 1:
        frame.check(is_addressable(extents), "MemoryError", "the array is too large")
    frame.emit(s.Allocate(pointer, reduce(ops.mul, extents, const(I64, element.bytes)), zeroed))
    return views.dense(element, pointer, extents)
