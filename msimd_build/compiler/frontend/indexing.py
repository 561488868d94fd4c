"""Reads and stores by any subscript. Index arrays and masks select elements that no view can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msimd_build.compiler.frontend import arrays, elementwise, generic, limits, slices, subscripts, views
from msimd_build.compiler.frontend.array_likes import array_or_number, as_array
from msimd_build.compiler.frontend.elementwise import Shape
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Dots, Flat, Nothing, Number, Operand, Slice, Text, Tuple, View, weak
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error


class Place(NamedTuple):
    """What a subscript names, with its keys checked. `a[keys] += x` reads it and stores into it."""

    read: Callable[[], Operand]
    store: Callable[[Operand], None]
    is_view: bool = False  # what is read shares the array's memory


def place(frame: Frame, base: View | Flat, keys: Sequence[Operand], name: str) -> Place:
    if isinstance(base, Flat):
        return _of_view(frame, _flat_element(frame, base.array, keys, name), name)
    keys = [key if isinstance(key, Number | Slice | Dots | Nothing) else as_array(frame, key) for key in keys]
    match keys:
        case [View() as mask] if mask.element.is_bool and len(mask.shape) == len(base.shape):
            return _of_mask(frame, base, mask)
        case _ if any(isinstance(key, View) for key in keys):
            return _of_index_arrays(frame, base, keys, name)
    found = _of_view(frame, view := subscripts.view(frame, base, keys, name), name)
    return found._replace(read=_no_axes) if not view.shape and Dots() in keys and not frame.is_generic else found


def _no_axes() -> Operand:
    raise error(
        "to NumPy this is a view with no axes, and kernels have none", "leave out the `...`, to get the element"
    )


def _of_view(frame: Frame, view: View, name: str) -> Place:
    return Place(
        lambda: arrays.read(frame, view), lambda source: slices.store(frame, view, source, name), bool(view.shape)
    )


def _flat_element(frame: Frame, array: View, keys: Sequence[Operand], name: str) -> View:
    if len(keys) != 1 or not isinstance(keys[0], Number):
        raise error("in a kernel, `.flat` takes one integer", "index the array's `.ravel()`")
    position = subscripts.checked_index(frame, keys[0], views.size(array), f"'{name}'")
    return views.at(array, views.unravelled(position, array.shape))


def _require_mask_fits(frame: Frame, given: Value, length: Value) -> None:
    """NumPy lets an empty mask select nothing from any axis."""
    message = "a mask of length %d cannot index an axis of length %d"
    frame.check(ops.or_(ops.eq(given, length), ops.eq(given, 0)), "IndexError", message, given, length)


def _of_mask(frame: Frame, array: View, mask: View) -> Place:
    for given, length in zip(mask.shape, array.shape, strict=True):
        _require_mask_fits(frame, given, length)
    array, mask = views.flat_if_any_rank(array), elementwise.copy(frame, views.flat_if_any_rank(mask))

    def store(source: Operand) -> None:
        values = array_or_number(frame, source)
        values = elementwise.copy(frame, values) if isinstance(values, View) else values
        generic.call(frame, "numpy.selection.store_masked", array, mask, values)

    return Place(lambda: generic.call(frame, "numpy.selection.masked", array, mask), store)


@dataclass(frozen=True)
class _MaskAxis(Operand):
    """A mask stands for an index array on each of its axes."""

    indices: Operand
    length: Value


def _without_masks(frame: Frame, key: Operand) -> list[Operand]:
    if not isinstance(key, View) or not key.element.is_bool:
        return [key]
    found = generic.call(frame, "numpy.selection.nonzero", key)
    assert isinstance(found, Tuple)
    return [_MaskAxis(*pair) for pair in zip(found.items, key.shape, strict=True)]


def _of_index_arrays(frame: Frame, array: View, keys: Sequence[Operand], name: str) -> Place:
    """The index arrays are broadcast together. Their axes stand where they do, or first if a slice parts them."""
    keys = [part for key in keys for part in _without_masks(frame, key)]
    written = [at for at, key in enumerate(keys) if not isinstance(key, Slice | Dots | Nothing)]
    keys = subscripts.spelt_out(array, keys)
    sliced = subscripts.view(
        frame, array, [k if isinstance(k, Slice | Nothing) else subscripts.EVERYTHING for k in keys], name
    )
    own_axes = [at for at, key in enumerate(keys) if not isinstance(key, Nothing)]
    chosen = {
        at: _checked(frame, key, sliced.shape[at], subscripts.place(array, own_axes.index(at), name))
        for at, key in enumerate(keys)
        if not isinstance(key, Slice | Nothing)
    }
    shared = elementwise.broadcast(frame, [key.shape for key in chosen.values() if isinstance(key, View)], "IndexError")
    others = tuple(length for at, length in enumerate(sliced.shape) if at not in chosen)
    first = min(chosen) if written[-1] - written[0] < len(written) else 0
    shape, end = (*others[:first], *shared, *others[first:]), first + len(shared)
    if len(shape) > limits.RANK:
        raise error(f"an array has at most {limits.RANK} axes")

    def element(indices: Shape) -> View:
        rest = iter(indices[:first] + indices[end:])
        picked = {at: value_of(elementwise.item(frame, key, indices[first:end])) for at, key in chosen.items()}
        return views.at(sliced, [picked.get(at) or next(rest) for at in range(len(keys))])

    def store(source: Operand) -> None:
        values = slices.snapshot(frame, source, array.element, shape, name)
        elementwise.for_each(
            frame,
            shape,
            lambda at: arrays.write(frame, element(at), elementwise.item(frame, values, at)),
            in_lanes=end < len(shape),
        )

    return Place(lambda: elementwise.tabulate(frame, shape, lambda at: arrays.read(frame, element(at))), store)


def _checked(frame: Frame, key: Operand, length: Value, where: str) -> Operand:
    """An index or an array of them, counted from the front."""
    if isinstance(key, _MaskAxis):
        _require_mask_fits(frame, key.length, length)
        return key.indices
    if isinstance(key, View):
        message = Text(f"index %d is out of bounds for {s.escaped(where)} of length %d")
        return generic.call(frame, "numpy.selection.positions", key, weak(length), message)
    return weak(subscripts.checked_index(frame, key, length, where))
