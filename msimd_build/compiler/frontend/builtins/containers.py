"""Python's functions that make, measure and loop over tuples, lists, ranges and strings."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from msimd_build.compiler.frontend import arrays, generic, iterations, lists, operators, tuples, views
from msimd_build.compiler.frontend.builtins.registry import builtin
from msimd_build.compiler.frontend.dtypes import letter
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.iterations import Iteration, unfiltered
from msimd_build.compiler.frontend.joining import widen_list
from msimd_build.compiler.frontend.operands import (
    Builtin,
    Flat,
    Formal,
    List,
    Literal,
    Message,
    NamedTupleClass,
    Nothing,
    Number,
    OneOf,
    Operand,
    Range,
    Slice,
    Text,
    Tuple,
    TypeName,
    View,
    misuse,
    weak,
)
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error

_NONE, _EMPTY = Nothing(), Tuple(())
_CLASSES: dict[str, type | tuple[type, ...]] = {
    "tuple": Tuple,
    "list": List,
    "range": Range,
    "slice": Slice,
    "str": (Text, Message),
    "numpy.ndarray": View,
}
_KINDS = {"numpy.integer": "iu", "numpy.floating": "f", "numpy.complexfloating": "c", "numpy.number": "iufc"}


@builtin("python", "len", folds=False)
def _len(frame: Frame, x: Operand, /) -> Operand:
    match x:
        case Tuple(items) | Text(items):
            return Literal(len(items))
        case View():
            return weak(x.shape[0])
        case Flat(array):
            return weak(views.size(array))
        case List():
            return weak(lists.length(frame, x))
        case Range():
            return weak(iterations.range_length(x))
    raise misuse(x, f"{x.describe()} has no length")


@builtin("python", "isinstance", folds=False)
def _isinstance(frame: Frame, x: Operand, classes: Operand, /) -> Operand:
    return operators.tested(frame, x, lambda choice: Literal(_is_instance(frame, choice, classes)))


def _is_instance(frame: Frame, x: Operand, classes: Operand) -> bool:
    match classes:
        case Tuple(choices) | OneOf(choices):
            return any([_is_instance(frame, x, choice) for choice in choices])  # noqa: C419  Each is checked.
        case Nothing():
            return x == classes
        case NamedTupleClass():
            return classes.is_class_of(x)
        case Builtin(name) if name in _CLASSES:
            return isinstance(x, _CLASSES[name])
        case Builtin(name) if name in _KINDS:
            return isinstance(x, Number) and letter(x.type) in _KINDS[name]
        case TypeName(type, is_weak=True) if isinstance(x, Number) and type.is_integer:
            return x.type == type or x.type.is_bool or (frame.is_generic and x.type.is_integer)
        case TypeName(type):
            return isinstance(x, Number) and x.type == type
    raise error(f"in a kernel, isinstance() cannot test for {classes.describe()}", "list the classes in a tuple")


@builtin("python", "tuple", folds=False)
def _tuple(frame: Frame, iterable: Operand = _EMPTY, /) -> Operand:
    return tuples.make(iterations.each_item(frame, iterable))


@builtin("python", "slice", folds=False)
def _slice(frame: Frame, first: Operand, stop: Operand | None = None, step: Operand = _NONE, /) -> Operand:
    return Slice(first, stop, step) if stop else Slice(_NONE, first, _NONE)


@builtin("collections", "namedtuple")
def _namedtuple(frame: Frame, typename: Operand, field_names: Operand, *, defaults: Operand = _EMPTY) -> Operand:
    listed = field_names.items if isinstance(field_names, Tuple) else (field_names,)
    texts = [each.text for each in listed if isinstance(each, Text)]
    is_plain = frame.is_at_top and len(texts) == len(listed)
    if not isinstance(typename, Text) or not is_plain:
        raise error("namedtuple() takes constant names, at the top of a module")
    names = " ".join(texts).replace(",", " ").split()
    fields = [Formal(ast.arg(name), None, None) for name in names]
    return tuples.with_defaults(tuples.named_class(frame, typename.text, fields), defaults)


@builtin("tuple method", "index")
def _index(frame: Frame, items: Tuple, wanted: Operand, /) -> Operand:
    if isinstance(wanted, Literal | Text) and all(isinstance(each, Literal | Text) for each in items.items):
        same = (at for at, each in enumerate(items.items) if _are_equal(frame, each, wanted))
        if (position := next(same, None)) is not None:
            return Literal(position)
    return generic.call(frame, "python.lists.index", items, wanted)


def _are_equal(frame: Frame, a: Operand, b: Operand) -> bool:
    return operators.compare(frame, ast.Eq(), a, b) == Literal(True)


@builtin("tuple method", "count")
def _count(frame: Frame, items: Tuple, wanted: Operand, /) -> Operand:
    return generic.call(frame, "python.lists.count", items, wanted)


@builtin("tuple method", "_replace")
def _replace(frame: Frame, items: Tuple, /, **changes: Operand) -> Operand:
    if not items.named:
        raise error("only a NamedTuple has `._replace`")
    held = {field.name: item for field, item in zip(items.named.fields, items.items, strict=True)}
    return tuples.named(items.named, [], held | changes)


@builtin("python", "range", folds=False)
def _range(frame: Frame, /, *bounds: Operand) -> Operand:
    if not 1 <= len(bounds) <= 3:
        raise error("range() takes a stop, or a start, a stop and perhaps a step")
    return iterations.counted(frame, "range", bounds)


@builtin("python", "reversed", folds=False)
def _reversed(frame: Frame, sequence: Operand, /) -> Operand:
    inner = unfiltered(frame, sequence)

    def mirrored(index: Value) -> Value:
        return ops.sub(ops.sub(inner.count, 1), index)

    def still_has(index: Value) -> Value:
        return ops.and_(ops.lt(index, inner.count), inner.has(mirrored(index)))

    result = Iteration(ops.ZERO, inner.count, lambda index: inner.nth(mirrored(index)), inner.is_unrolled)
    return replace(result, still_has=still_has) if inner.still_has else result


@builtin("python", "enumerate", folds=False)
def _enumerate(frame: Frame, iterable: Operand, start: Operand | None = None) -> Operand:
    inner, first = unfiltered(frame, iterable), arrays.integer(start, "the start") if start else ops.ZERO

    def item(index: Value) -> Operand:
        return Tuple((weak(ops.add(index, first)), inner.nth(index)))

    return Iteration(ops.ZERO, inner.count, item, inner.is_unrolled, still_has=inner.still_has)


@builtin("python", "zip", folds=False)
def _zip(frame: Frame, first: Operand, /, *others: Operand, strict: Operand | None = None) -> Operand:
    parts = [unfiltered(frame, each) for each in (first, *others)]
    if strict:
        is_even = ops.all_of(ops.eq(part.count, parts[0].count) for part in parts[1:])
        is_lax = ops.not_(truth(operators.is_true(frame, strict)))
        frame.check(ops.or_(is_lax, is_even), "ValueError", "the arguments of zip() differ in length")
    shortest = reduce(ops.minimum, [part.count for part in parts])
    result = Iteration(ops.ZERO, shortest, lambda index: Tuple(tuple([part.nth(index) for part in parts])))
    if any(part.still_has for part in parts):
        return replace(result, still_has=lambda index: ops.all_of([part.has(index) for part in parts]))
    return replace(result, is_unrolled=shortest.op == "const" and any(part.is_unrolled for part in parts))


@builtin("python", "map", folds=False)
def _map(frame: Frame, function: Operand, first: Operand, /, *others: Operand) -> Operand:
    def call(row: Operand) -> Operand:
        assert isinstance(row, Tuple)
        return frame.unit.call(frame, function, list(row.items), {})

    return iterations.mapped(unfiltered(frame, _zip(frame, first, *others)), call)


@builtin("python", "filter", folds=False)
def _filter(frame: Frame, function: Operand, iterable: Operand, /) -> Operand:
    def kept(item: Operand) -> Operand:
        return generic.call(frame, "python.iterables.kept", function, item)

    return replace(iterations.mapped(unfiltered(frame, iterable), kept), is_filtered=True)


@builtin("numpy", "ndindex")
def _ndindex(frame: Frame, /, *shape: Operand) -> Operand:
    lengths = arrays.checked_shape(frame, shape[0] if len(shape) == 1 else Tuple(shape))
    return iterations.over_grid(lengths, lambda indices: Tuple(tuple(map(weak, indices))))


@builtin("numpy", "ndenumerate")
def _ndenumerate(frame: Frame, arr: Operand) -> Operand:
    if not isinstance(arr, View) or arr.true_shape:
        raise error(f"ndenumerate() needs an array of known rank, but gets {arr.describe()}")
    return iterations.over_grid(
        arr.shape, lambda at: Tuple((Tuple(tuple(map(weak, at))), arrays.read(frame, views.at(arr, at))))
    )


@builtin("intrinsics", "admit")
def _admit(frame: Frame, items: List, item: Operand, /) -> Operand:
    widen_list(items.type, item)
    return _NONE


@builtin("intrinsics", "stays_empty")
def _stays_empty(frame: Frame, items: List, /) -> Operand:
    return Literal(lists.stays_empty(items))


@builtin("intrinsics", "lengthen", lists.lengthen)
@builtin("intrinsics", "shorten", lists.shorten)
def _resize(change: Callable[[Frame, List, Value], None], frame: Frame, items: List, length: Operand, /) -> Operand:
    change(frame, items, arrays.integer(length, "a length"))
    return _NONE
