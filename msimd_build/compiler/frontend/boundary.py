"""The operands that a kernel gets from Python, and the words in which it gives its result back."""

import itertools
from dataclasses import replace

from msimd_build.compiler import interface as api
from msimd_build.compiler.frontend import generic, lists, variants, views
from msimd_build.compiler.frontend.annotations import list_type
from msimd_build.compiler.frontend.frame import Frame, Reported
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    List,
    ListOf,
    Literal,
    NamedTupleClass,
    Nothing,
    Number,
    OneOf,
    Operand,
    Scalar,
    Text,
    Tuple,
    TypeName,
    Variant,
    View,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS, Access
from msimd_build.compiler.ir.types import BF16, BOOL, F64, I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error


def python_type(annotation: Operand) -> api.PythonType:
    """Of a type that has no variable or union in it."""
    match annotation:
        case TypeName(type):
            return api.ScalarType(str(type))
        case ArrayOf(element, rank):
            return api.ArrayType(api.ScalarType(str(element)), rank)
        case ListOf(item):
            return api.ListType(python_type(item))
        case Tuple(items, named):
            return api.TupleType(tuple(map(python_type, items)), _class(named))
    return api.ConstantType(constant(annotation))


def _class(named: NamedTupleClass | None) -> api.NamedClass | None:
    if not named:
        return None
    return api.NamedClass(named.module if named.variable else None, named.variable or named.name, tuple(named.names))


def constant(operand: Operand) -> api.Constant:
    match operand:
        case Literal(number):
            return number
        case Scalar(value):
            return value.constant  # type: ignore[no-any-return]
        case Text(text) if "\0" in text or text.encode(errors="replace").decode() != text:
            raise error("a string that passes to or from Python cannot hold a NUL or a surrogate")
        case Text(text):
            return text
        case Tuple(items):
            return tuple(map(constant, items))
        case Nothing():
            return None
    raise error(f"this must be a number, a string, None or a tuple of them, but it is {operand.describe()}")


def constant_array(view: View) -> api.ConstantArray:
    """Such as one that is made at the top of a module."""
    table, shape = views.first_element(view).table, [length.constant for length in view.shape]
    if not table or None in shape or view.element == BF16:
        raise error("an array that is a default must be a constant, and not of bf16", "make it `| None = None`")
    everywhere = itertools.product(*([const(I64, index) for index in range(length)] for length in shape))
    positions = (views.first_element(views.at(view, indices)).position().constant for indices in everywhere)
    return api.ConstantArray(
        api.ScalarType(str(view.element)), tuple(shape), tuple(table.items[at] for at in positions)
    )


def can_be_default(value: Operand, annotation: Operand) -> bool:
    """Whether it needs no array or list. That it suits its type is checked for each copy."""
    match annotation, value:
        case OneOf(choices), _:
            return any(can_be_default(value, choice) for choice in choices)
        case Tuple(types), Tuple(items):
            return all(map(can_be_default, items, types))
        case NamedTupleClass(fields=fields), Tuple(items):
            return all(
                can_be_default(item, each.annotation or Nothing()) for item, each in zip(items, fields, strict=False)
            )
    return not isinstance(annotation, ArrayOf | ListOf)


class Arguments:
    """The scalars and arrays that the runtime passes to an entry, in order."""

    def __init__(self, frame: Frame) -> None:
        self.parameters: list[Temp] = []
        self.pointers: dict[int, int] = {}  # for each array among the leaves, the position of its data in `parameters`
        self._frame, self._count = frame, 0
        self._lists: list[tuple[List, View]] = []

    def receive(self, name: str, annotation: Operand) -> Operand:
        """The argument for a type that has no variable or union in it."""
        match annotation:
            case TypeName(type):
                words = [Temp(F64 if type.is_half else type.part, name) for _ in range(1 + type.is_complex)]
                self._add(words)
                value = ops.complex_(words[0], words[1], type) if type.is_complex else ops.convert(words[0], type)
                return (weak if annotation.is_weak else strong)(value)
            case ArrayOf(Type() as element, rank):
                return self.array(name, element, rank)
            case ListOf(TypeName(type)) if type in (BOOL, I64, F64):
                given = replace(self.array(name, type, 1), is_weak=True)
                items = lists.new(self._frame, list_type(annotation, {}))
                generic.call(self._frame, "python.lists.extend", items, given)
                self._lists.append((items, given))
                return items
            case ListOf():
                cause = f"'{name}' is a list, and Python can pass only a list[int], a list[float] or a list[bool]"
                raise error(cause, "pass an array, or a tuple of arrays")
            case Tuple(types, named):
                steps = [f".{field}" for field in named.names] if named else [f"[{at}]" for at in range(len(types))]
                return Tuple(
                    tuple([self.receive(name + step, each) for step, each in zip(steps, types, strict=True)]), named
                )
        return annotation

    def array(self, name: str, element: Type, rank: int | None) -> View:
        view = views.unknown(name, element, rank)
        self.pointers[self._count] = len(self.parameters)
        self._add([each for each in views.parts(view) if isinstance(each, Temp)])
        return view

    def changed_lists(self) -> Tuple:
        """For each list, itself if the kernel has changed it, or else None."""
        return Tuple(tuple([generic.call(self._frame, "python.lists.if_changed", *pair) for pair in self._lists]))

    def _add(self, temps: list[Temp]) -> None:
        self.parameters += temps
        self._count += 1


def give(frame: Frame, result: Operand, words: list[Value]) -> api.PythonType:
    """Adds the result's words, in the order that `runtime/kernel_abi.h` describes."""
    match result:
        case _ if isinstance(result, Number):
            value = value_of(result)
            parts = [ops.real(value), ops.imag(value)] if value.type.is_complex else [value]
            words += [ops.convert(each, F64 if each.type.is_float else I64) for each in parts]
            return api.ScalarType(str(result.type))
        case View(element) if element == BF16:
            raise error(
                "NumPy has no bf16, so such an array cannot be returned", "store into an argument, or return f32"
            )
        case View(element):
            words += views.parts(result)
            return api.ArrayType(api.ScalarType(str(element)), None if result.true_shape else len(result.shape))
        case Tuple(items, named):
            return api.TupleType(tuple([give(frame, item, words) for item in items]), _class(named))
        case List():
            return _give_list(frame, result, words)
        case Variant():
            return _give_variant(frame, result, words)
        case Text() | Nothing():
            return api.ConstantType(constant(result))
        case Broken():
            raise Reported
    raise error(f"a kernel cannot return {result.describe()}", "return numbers and arrays, or tuples and lists of them")


def _give_list(frame: Frame, items: List, words: list[Value]) -> api.ListType:
    words.append(length := lists.length(frame, items))
    if not items.type.root.item:  # Nothing is ever put into it.
        return api.ListType(api.ConstantType(None))
    index, values = Temp(I64, "index", LENGTH_BOUNDS), list[Value]()
    with frame.unit.collect() as body:
        item = give(frame, lists.read(frame, items, index), values)
    for value in values:
        words.append(column := Temp(POINTER, "column"))
        holds_pointers = value.type == POINTER
        frame.emit(s.Allocate(column, ops.mul(length, 8), holds_pointers, holds_pointers=holds_pointers))
        place = Access(value.type, column, (length,), (ops.ONE,), (index,))
        body.append(s.Store(place.address(), value, site=frame.site))
    frame.emit(s.For(index, ops.ZERO, length, body, final=True))
    return api.ListType(item)


def _give_variant(frame: Frame, variant: Variant, words: list[Value]) -> api.UnionType:
    """A choice that is not taken has zeros for its values, so no code may run for it."""
    cases, choices, taken = variants.cases(variant), [], ops.ZERO
    for position, (test, _) in enumerate(cases):
        taken = ops.select(test, const(I64, position), taken)
    words.append(taken)
    for test, choice in cases:
        values: list[Value] = []
        with frame.unit.collect() as code:
            choices.append(give(frame, choice, values))
        if code:
            label = s.Label(tuple(Temp(each.type) for each in values))
            code.append(s.Jump(label, tuple(values), site=frame.site))
            skip = s.Jump(label, tuple(const(each.type, 0) for each in values), site=frame.site)
            frame.emit(s.Block(label, [s.If(test, code, [skip], site=frame.site)]))
            values = [*label.values]
        words += values
    return api.UnionType(tuple(choices))
