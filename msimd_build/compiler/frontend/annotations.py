"""Types as annotations spell them. A tuple of types is a `Tuple`, and the type of None is `Nothing`."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.frontend import dtypes, limits
from msimd_build.compiler.frontend.operands import (
    ARRAY_RANKS,
    ArrayOf,
    Definition,
    List,
    ListOf,
    ListType,
    Literal,
    NamedTupleClass,
    Nothing,
    Number,
    OneOf,
    Operand,
    Text,
    Tuple,
    TypeName,
    TypeVariable,
    View,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import fits
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp
from msimd_build.errors import UserError, error

Bindings = Mapping[TypeVariable, Type]

_MOST = limits.SPECIALISATIONS
# The builtins that make a type with `[…]`.
FORMS = ("Annotated", "Final", "Literal", "Optional", "Union", "list", "tuple", *ARRAY_RANKS)


def is_type(operand: Operand) -> bool:
    if isinstance(operand, Tuple):
        return all(map(is_type, operand.items))
    return isinstance(operand, TypeName | TypeVariable | ArrayOf | ListOf | NamedTupleClass | OneOf | Nothing)


def subscripted(form: str, keys: Sequence[Operand]) -> Operand:
    match form, keys:
        case "tuple", _:
            return Tuple(tuple(keys))
        case "list", [item] if is_type(item):
            return ListOf(item)
        case "Annotated", [NamedTupleClass() as named, Tuple(types) as stated] if is_type(stated):
            if len(types) != len(named.fields):
                raise error(f"{named.name} has {len(named.fields)} fields, but is given {len(types)} types")
            pairs = zip(named.fields, types, strict=True)
            return replace(named, fields=tuple(field._replace(annotation=each) for field, each in pairs))
        case "Final" | "Annotated", [annotation, *_]:
            return annotation
        case "Literal", [_, *_]:
            return _one_of([_constant(each) for key in keys for each in _choices(key)])
        case "Optional", [annotation]:
            return union([annotation, Nothing()])
        case "Union", [_, *_]:
            return union(keys)
        case _, [TypeName(held) | (TypeVariable() as held)] if form in ARRAY_RANKS:
            return ArrayOf(held, ARRAY_RANKS[form])
    raise error(f"`{form}` cannot take these types")


def union(types: Sequence[Operand]) -> Operand:
    if not all(map(is_type, types)):
        raise error("a union is made of types", 'for a constant, write `Literal["text"]`')
    return _one_of([choice for each in types for choice in _choices(each)])


def type_variable(name: str, choices: Sequence[Operand]) -> TypeVariable | OneOf:
    """Only one that lists scalar types alone can stand for an array's elements."""
    if not choices or not all(map(is_type, choices)):
        raise error("a type variable must list its types", f'write `TypeVar("{name}", f32, f64)`')
    scalars = [choice.type for choice in choices if isinstance(choice, TypeName)]
    if len(scalars) < len(choices):
        return replace(_one_of(choices), name=name)
    return TypeVariable(name, tuple(dict.fromkeys(scalars)))


def _choices(annotation: Operand) -> Sequence[Operand]:
    return annotation.choices if isinstance(annotation, OneOf) and not annotation.name else [annotation]


def _one_of(choices: Sequence[Operand]) -> OneOf:
    if len(choices) > _MOST:
        raise _too_many("this type")
    return OneOf(tuple(each for position, each in enumerate(choices) if each not in choices[:position]))


def _constant(key: Operand) -> Operand:
    match key:
        case Literal(int(number)) if I64.holds(number, number):
            return key
        case Text() | Nothing():
            return key
    raise error("`Literal` takes strings, integers, bools and None")


def _too_many(what: str) -> UserError:
    cause = f"{what} has more than {_MOST} combinations of types"
    return error(cause, "give its unions and type variables fewer types, or let parameters share a type variable")


def parts(annotation: Operand) -> Iterator[Operand]:
    """The type, and all those within it."""
    yield annotation
    match annotation:
        case Tuple(inner) | OneOf(inner):
            for each in inner:
                yield from parts(each)
        case NamedTupleClass(fields=fields):
            for field in fields:
                yield from parts(field.annotation or Nothing())
        case ArrayOf(TypeVariable() as item) | ListOf(item):
            yield from parts(item)


class Copy(NamedTuple):
    """One way to settle a kernel's type variables and unions."""

    bindings: Bindings
    types: tuple[Operand, ...]  # of its parameters
    picked: tuple[Operand, ...]  # those of them that had a union to settle


def copies(kernel: Definition) -> list[Copy]:
    declared = Tuple(tuple(formal.annotation for formal in kernel.formals if formal.annotation))
    what, found = f"{kernel.name}()", dict[Operand, Copy]()
    variables = list(dict.fromkeys(each for each in parts(declared) if isinstance(each, TypeVariable)))
    named = list(dict.fromkeys(each for each in parts(declared) if isinstance(each, OneOf) and each.name))
    has_union = [any(isinstance(each, OneOf) for each in parts(item)) for item in declared.items]
    if math.prod(len(each.choices) for each in variables) * math.prod(len(each.choices) for each in named) > _MOST:
        raise _too_many(what)
    for types in itertools.product(*(each.choices for each in variables)):
        bindings = dict(zip(variables, types, strict=True))
        for picks in itertools.product(*(each.choices for each in named)):
            for row in _settled(declared, bindings, dict(zip(named, picks, strict=True)), what):
                assert isinstance(row, Tuple)
                found.setdefault(row, Copy(bindings, row.items, tuple(itertools.compress(row.items, has_union))))
            if len(found) > _MOST:
                raise _too_many(what)
    return list(found.values())


def _settled(annotation: Operand, bindings: Bindings, picks: Mapping[OneOf, Operand], what: str) -> list[Operand]:
    """The types that it allows, with no variable or union left in them."""
    match annotation:
        case TypeVariable():
            return [TypeName(bindings[annotation])]
        case ArrayOf(TypeVariable() as element):
            return [replace(annotation, element=bindings[element])]
        case ListOf(item):
            return [ListOf(each) for each in _settled(item, bindings, picks, what)]
        case NamedTupleClass(name, fields=fields):
            types = tuple(field.annotation for field in fields if field.annotation)
            if len(types) < len(fields):
                remedy = f"annotate its fields, or write `Annotated[{name}, tuple[f64, Array[f64]]]` with their types"
                raise error(f"{what} takes a {name}, whose fields do not all have types of the kernel language", remedy)
            return _settled(Tuple(types, annotation), bindings, picks, what)
        case OneOf(choices):
            allowed = [picks[annotation]] if annotation.name else choices
            return [each for choice in allowed for each in _settled(choice, bindings, picks, what)]
        case Tuple(items):
            columns = [_settled(item, bindings, picks, what) for item in items]
            if math.prod(map(len, columns)) > _MOST:
                raise _too_many(what)
            return [replace(annotation, items=row) for row in itertools.product(*columns)]
    return [annotation]


def list_type(annotation: ListOf, bindings: Bindings) -> ListType:
    """That of lists which hold just what the annotation says, or else of ones that learn it from what is stored."""
    item = example("item", annotation.item, bindings)
    return ListType(item, is_fixed=item is not None)


def example(name: str, annotation: Operand, bindings: Bindings) -> Operand | None:
    """An operand of the type, with a new temp for each value. None if that takes an array or a choice."""
    match annotation:
        case TypeName(type):
            return (weak if annotation.is_weak else strong)(Temp(type, name))
        case TypeVariable() if annotation in bindings:
            return strong(Temp(bindings[annotation], name))
        case ListOf():
            return List(Temp(POINTER, name), list_type(annotation, bindings))
        case Tuple(types):
            items = tuple(filter(None, (example(name, each, bindings) for each in types)))
            return Tuple(items) if len(items) == len(types) else None
    return None


def closest(choices: Sequence[Operand], operand: Operand, bindings: Bindings) -> Operand | None:
    """The type that takes the operand with the least change, if any does."""
    distances = [_distance(choice, operand, bindings) for choice in choices]
    return None if min(distances) == math.inf else choices[distances.index(min(distances))]


def _distance(wanted: Operand, operand: Operand, bindings: Bindings) -> float:
    match wanted, operand:
        case OneOf(choices), _:
            return min(_distance(choice, operand, bindings) for choice in choices)
        case TypeName(held) | (TypeVariable() as held), _ if isinstance(operand, Number):
            return min(_conversion(operand, type) for type in _possible(held, bindings))
        case ArrayOf(element, rank), View() as view:
            return 0 if len(view.shape) == (rank or 1) and view.element in _possible(element, bindings) else math.inf
        case NamedTupleClass() as named, _:
            return 0 if named.is_class_of(operand) else math.inf
        case ListOf(item), List(type=ListType() as held):
            return _distance(item, held.root.item, bindings) if held.root.item else 0
        case Tuple(types), Tuple(items) if len(types) == len(items):
            return sum(_distance(*pair, bindings) for pair in zip(types, items, strict=True))
    return 0 if wanted == operand else math.inf


def _possible(type: Type | TypeVariable, bindings: Bindings) -> Sequence[Type]:
    return [type] if isinstance(type, Type) else [bindings[type]] if type in bindings else type.choices


def _conversion(number: Number, type: Type) -> float:
    """Best is none, then one that keeps the kind of number and its value, then the widest."""
    if number.type == type:
        return 0
    rise = dtypes.category(type) - dtypes.category(number.type)
    if rise < 0:
        return math.inf
    loses = not fits(number, type) if isinstance(number, Literal) else dtypes.common(number.type, type) != type
    return 4 * loses + rise + 1 / type.bits
