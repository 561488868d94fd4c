"""The type that can hold any of several operands, and the type that a variable has after an assignment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce

from msimd_build.compiler.frontend import dtypes, variants, views
from msimd_build.compiler.frontend.closures import Closure
from msimd_build.compiler.frontend.operands import (
    Broken,
    Builtin,
    Conflict,
    Definition,
    Dots,
    List,
    ListType,
    Literal,
    NamedTupleClass,
    Namespace,
    Nothing,
    Number,
    Operand,
    Scalar,
    Text,
    Tuple,
    TypeName,
    Unset,
    Variant,
    View,
    parts,
    strong,
)
from msimd_build.compiler.frontend.promotion import assigned, cast, fits, is_unsigned, mixed_signs, scalar
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BOOL, I64, POINTER, U64, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import UserError, error

RESULT = "the result"  # of a function or a conditional expression, held as if it were a variable


def keeps_type(operand: Scalar) -> bool:
    """Whether a variable that holds it stays this narrow for as long as NumPy's would."""
    return operand.is_cast or _is_single(operand.type)


def _is_single(type: Type) -> bool:
    """Whether the author must have chosen it, for it is narrower than Python's numbers and arithmetic keeps it."""
    return type.part.bits == 32 or type.is_half


def reassigned(held: Operand | None, operand: Number) -> Number:
    """What a variable with no annotation holds next."""
    if isinstance(held, Scalar) and keeps_type(held):
        if isinstance(operand, Literal):
            return operand
        if _narrows(operand, held.type):
            operand = strong(cast(operand, held.type))
        operand = replace(operand, is_cast=operand.is_cast or (held.is_cast and operand.type == held.type))
    return replace(scalar(operand), is_computed=False, may_have_wrapped=False, is_extreme=False)


def _narrows(operand: Scalar, type: Type) -> bool:
    """A value that is only passed on, as the best so far is, stays whole. But hashes rely on unsigned ones wrapping."""
    is_wider = operand.type.is_float == type.is_float and dtypes.common(operand.type, type) != type
    may_wrap = operand.is_computed or (type.kind == "u" and not operand.is_extreme)
    return is_wider and may_wrap and dtypes.are_held_by(operand.dtypes, type)


def is_symbol(operand: Operand) -> bool:
    """Whether it is something other than data, of which all that matters is which one it is."""
    if isinstance(operand, Builtin):
        return not operand.receiver
    return isinstance(
        operand, Unset | Nothing | Text | Dots | TypeName | Definition | Closure | NamedTupleClass | Namespace
    )


def _kind(operand: Operand) -> object:
    """Operands of one kind are joined. Those of several kinds become the choices of a variant."""
    return operand.node if isinstance(operand, Closure) else operand if is_symbol(operand) else "data"


def join(name: str, operands: Sequence[Operand]) -> Operand:
    """New temps that can hold any of the operands."""
    if Broken() in operands:
        return Broken()
    kinds: dict[object, list[Operand]] = {}
    for operand in operands:
        for choice in operand.choices if isinstance(operand, Variant) else [operand]:
            kinds.setdefault(_kind(choice), []).append(choice)
    present = [alike[0] for alike in kinds.values() if not isinstance(alike[0], Unset | Nothing)]
    if "data" in kinds and len(present) > 1:
        raise _differ(name, kinds["data"][0], next(filter(is_symbol, present)))
    choices = tuple([_join_alike(name, alike) for alike in kinds.values()])
    return Variant(tuple(Temp(BOOL, name) for _ in choices[1:]), choices) if len(choices) > 1 else choices[0]


def _join_alike(name: str, operands: Sequence[Operand]) -> Operand:
    first = operands[0]
    numbers = [operand for operand in operands if isinstance(operand, Number)]
    tuples = [each for each in operands if isinstance(each, Tuple) and each.describe() == first.describe()]
    arrays = [each for each in operands if isinstance(each, View) and each.describe() == first.describe()]
    lists = [each.type for each in operands if isinstance(each, List)]
    if len(numbers) == len(operands):
        return join_numbers(name, numbers)
    if len(tuples) == len(operands):
        columns = zip(*(each.items for each in tuples), strict=True)
        return Tuple(tuple([join(name, items) for items in columns]), tuples[0].named)
    if len(arrays) == len(operands):
        return _join_views(name, arrays)
    if len(lists) == len(operands):
        return List(Temp(POINTER, name), reduce(_unified, lists))
    for other in operands:
        is_alike = any(first in alike and other in alike for alike in (numbers, tuples, arrays))
        if not is_alike and _outline(other) != _outline(first):
            raise _differ(name, first, other)
    return first.with_values(lambda value: Temp(value.type, name))


def _outline(operand: Operand) -> Operand:
    return operand.with_values(lambda value: _stand_in(value.type, 0))


def _differ(name: str, first: Operand, other: Operand) -> UserError:
    what = name if name == RESULT else repr(name)
    cause = f"{what} is {first.describe()} on one path and {other.describe()} on another"
    return error(cause, "give it one type on every path")


def widen_list(type: ListType, operand: Operand) -> Operand:
    """Makes the type able to hold the operand, and gives what to store for it."""
    root = type.root
    held = root.item
    if isinstance(held, Scalar) and isinstance(operand, Number):
        is_same_to_numpy = operand.dtypes == held.dtypes == {dtypes.DType(held.type)}
        if root.is_fixed or is_same_to_numpy:
            return replace(held, value=assigned(operand, held.type, "an item of this list"))
    if _holds(operand, root):
        raise error("a list cannot hold itself")
    if any(each.uses_its_frame for each in parts(operand)):
        raise error("a list cannot hold a nested function or an iterator", "put functions in a tuple")
    try:
        wider = join("item", [held, operand] if held else [operand])
    except UserError:
        wider = None
    if held and (not wider or (root.is_fixed and _layout(wider) != _layout(held))):
        cause = f"a list's items have one type, but this is {operand.describe()} and another is {held.describe()}"
        raise error(cause, "convert it, or use a tuple")
    if wider and (not held or (not root.is_fixed and type_key(wider) != type_key(held))):
        root.item = wider
    return operand


def _layout(model: Operand) -> list[Type]:
    return [temp.type for temp in temps_of(model)]


def _holds(operand: Operand | None, root: ListType) -> bool:
    inner = [each.type.root for each in parts(operand) if isinstance(each, List)] if operand else []
    return any(each is root or _holds(each.item, root) for each in inner)


def _unified(first: ListType, second: ListType) -> ListType:
    kept, merged = sorted((first.root, second.root), key=lambda each: not each.is_fixed)
    if kept is not merged:
        if _holds(kept.item, merged):
            raise error("a list cannot hold itself")
        if merged.is_fixed and merged.item and kept.item and _layout(merged.item) != _layout(kept.item):
            raise error("these lists are declared with different types", "copy one into a list of the other's type")
        if merged.item:
            widen_list(kept, merged.item)
        merged.same_as, kept.is_awaited = kept, kept.is_awaited or merged.is_awaited
    return kept


def generalised(name: str, operand: Operand) -> Operand:
    """Like a join of it alone, but it keeps no constant, apart from a last stride of 1."""
    match operand:
        case Tuple(items):
            return replace(operand, items=tuple([generalised(name, item) for item in items]))
        case Variant(tests, choices):
            return Variant(tuple(Temp(BOOL, name) for _ in tests), tuple([generalised(name, each) for each in choices]))
        case View():
            other = views.unknown(name, operand.element, None if operand.true_shape else len(operand.shape))
            return _join_views(name, [operand, other])
    return join(name, [operand])


def _join_views(name: str, arrays: Sequence[View]) -> View:
    """A length or stride stays a constant if it is the same one in all of them."""
    first = arrays[0]
    rank = len(first.shape)
    model = views.unknown(name, first.element, None if first.true_shape else rank)
    fresh = [*model.extents, *model.strides[:-1], Temp(I64, f"{name}.stride")]
    columns = zip(*(views.parts(each)[1:] for each in arrays), strict=True)
    held = [
        column[0] if len(set(column)) == 1 and column[0].op == "const" else temp
        for temp, column in zip(fresh, columns, strict=False)
    ]
    joined = views.whole(first.element, model.pointer, held[:rank], held[rank:])
    return replace(joined, true_shape=model.true_shape)


def join_numbers(name: str, numbers: Sequence[Number]) -> Scalar:
    scalars = [each for each in numbers if isinstance(each, Scalar)]
    literals = [each for each in numbers if isinstance(each, Literal)]
    if scalars and all(each.is_rounded for each in scalars):
        held = reduce(dtypes.common, [each.value.type for each in scalars])
        if all(_is_exact_integer(each, held) for each in literals):
            return replace(scalars[0], value=Temp(held, name))
    if scalars:
        type, is_cast = _joined_type(scalars), all(each.is_cast for each in scalars)
        is_firm = is_cast or _is_single(type) or type == U64
        literals = [each for each in literals if not (is_firm and _takes(each, type))]
    typed = [*scalars, *map(scalar, literals)]
    found = frozenset().union(*(each.dtypes for each in typed))
    return Scalar(Temp(_joined_type(typed), name), found, is_cast=all(each.is_cast for each in typed))


def _joined_type(scalars: Sequence[Scalar]) -> Type:
    types = [each.type for each in scalars]
    if U64 not in types or any(type.part.is_float for type in types):
        return reduce(dtypes.common, types)
    if signed := [each.type for each in scalars if not is_unsigned(each)]:
        raise mixed_signs(signed[0])
    return U64


def _takes(literal: Literal, type: Type) -> bool:
    if type.part.is_float and not literal.type.is_float:
        return _is_exact_integer(literal, type)
    return fits(literal, type) and (literal.type.is_bool or not type.is_bool)


def _is_exact_integer(literal: Literal, type: Type) -> bool:
    return not literal.type.is_float and fits(literal, type) and const(type, literal.number).constant == literal.number


def as_joined(operand: Operand, joined: Operand) -> list[Value]:
    """The operand's values, one for each temp of what `join` made."""
    match joined, operand:
        case Variant(_, choices), _:
            cases = {_kind(choice): (test, choice) for test, choice in variants.cases(operand)}
            values = [cases[_kind(choice)][0] if _kind(choice) in cases else ops.FALSE for choice in choices[:-1]]
            for choice in choices:
                absent = (const(temp.type, 0) for temp in temps_of(choice))
                values += as_joined(cases[_kind(choice)][1], choice) if _kind(choice) in cases else absent
            return values
        case Broken() | Conflict(), _:
            return []
        case Scalar(), Scalar() if joined.is_rounded:
            return [ops.convert(operand.value, joined.value.type)]
        case Scalar(), Scalar() | Literal():
            return [cast(operand, joined.value.type)]
        case Tuple(), Tuple():
            pairs = zip(operand.items, joined.items, strict=True)
            return [value for item, wanted in pairs for value in as_joined(item, wanted)]
        case View(), View():
            columns = zip(views.parts(operand), views.parts(joined), strict=True)
            return [value for value, held in columns if held.op != "const"]
    found: list[Value] = []

    def note(value: Value) -> Value:
        found.append(value)
        return value

    operand.with_values(note)
    return found


def temps_of(joined: Operand) -> list[Temp]:
    return [value for value in as_joined(joined, joined) if isinstance(value, Temp)]


def abstracted(operand: Operand, name: str) -> tuple[Operand, dict[Value, Temp]]:
    """The operand with a new temp for each value that is not a constant, and which stands for which."""
    temps: dict[Value, Temp] = {}

    def abstract(value: Value) -> Value:
        return (
            temps.setdefault(value, Temp(value.type, value.name if isinstance(value, Temp) else name))
            if value.temps
            else value
        )

    return operand.with_values(abstract), temps


def type_key(operand: Operand) -> Operand:
    """Equal for operands that differ in nothing that is known at build time."""
    numbers: dict[Value, int] = {}
    return operand.with_values(
        lambda value: _stand_in(value.type, numbers.setdefault(value, len(numbers))) if value.temps else value
    )


@cache
def _stand_in(type: Type, number: int) -> Temp:
    return Temp(type)
