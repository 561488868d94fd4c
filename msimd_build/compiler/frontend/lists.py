"""A list in memory. Its methods are in `stdlib/python/lists.py`.

A list is a pointer to a header of words: its length, its capacity, and then a pointer for each value that an item is
made of, to an array of that value. So a list of numbers holds a plain array, and `split_arrays` can keep a header in
registers.

The item's type is learnt from what is stored. If that changes the layout of a list that was made earlier, the kernel
is compiled again, and each list then starts with the type that it ended with.
"""

from collections.abc import Sequence

from msimd_build.compiler.frontend import generic, subscripts
from msimd_build.compiler.frontend.frame import Frame, Unreachable
from msimd_build.compiler.frontend.indexing import Place
from msimd_build.compiler.frontend.joining import as_joined, temps_of, widen_list
from msimd_build.compiler.frontend.operands import List, ListType, Operand, Slice, weak
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS, Access, stored_type
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error

UNNAMED = "a list"  # until a variable holds it

_LENGTH, _CAPACITY, _COLUMNS = range(3)
_LEAST_CAPACITY = 8


def type_here(frame: Frame) -> ListType:
    """That of the lists which this expression makes."""
    return frame.unit.list_types.setdefault((frame.path, frame.node), ListType())


def new(frame: Frame, type: ListType) -> List:
    """An empty one."""
    items = List(header := Temp(POINTER, UNNAMED), type)
    frame.unit.layouts.append((type, type.root.item))
    frame.emit(s.Allocate(header, const(I64, 8 * _words(items)), zeroed=True, holds_pointers=True))
    return items


def of(frame: Frame, operands: Sequence[Operand]) -> List:
    type = type_here(frame)
    for operand in operands:
        widen_list(type, operand)
    items = new(frame, type)
    if operands:
        lengthen(frame, items, const(I64, len(operands)))
    for index, operand in enumerate(operands):
        write(frame, items, const(I64, index), operand)
    return items


def length(frame: Frame, items: List) -> Value:
    return _load(frame, _word(items, _LENGTH), Temp(I64, "length", LENGTH_BOUNDS))


def stays_empty(items: List) -> bool:
    """Whether the kernel never stores anything in it."""
    root = items.type.root
    if not (root.item or root.stays_empty):
        root.is_awaited = True
        raise Unreachable
    return not root.item


def read(frame: Frame, items: List, index: Value) -> Operand:
    """The index is in range."""
    model = items.type.root.item
    if model is None:
        raise Unreachable
    loaded: dict[Value, Value] = {}
    for temp, column in zip(_fields(items), _columns(frame, items), strict=True):
        value = _load(frame, column._replace(indices=(index,)), Temp(column.element, "item", temp.bounds))
        loaded[temp] = ops.convert(value, temp.type)
    return model.with_values(lambda value: loaded.get(value, value))


def write(frame: Frame, items: List, index: Value, operand: Operand) -> None:
    operand = widen_list(items.type, operand)
    assert items.type.root.item
    for value, column in zip(as_joined(operand, items.type.root.item), _columns(frame, items), strict=True):
        _store(frame, column._replace(indices=(index,)), ops.convert(value, column.element))


def lengthen(frame: Frame, items: List, wanted: Value) -> None:
    """The new items must be written before they are read."""
    capacity = _load(frame, _word(items, _CAPACITY), Temp(I64, "capacity", LENGTH_BOUNDS))
    with frame.unit.collect() as growth:
        larger = ops.maximum(ops.maximum(ops.add(capacity, capacity), wanted), _LEAST_CAPACITY)
        for position, old in enumerate(_columns(frame, items), _COLUMNS):
            holds_pointers, index = old.element == POINTER, Temp(I64, "index", LENGTH_BOUNDS)
            pointer, size = _pointer(items), ops.mul(larger, old.element.bytes)
            frame.emit(s.Allocate(pointer, size, holds_pointers, holds_pointers=holds_pointers))
            with frame.unit.collect() as copy:
                value = _load(frame, old._replace(indices=(index,)), Temp(old.element, "item"))
                _store(frame, Access(old.element, pointer, (larger,), (ops.ONE,), (index,)), value)
            frame.emit(s.For(index, ops.ZERO, old.extents[0], copy, final=True))
            _store(frame, _word(items, position), pointer)
        _store(frame, _word(items, _CAPACITY), larger)
    frame.emit(s.If(ops.gt(wanted, capacity), growth, unlikely=True))
    _store(frame, _word(items, _LENGTH), wanted)


def shorten(frame: Frame, items: List, wanted: Value) -> None:
    """The items that go must not keep their arrays alive."""
    for column in _columns(frame, items):
        if column.element == POINTER:
            with frame.unit.collect() as clear:
                _store(frame, column._replace(indices=(index := Temp(I64, "index", LENGTH_BOUNDS),)), const(POINTER, 0))
            frame.emit(s.For(index, wanted, column.extents[0], clear, final=True))
    _store(frame, _word(items, _LENGTH), wanted)


def place(frame: Frame, items: List, keys: Sequence[Operand], name: str) -> Place:
    match keys:
        case [Slice() as key]:
            part = [weak(each) for each in subscripts.slice_indices(frame, key, length(frame, items))]

            def store(source: Operand) -> None:
                generic.call(frame, "python.lists.store_slice", items, *part, source)

            return Place(lambda: generic.call(frame, "python.lists.sliced", items, *part), store)
        case [key]:

            def index() -> Value:
                """The list may have shrunk since `items[i] += …` read from it."""
                return subscripts.checked_index(frame, key, length(frame, items), f"'{name}'")

            return Place(lambda: read(frame, items, index()), lambda source: write(frame, items, index(), source))
    raise error("a list takes one index", f"write `{name}[i][j]`, or make it an array with `np.array`")


def _fields(items: List) -> list[Temp]:
    return temps_of(items.type.root.item) if items.type.root.item else []


def _pointer(items: List) -> Temp:
    return Temp(POINTER, items.header.name if isinstance(items.header, Temp) else UNNAMED)


def _words(items: List) -> int:
    return _COLUMNS + len(_fields(items))


def _word(items: List, position: int) -> Access:
    type: Type = I64 if position < _COLUMNS else POINTER
    return Access(type, items.header, (const(I64, _words(items)),), (ops.ONE,), (const(I64, position),))


def _columns(frame: Frame, items: List) -> list[Access]:
    """The first element of each."""
    extent, types = length(frame, items), [stored_type(temp.type) for temp in _fields(items)]
    pointers = [_load(frame, _word(items, _COLUMNS + at), _pointer(items)) for at in range(len(types))]
    return [Access(*pair, (extent,), (ops.ONE,), (ops.ZERO,)) for pair in zip(types, pointers, strict=True)]


def _load(frame: Frame, access: Access, result: Temp) -> Temp:
    frame.emit(s.Load(result, access.address()))
    return result


def _store(frame: Frame, access: Access, value: Value) -> None:
    frame.emit(s.Store(access.address(), value))
