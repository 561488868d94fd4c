"""Making tuples and picking their items. A tuple's length is part of its type."""

import collections
import inspect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from msimd_build.compiler.frontend import arrays, indexing, limits, merging, subscripts, views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    Formal,
    Literal,
    NamedTupleClass,
    Number,
    Operand,
    Scalar,
    Slice,
    Tuple,
)
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error


def make(items: Iterable[Operand]) -> Tuple:
    result = Tuple(tuple(items))
    if result.size > limits.TUPLE_ITEMS or result.depth > limits.NESTING:
        raise limits.tuple_too_large()
    return result


def repeated(items: Tuple, times: Operand) -> Tuple:
    count = arrays.integer(times, "a tuple's count").constant
    if count is None:
        raise error("a tuple can be repeated only a constant number of times", "repeat a list, or use `np.full`")
    return make(items.items * min(count, limits.TUPLE_ITEMS + 1))


def named_class(frame: Frame, name: str, fields: Sequence[Formal]) -> NamedTupleClass:
    has_default = [field.default is not None for field in fields]
    try:
        collections.namedtuple(name, [field.name for field in fields])
    except ValueError as problem:
        raise error(f"{name} cannot be a NamedTuple: {problem}") from None
    if has_default != sorted(has_default):
        raise error(f"the fields of {name} that have defaults must come last")
    return NamedTupleClass(name, frame.module.name.removesuffix(".__init__"), tuple(fields))


def with_defaults(of_class: NamedTupleClass, defaults: Operand) -> NamedTupleClass:
    """For its last fields."""
    if not isinstance(defaults, Tuple) or len(defaults.items) > len(of_class.fields):
        raise error(f"the defaults of {of_class.name} must be a tuple, no longer than its fields")
    values = [*[None] * (len(of_class.fields) - len(defaults.items)), *defaults.items]
    pairs = zip(of_class.fields, values, strict=True)
    return replace(of_class, fields=tuple(field._replace(default=value) for field, value in pairs))


def named(of_class: NamedTupleClass, positional: list[Operand], keywords: dict[str, Operand]) -> Tuple:
    kind, absent = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    parameters = [inspect.Parameter(each.name, kind, default=each.default or absent) for each in of_class.fields]
    try:
        bound = inspect.Signature(parameters).bind(*positional, **keywords)
    except TypeError as problem:
        raise error(f"wrong arguments for {of_class.name}(): {problem}") from None
    bound.apply_defaults()
    return Tuple(make(bound.arguments.values()).items, of_class)


@lru_cache(maxsize=64)
def is_table(constants: Tuple) -> bool:
    """Whether it can be a read-only array."""
    items: Sequence[Operand] = [constants]
    while items and len(rows := [each.items for each in items if isinstance(each, Tuple) and not each.named]) == len(
        items
    ):
        if len(set(map(len, rows))) > 1:
            return False
        items = [item for row in rows for item in row]
    is_constant = (isinstance(each, Literal) or (isinstance(each, Scalar) and not each.value.temps) for each in items)
    return bool(items) and all(is_constant)


def item(frame: Frame, items: Tuple, index: Value, name: str) -> Operand:
    """The index is in range."""
    if index.op == "const":
        return items.items[int(index.constant)]
    if is_table(items):
        return arrays.read(frame, views.row(arrays.table(items, name), index))
    cases = [(ops.eq(index, position), each) for position, each in enumerate(items.items)]
    frame.unit.grow(len(cases))
    return merging.switch(frame, cases, lambda each: each)


def subscripted(frame: Frame, items: Tuple, keys: Sequence[Operand], name: str) -> Operand:
    length = len(items.items)
    match keys:
        case [Slice() as key]:
            return Tuple(items.items[subscripts.constant_slice(key)])
        case [Literal(int(position))] if not -length <= position < length:
            raise error(f"index {position} is out of bounds for {items.describe()}")
        case [Literal(int(position))]:
            return items.items[position]
        case [key] if isinstance(key, Number) and not is_table(items):
            if not length:
                raise error("this tuple is empty")
            index = subscripts.checked_index(frame, key, const(I64, length), f"'{name}'")
            return item(frame, items, ops.minimum(ops.maximum(index, 0), length - 1), name)
    return indexing.place(frame, arrays.table(items, name), keys, name).read()
