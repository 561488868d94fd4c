"""Arrays that are made an element at a time, and broadcasting."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from msimd_build.compiler.frontend import arrays, generic, views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Operand, View, weak
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import broadcast_parts, const, make
from msimd_build.compiler.ir.memory import stored_type
from msimd_build.compiler.ir.nests import indices_for, nest
from msimd_build.compiler.ir.types import I64, POINTER
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error

Shape = tuple[Value, ...]


def tabulate(frame: Frame, shape: Shape, element: Callable[[Shape], Operand]) -> Operand:
    """The array of `element(indices)`. With no axes, that is a number."""
    if not shape:
        return element(())
    if not frame.author.definition:
        return _constant(frame, shape, element)
    indices, pointer = indices_for(shape), Temp(POINTER, arrays.UNNAMED)
    with frame.unit.collect() as body:
        value = value_of(element(indices))
        label = s.Label((Temp(stored_type(value.type), "element"),))
        frame.emit(s.Jump(label, (ops.convert(value, stored_type(value.type)),)))
    frame.emit(s.Map(pointer, shape, indices, label, body))
    return views.dense(value.type, pointer, shape)


def _constant(frame: Frame, shape: Shape, element: Callable[[Shape], Operand]) -> View:
    """At the top of a module, every element is computed now."""
    lengths = arrays.constant_shape(shape)
    with frame.unit.collect():
        type = value_of(element(indices_for(shape))).type
    everywhere = itertools.product(*([const(I64, index) for index in range(length)] for length in lengths))
    numbers = [value_of(element(indices)).constant for indices in everywhere]
    if None in numbers:
        raise error("this is computed only when it runs")
    return arrays.constant(arrays.CONSTANT, type, lengths, numbers)


def for_each(frame: Frame, shape: Shape, action: Callable[[Shape], None], in_lanes: bool = True) -> None:
    """Emits loops that do so for all the indices, in order."""
    indices = indices_for(shape)
    with frame.unit.collect() as body:
        action(indices)
    frame.unit.emit(*nest(shape, indices, body, frame.site, lanes=in_lanes and not frame.nesting.lanes))


def write(frame: Frame, target: View, source: Operand) -> None:
    """The source fits the target, and shares no memory with it."""
    for_each(frame, target.shape, lambda at: arrays.write(frame, views.at(target, at), item(frame, source, at)))


def apply(frame: Frame, function: Callable[..., Operand], operands: Sequence[Operand]) -> Operand:
    """Maps a function of numbers over arrays that are broadcast together. Other operands are passed as they are."""
    given = [each for each in operands if isinstance(each, View)]
    shape = broadcast(frame, [each.shape for each in given])
    result = tabulate(frame, shape, lambda indices: function(*[item(frame, each, indices) for each in operands]))
    if not isinstance(result, View) or not (flat := [each for each in given if each.true_shape]):
        return result
    if len(shape) > 1:
        raise error("an ArrayND is flat, so it cannot meet an array with several axes", "declare its rank")
    message = "an ArrayND is flat, so its %d elements cannot be broadcast to %d"
    for each in flat:
        frame.check(ops.eq(each.shape[0], shape[0]), "ValueError", message, each.shape[0], shape[0])
    for each in given:
        if each.true_shape != flat[0].true_shape:
            shapes = _true_shape(flat[0]), _true_shape(each) if each.true_shape else weak(each.shape[0])
            generic.call(frame, "numpy.axes.require_same_order", *shapes)
    return replace(result, true_shape=flat[0].true_shape)


def _true_shape(array: View) -> View:
    """With a parameter for its extent, `read_strides` would take it for an argument, and expect a stride."""
    rank, lengths = array.true_shape
    return views.dense(I64, lengths, [ops.maximum(rank, 0)])


def copy(frame: Frame, array: View) -> View:
    """It costs nothing if it turns out that the original would do."""
    result = apply(frame, lambda element: element, [replace(array, is_weak=False)])
    assert isinstance(result, View)
    return result


def broadcast(frame: Frame, shapes: Sequence[Shape], exception: str = "ValueError") -> Shape:
    result: list[Value] = []
    for shape in shapes:
        result[:0] = [ops.ONE] * (len(shape) - len(result))
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if not broadcast_parts(length) <= broadcast_parts(result[axis]):
                fits = ops.any_of([ops.eq(result[axis], length), ops.eq(result[axis], 1), ops.eq(length, 1)])
                message = "arrays cannot be broadcast together, since an axis has the lengths %d and %d"
                frame.check(fits, exception, message, result[axis], length)
            result[axis] = make("broadcast", I64, (result[axis], length))
    return tuple(result)


def require_fit(frame: Frame, given: Shape, wanted: Shape, name: str) -> None:
    """That one shape can be broadcast to another. It may also have more axes in front, of length 1."""
    message = f"%d elements cannot be copied into %d of '{s.escaped(name)}'"
    for axis, length in enumerate(given, len(wanted) - len(given)):
        room = wanted[axis] if axis >= 0 else ops.ONE
        frame.check(ops.or_(ops.eq(length, room), ops.eq(length, 1)), "ValueError", message, length, room)


def item(frame: Frame, operand: Operand, indices: Shape) -> Operand:
    """What an array has at these indices once it is broadcast. Anything else is the same everywhere."""
    if not isinstance(operand, View):
        return operand
    rank = len(operand.axes)
    own = ((ops.ZERO,) * rank + indices)[len(indices) :]
    stretched = [make("stretch", I64, pair) for pair in zip(own, operand.shape, strict=True)]
    return arrays.read(frame, views.at(operand, stretched))
