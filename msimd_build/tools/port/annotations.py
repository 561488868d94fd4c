"""Spells a set of signatures as one kernel's annotations. Types that vary together share a type variable.

A spelling is a template, in which `{name}` stands for a name that the module must import or define.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msimd_build.tools.port.recording import Type
from msimd_build.tools.port.signatures import Signature

Column = dict[int, Type]  # what one parameter, or a part of one, is in each signature

_ARRAYS = {1: "Array", 2: "Array2D", 3: "Array3D", 4: "Array4D"}
# NumPy and safe casting take the first type that fits.
_ORDER = ("bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64", "c64", "c128")


class Annotations(NamedTuple):
    parameters: tuple[str, ...]
    result: str | None
    variables: tuple[tuple[str, ...], ...]  # the choices of `{0}`, `{1}` and so on
    copies: int
    signatures: tuple[Signature, ...]


class Inexpressible(Exception):
    def __init__(self, type: Type, position: int = 0) -> None:
        self.type, self.position = type, position


def described(type: Type) -> str:
    match type.kind:
        case "array":
            return f"an array with {type.rank} axes"
        case "tuple":
            return f"a {type.name.partition(':')[2]}, which this module does not name"
        case "text":
            return "a string"
    return "a function" if type.name == "function" else f"Numba's {type.name or type.kind}"


def annotate(
    signatures: Sequence[Signature],
    results: Sequence[Type | None],
    texts: Mapping[int, Sequence[str]],
    name_of_class: Callable[[str], str | None],
    *,
    keeps_order: bool,
    is_ufunc: bool,
) -> Annotations:
    """`results` has one for each signature, and `texts` the strings that each parameter may be."""
    is_narrow = any(_has_narrow_floats(type) for each in signatures for type in each)
    speller = _Speller(name_of_class, keeps_order, {} if is_ufunc else _python_numbers(is_narrow))
    columns = [dict(enumerate(types)) for types in zip(*signatures, strict=True)]
    spelt = {}
    # A parameter that is sometimes None can share a variable with one that is always there, but cannot start it.
    for position, column in sorted(enumerate(columns), key=lambda each: len(_forms(each[1]))):
        try:
            speller.texts = texts.get(position, ())
            spelt[position] = speller.spell(column, is_repeated=columns.count(column) > 1)
        except Inexpressible as problem:
            raise Inexpressible(problem.type, position) from None
    variables, copies = tuple(speller.choices), speller.copies * math.prod(map(len, speller.choices))
    speller.texts, before = (), (len(variables), speller.copies)
    try:
        result = speller.spell({index: each for index, each in enumerate(results) if each}) if any(results) else None
    except Inexpressible:
        result = None
    is_settled = before == (len(speller.choices), speller.copies)
    parameters = tuple(spelt[each] for each in sorted(spelt))
    return Annotations(parameters, result if is_settled else None, variables, copies, tuple(signatures))


class _Speller:
    def __init__(self, name_of_class: Callable[[str], str | None], keeps_order: bool, plain: Mapping[str, str]) -> None:
        self._name_of_class, self._keeps_order, self._plain = name_of_class, keeps_order, plain
        self._columns: list[Mapping[int, str]] = []
        self.choices: list[tuple[str, ...]] = []
        self.copies = 1  # for the unions and the strings
        self.texts: Sequence[str] = ()

    def spell(self, column: Column, is_repeated: bool = False) -> str:
        forms = _forms(column)
        if is_repeated and len(forms) > 1 and all(each.kind in ("scalar", "array") for each in column.values()):
            return self._variable({index: self._form({index: type}) for index, type in column.items()})
        if len(forms) == 1:
            return self._form(column)
        self.copies *= len(forms)
        return " | ".join(sorted(map(self._form, forms), key="None".__eq__))

    def _form(self, column: Column) -> str:
        first = next(iter(column.values()))
        match first.kind:
            case "none":
                return "None"
            case "text" if self.texts:
                self.copies *= len(self.texts)
                quoted = (repr(each).replace("{", "{{").replace("}", "}}") for each in self.texts)
                return f"{{Literal}}[{', '.join(_in_double_quotes(each) for each in quoted)}]"
            case "scalar" if len(set(column.values())) == 1 and first.name in self._plain:
                return self._plain[first.name]
            case "scalar":
                return self._element(column)
            case "array" if first.rank in _ARRAYS:
                return f"{{{_ARRAYS[first.rank]}}}[{self._element(column)}]"
            case "tuple" if first.name and (name := self._name_of_class(first.name)):
                return (
                    f"{{Annotated}}[{name}, {self._form({at: each._replace(name='') for at, each in column.items()})}]"
                )
            case "tuple" | "list" if not first.name:
                parts = ({index: type.items[at] for index, type in column.items()} for at in range(len(first.items)))
                return f"{first.kind}[{', '.join(map(self.spell, parts)) or '()'}]"
        raise Inexpressible(first)

    def _element(self, column: Column) -> str:
        names = {index: "bool" if type.name == "bool" else f"{{{type.name}}}" for index, type in column.items()}
        return self._variable(names) if len(set(names.values())) > 1 else next(iter(names.values()))

    def _variable(self, column: Mapping[int, str]) -> str:
        for number, known in enumerate(self._columns):
            if column.items() <= known.items():
                return f"{{{number}}}"
        choices = list(dict.fromkeys(column.values()))
        self._columns.append(column)
        self.choices.append(tuple(choices if self._keeps_order else sorted(choices, key=_rank)))
        return f"{{{len(self.choices) - 1}}}"


def _forms(column: Column) -> list[Column]:
    """Parts in which only the types of numbers differ."""
    forms: dict[object, Column] = defaultdict(dict)
    for index, type in column.items():
        forms[type.kind, type.rank, len(type.items), type.kind == "tuple" and type.name][index] = type
    return list(forms.values())


def _python_numbers(is_narrow: bool) -> dict[str, str]:
    """Numba takes a Python float for an `f64`, which a `float` is not when it meets an `f32`."""
    return {"i64": "int"} if is_narrow else {"i64": "int", "f64": "float"}


def _has_narrow_floats(type: Type) -> bool:
    return type.name in ("f32", "c64") or any(map(_has_narrow_floats, type.items))


def _rank(choice: str) -> int:
    return next((index for index, name in enumerate(_ORDER) if f"{{{name}}}" in choice or choice == name), len(_ORDER))


def _in_double_quotes(literal: str) -> str:
    return literal if '"' in literal else f'"{literal[1:-1]}"'
