"""Views, elements, tables and new arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

from msimd_build.compiler.analyses.ranges import decide, is_non_negative, range_of
from msimd_build.compiler.frontend.frame import Frame, escape
from msimd_build.compiler.frontend.operands import Axis, Group, Literal, Operand, Scalar, View
from msimd_build.compiler.frontend.promotion import Number, assigned, cast, common_type, number, type_of
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.memory import LENGTH_BOUNDS, Access, Origin, Table
from msimd_build.compiler.tree.types import F64, I64, POINTER, U8, U64, Type
from msimd_build.compiler.tree.values import Value, node, temp
from msimd_build.errors import error

UNNAMED = "a new array"  # until a variable holds it


@dataclass(frozen=True)
class Slice(Operand):
    start: Operand | None
    stop: Operand | None

    def describe(self) -> str:
        return "a slice"


def whole(
    origin: Origin, element: Type, pointer: Value, extents: Sequence[Value], outer_strides: Sequence[Value]
) -> View:
    axes = tuple(Axis(ops.ZERO, extent) for extent in extents)
    return View(origin, element, pointer, tuple(extents), (*outer_strides, ops.ONE), axes)


def _dense(origin: Origin, element: Type, pointer: Value, extents: Sequence[Value]) -> View:
    strides = [reduce(ops.mul, extents[axis:]) for axis in range(1, len(extents))]
    return whole(origin, element, pointer, extents, strides)


def unknown(origin: Origin, element: Type, rank: int | None) -> View:
    """An array of which nothing is known until run time."""
    extents = [temp(I64, f"{origin.name}.length", LENGTH_BOUNDS) for _ in range(rank or 1)]
    strides = [temp(I64, f"{origin.name}.stride") for _ in extents[1:]]
    view = whole(origin, element, temp(POINTER, origin.name), extents, strides)
    return view if rank else replace(view, true_shape=(temp(I64, "rank"), temp(POINTER, "extents")))


def is_whole(view: View) -> bool:
    return view.axes == tuple(Axis(ops.ZERO, extent) for extent in view.extents)


def is_leading(view: View) -> bool:
    """Whether it is `a[:n]`, for some n."""
    first, *others = view.axes
    return first.start is ops.ZERO and bool(first.length) and others == [Axis(ops.ZERO, n) for n in view.extents[1:]]


def has_no_gaps(view: View) -> bool:
    """Whether the view is one run of elements, if its array is."""
    inner = len(view.shape) - 1
    whole_axes = tuple(Axis(ops.ZERO, extent) for extent in view.extents)
    return view.axes[-1 - inner].length is not None and (not inner or view.axes[-inner:] == whole_axes[-inner:])


def first_element(view: View) -> Access:
    indices = tuple(axis.start for axis in view.axes)
    stored = U8 if view.element.is_bool else view.element
    return Access(view.origin, stored, view.pointer, view.extents, view.strides, indices)


def words(view: View) -> list[Value]:
    """The view as `unknown` holds an array, and as the ABI passes one."""
    *outer, last = [stride for stride, axis in zip(view.strides, view.axes, strict=True) if axis.length]
    if last is not ops.ONE:
        raise error("a column cannot be one of several arrays that a variable may hold", "index the array itself")
    return [first_element(view).flat(), *view.shape, *outer, *view.true_shape]


def integer(operand: Operand, what: str) -> Value:
    if not isinstance(operand, Number) or not type_of(operand).is_integer:
        remedy = "convert it with `int(…)`, and divide with `//`" if isinstance(operand, Number) else ""
        raise error(f"{what} must be an integer, but this is {operand.describe()}", remedy)
    return cast(operand, I64)


def clamped_integer(operand: Operand, what: str) -> Value:
    """For counts and bounds, where a huge u64 must not turn negative."""
    if isinstance(operand, Scalar) and operand.value.type == U64:
        operand = Scalar(ops.minimum(operand.value, I64.highest))
    return integer(operand, what)


def index_between(name: str, start: Value, stop: Value) -> Value:
    low = range_of(start)[0]
    return temp(I64, name, (low, max(low, range_of(stop)[1] - 1)))


def subscript(frame: Frame, view: View, keys: Sequence[Operand], name: str) -> View:
    """Checks each index. The result has no shape left if it is a single element."""
    open_axes = [position for position, axis in enumerate(view.axes) if axis.length]
    if len(keys) > len(open_axes):
        raise error(f"{len(keys)} indices are too many for {view.describe()}", "annotate it with the rank that it has")
    axes = list(view.axes)
    for count, (position, key, length) in enumerate(zip(open_axes, keys, view.shape, strict=False)):
        if isinstance(key, Slice):
            start = _slice_bound(key.start, length, ops.ZERO)
            size = ops.sub(_slice_bound(key.stop, length, length), start)
            axes[position] = Axis(ops.add(axes[position].start, start), _at_least_zero(size))
        else:
            where = f"axis {count} of '{name}'" if len(open_axes) > 1 else f"'{name}'"
            axes[position] = Axis(ops.add(axes[position].start, _checked_index(frame, key, length, where)), None)
    return replace(view, axes=tuple(axes), true_shape=())


def row(view: View, index: Value) -> View:
    """`view[index]`, for an index that is known to be in range."""
    position = next(position for position, axis in enumerate(view.axes) if axis.length)
    axis = Axis(ops.add(view.axes[position].start, index), None)
    return replace(view, axes=(*view.axes[:position], axis, *view.axes[position + 1 :]), true_shape=())


def _checked_index(frame: Frame, key: Operand, length: Value, where: str) -> Value:
    if isinstance(key, View):
        raise error("an array cannot be an index", "loop over it, and index with one element at a time")
    written = integer(key, "an index")
    index = ops.add(length, written) if isinstance(key, Literal) and key.number < 0 else written
    is_inside = ops.inside(index, length)
    if frame.options.boundscheck and not decide(is_inside):
        spelt = "%u" if type_of(number(key)) == U64 else "%d"
        message = f"index {spelt} is out of bounds for {escape(where)} of length %d"
        frame.check(is_inside, "IndexError", message, written, length)
    return index


def _slice_bound(operand: Operand | None, length: Value, default: Value) -> Value:
    """As in Python, a negative bound counts from the end, and any bound is clamped to the array."""
    if operand is None:
        return default
    bound = clamped_integer(operand, "a slice's bound")
    from_start = ops.minimum(bound, length)
    if is_non_negative(bound):
        return from_start
    return _at_least_zero(ops.select(ops.lt(bound, 0), ops.add(bound, length), from_start))


def _at_least_zero(value: Value) -> Value:
    return value if is_non_negative(value) else ops.maximum(value, 0)


def read(frame: Frame, view: View) -> Operand:
    if view.shape:
        return view
    access = first_element(view)
    result = temp(access.element, view.origin.name, _bounds_of_table(view))
    frame.emit(s.Load(result, access.address()))
    return Scalar(ops.convert(result, view.element))


def _bounds_of_table(view: View) -> tuple[int, int] | None:
    if view.pointer.op != "table" or not view.element.is_integer:
        return None
    numbers = [0, *(item.detail for item in view.pointer.detail.items)]  # a lane that is switched off loads 0
    return min(numbers), max(numbers)


def write(frame: Frame, view: View, operand: Operand, name: str, is_update: bool = False) -> None:
    value = assigned(operand, view.element, f"an element of '{name}'")
    access = first_element(view)
    frame.emit(s.Store(access.address(), ops.convert(value, access.element), is_update=is_update))


def unpack(frame: Frame, view: View, count: int) -> Group:
    message = f"an array of length %d cannot be unpacked into {count} targets"
    frame.check(ops.eq(view.shape[0], count), "ValueError", message, view.shape[0])
    return Group(tuple([read(frame, row(view, const(I64, index))) for index in range(count)]))


def size(view: View) -> Value:
    return reduce(ops.mul, view.shape)


@lru_cache(maxsize=64)
def table(group: Group, name: str, element: Type | None = None) -> View:
    """A tuple of constants, or of such tuples, as a read-only array."""
    items: Sequence[Operand] = [group]
    extents: list[Value] = []
    while items and all(isinstance(item, Group) for item in items) and len(extents) < 3:
        rows = [item.items for item in items if isinstance(item, Group)]
        if len({len(row) for row in rows}) > 1:
            raise error(f"the rows of '{name}' differ in length")
        extents.append(const(I64, len(rows[0])))
        items = [item for row in rows for item in row]
    numbers = [item for item in items if isinstance(item, Number)]
    values = []
    if len(numbers) == len(items):
        element = element or common_type(*numbers or [Literal(0)])
        values = [assigned(item, element, f"an element of '{name}'") for item in numbers]
    if not element or len(values) < len(items) or any(value.op != "const" for value in values):
        raise error(
            f"'{name}' is not all constant numbers, so it cannot be looped over or take a computed index",
            "index it with literals, or store its items in an array",
        )
    return _dense(Origin(name, "table"), element, node("table", POINTER, (), Table(element, tuple(values))), extents)


def allocate(frame: Frame, shape: Sequence[Value], element: Type, zeroed: bool) -> View:
    for extent in shape:
        if not is_non_negative(extent):
            frame.check(ops.ge(extent, 0), "ValueError", "an array cannot have the negative length %d", extent)
    # The product in floating point cannot wrap. Empty axes count as 1, so that the strides cannot either.
    magnitude = reduce(ops.mul, [ops.convert(ops.maximum(extent, 1), F64) for extent in shape])
    frame.check(ops.lt(magnitude, LENGTH_BOUNDS[1]), "MemoryError", "the array is too large")
    extents = [ops.minimum(_at_least_zero(extent), LENGTH_BOUNDS[1]) for extent in shape]
    origin, pointer = Origin(UNNAMED, "allocation"), temp(POINTER, "new")
    frame.emit(s.Allocate(pointer, origin, reduce(ops.mul, extents, const(I64, element.bytes)), zeroed))
    return _dense(origin, element, pointer, extents)


def views_in(operand: Operand) -> list[View]:
    if isinstance(operand, Group):
        return [view for item in operand.items for view in views_in(item)]
    return [operand] if isinstance(operand, View) else []
