"""The subscripts that give a view or an element: integers, slices, `None` and `...`."""

from collections.abc import Sequence

from msimd_build.compiler.frontend import limits, views
from msimd_build.compiler.frontend.arrays import clamped_integer, integer
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Dots, Literal, Nothing, Operand, Slice, View
from msimd_build.compiler.frontend.promotion import number
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error

EVERYTHING = Slice(Nothing(), Nothing(), Nothing())


def spelt_out(array: View, keys: Sequence[Operand]) -> list[Operand]:
    """With a key for every axis, and no `...`."""
    dots = [position for position, key in enumerate(keys) if isinstance(key, Dots)]
    used = sum(not isinstance(key, Dots | Nothing) for key in keys)
    if len(dots) > 1:
        raise error("a subscript can have only one `...`")
    if used > len(array.axes):
        raise error(f"{used} indices are too many for {array.describe()}", "annotate it with the rank that it has")
    position = dots[0] if dots else len(keys)
    return [*keys[:position], *[EVERYTHING] * (len(array.axes) - used), *keys[position + 1 :]]


def view(frame: Frame, array: View, keys: Sequence[Operand], name: str) -> View:
    """Checks each index. The result has no shape left if it is a single element."""
    result, axes, remaining = array, [], iter(enumerate(array.axes))
    for key in spelt_out(array, keys):
        if isinstance(key, Nothing):
            axes.append(views.new_axis(array))
            continue
        position, axis = next(remaining)
        if isinstance(key, Slice):
            start, length, step = slice_indices(frame, key, axis.length)
            axes.append(views.scaled(axis, length, step))
        else:
            start = checked_index(frame, key, axis.length, place(array, position, name))
        result = views.advanced(result, axis, start)
    if len(axes) > limits.RANK:
        raise error(f"an array has at most {limits.RANK} axes")
    return views.with_axes(result, axes)


def place(array: View, axis: int, name: str) -> str:
    return f"axis {axis} of '{name}'" if len(array.axes) > 1 else f"'{name}'"


def checked_index(frame: Frame, key: Operand, length: Value, where: str) -> Value:
    index = written = integer(key, "an index")
    is_signed, hint = number(key).type.is_signed, ""
    if is_signed and (isinstance(key, Literal) or frame.options.wraparound):
        index = from_the_end(written, length)
    elif is_signed:
        hint = "; to count from the end, use @kernel(wraparound=True)"
    if frame.options.boundscheck:
        message = f"index {'%d' if is_signed else '%u'} is out of bounds for {s.escaped(where)} of length %d"
        frame.require(ops.inside(index, length), s.Fault("IndexError", message, (written, length), if_negative=hint))
    return index


def from_the_end(index: Value, length: Value) -> Value:
    return ops.select(ops.lt(index, 0), ops.add(index, length), index)


def slice_indices(frame: Frame, key: Slice, length: Value) -> tuple[Value, Value, Value]:
    """The start, the count and the step, by Python's rules. The start of an empty slice means nothing."""
    start, stop, step = (
        None if isinstance(part, Nothing) else clamped_integer(part, "a slice's bound")
        for part in (key.start, key.stop, key.step)
    )
    step = ops.maximum(step, -I64.highest) if step else ops.ONE
    frame.check(ops.ne(step, 0), "ValueError", "a slice's step must not be zero")
    stride, is_forwards = ops.maximum(ops.apply("abs", step), 1), ops.gt(step, 0)
    first, span = _forwards(start, stop, length)
    last, span_back = _backwards(start, stop, length)
    span = ops.select(is_forwards, span, span_back)
    count = span if stride is ops.ONE else make("count", I64, (ops.ZERO, span, stride))
    return ops.select(is_forwards, first, last), count, step


def _forwards(start: Value | None, stop: Value | None, length: Value) -> tuple[Value, Value]:
    """The start is left unclamped above, so that indices stay linear in it."""
    first = ops.select(ops.lt(start, 0), ops.maximum(ops.add(start, length), 0), start) if start else ops.ZERO
    if first.op == "const" and (not stop or (stop.op == "const" and stop.constant < 0)):
        return first, shortened(length, first.constant - (stop.constant if stop else 0))
    end = ops.maximum(ops.minimum(from_the_end(stop, length), length), 0) if stop else length
    return first, end if first is ops.ZERO else ops.maximum(ops.sub(end, first), 0)


def _backwards(start: Value | None, stop: Value | None, length: Value) -> tuple[Value, Value]:
    last = ops.sub(length, 1)
    if not start and not stop:
        return last, length
    first, end = (
        ops.maximum(ops.minimum(from_the_end(bound, length), last), -1) if bound else default
        for bound, default in ((start, last), (stop, const(I64, -1)))
    )
    return first, ops.maximum(ops.sub(first, end), 0)


def shortened(length: Value, count: int) -> Value:
    """One value for `a[2:]`, `a[1:-1]` and `a[1:][:-1]`, so that they are known to be as long as each other."""
    match length:
        case Value("max", (Value("add", (longer, Value("const", constant=less))), ops.ZERO)) if -(2**58) < less < 0:
            length, count = longer, count - less
    return ops.maximum(ops.sub(length, min(count, LENGTH_BOUNDS[1])), 0) if count else length


def constant_slice(key: Slice) -> slice:
    """For a tuple, whose length is part of its type."""
    parts = [
        None if isinstance(part, Nothing) else integer(part, "a slice's bound")
        for part in (key.start, key.stop, key.step)
    ]
    if any(part and part.op != "const" for part in parts) or parts[2] is ops.ZERO:
        raise error("a tuple can be sliced only by constants, and its step cannot be 0", "make it an array first")
    return slice(*(part and part.constant for part in parts))
