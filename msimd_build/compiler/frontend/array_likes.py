"""What NumPy takes in the place of an array: a number, a range, or a tuple or list of numbers, arrays or more."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from msimd_build.compiler.frontend import arrays, dtypes, elementwise, generic, limits, views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    Flat,
    List,
    Literal,
    Number,
    Operand,
    Range,
    Scalar,
    Tuple,
    View,
    misuse,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import cast
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import F64, I64, U64, Type
from msimd_build.errors import error

Position = tuple[int, ...]


def array_or_number(frame: Frame, operand: Operand) -> View | Number:
    """A Python number stays one, so that it can take the type of what it meets."""
    return operand if isinstance(operand, Number) else as_array(frame, operand)


def as_array(frame: Frame, operand: Operand, element: Type | None = None) -> View | Scalar:
    """It may be read-only. `element` is only for the items of a tuple."""
    match operand:
        case View():
            return replace(operand, is_weak=False)
        case Literal() | Scalar():
            return strong(cast(operand, _type_alone(operand)))
        case Flat(array):
            return as_array(frame, generic.call(frame, "numpy.methods.flatten", array))
        case Range(start, stop, step):
            return as_array(frame, generic.call(frame, "numpy.creation.arange", *map(weak, (start, stop, step))))
        case Tuple():
            return _stacked(frame, operand, element)
        case List() | Range():
            return as_array(frame, generic.call(frame, "numpy.creation.from_list", operand))
    raise misuse(operand, f"this needs an array or a number, but gets {operand.describe()}")


def _type_alone(item: View | Number) -> Type:
    if isinstance(item, View):
        return item.element
    return U64 if isinstance(item, Literal) and item.type == I64 and item.number > I64.highest else item.type


def _stacked(frame: Frame, nest: Tuple, element: Type | None) -> View:
    outer: list[int] = []
    first: Operand = nest
    while isinstance(first, Tuple):
        outer.append(len(first.items))
        first = first.items[0] if first.items else Literal(0.0)
    items = dict(_items(frame, nest, (), outer))
    element = element or reduce(dtypes.common, [_type_alone(each) for each in items.values()] or [F64])
    inner = [each.shape if isinstance(each, View) else () for each in items.values()] or [()]
    if len(set(map(len, inner))) > 1:
        raise error("these items differ in rank, so they do not make an array")
    if len(outer) + len(inner[0]) > limits.RANK:
        raise error(f"an array has at most {limits.RANK} axes")
    values = [cast(each, element) for each in items.values() if isinstance(each, Number)]
    if not inner[0] and all(value.op == "const" for value in values):
        return arrays.constant(arrays.CONSTANT, element, outer, [value.constant for value in values])
    for shape in inner[1:]:
        for length, wanted in zip(shape, inner[0], strict=True):
            message = "items of the lengths %d and %d do not make an array"
            frame.check(ops.eq(length, wanted), "ValueError", message, wanted, length)
    result = arrays.allocate(frame, [*(const(I64, each) for each in outer), *inner[0]], element, zeroed=False)
    for position, item in items.items():
        elementwise.write(frame, views.at(result, [const(I64, index) for index in position]), item)
    return result


def _items(frame: Frame, operand: Operand, at: Position, shape: list[int]) -> Iterator[tuple[Position, View | Number]]:
    """The numbers or arrays that lie as deep as the shape goes."""
    if len(at) == len(shape):
        yield at, array_or_number(frame, operand)
        return
    row = arrays.unpack(frame, operand, shape[len(at)]) if isinstance(operand, View) else operand
    if not isinstance(row, Tuple) or len(row.items) != shape[len(at)]:
        raise error("these rows differ in length, so they do not make an array")
    for index, item in enumerate(row.items):
        yield from _items(frame, item, (*at, index), shape)
