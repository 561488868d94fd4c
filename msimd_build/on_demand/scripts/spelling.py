"""Writes Python's values as expressions that mean the same to the compiler."""

import builtins
import math
import sys
import typing
from types import BuiltinFunctionType, ModuleType, NoneType, UnionType

from msimd_build import lang
from msimd_build.project.snapshot import LIBRARIES, Import

LANGUAGE = LIBRARIES[lang.__name__]
_LARGEST_ARRAY = 100_000  # elements, which are compared at every call

_ARRAYS = {name: getattr(lang, name) for name in lang.__all__ if name.startswith("Array")}
_ARRAY_NAMES = {typing.get_origin(typing.get_args(alias)[0]): name for name, alias in _ARRAYS.items()}
_NUMPY_SCALARS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
_BINARY = "add sub mul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHER = "eq ne lt le gt ge neg pos abs invert bool int float index round floor ceil trunc getitem iter len contains"
_OPERATORS = [f"__{name}__" for name in (*_BINARY.split(), *(f"r{each}" for each in _BINARY.split()), *_OTHER.split())]
_MODULES = (*LIBRARIES, "cmath", "heapq", "numba", "numpy.linalg")  # that the compiler knows
_IS_HEAP_TYPE = 1 << 9


class Speller:
    def __init__(self) -> None:
        self._type_variables: list[typing.TypeVar] = []
        self.named_tuples: dict[tuple[str, ...], type] = {}  # the classes, by their names and then their fields'
        self.arrays: list[typing.Any] = []  # whose elements have been written out

    def spelling(self, value: object) -> str | None:
        """None if no kernel could use it."""
        if member := library_member(value):
            return f"{LIBRARIES[member[0]]}.{member[1]}" if member[0] in LIBRARIES else None
        if value is None or type(value) is str:
            return ascii(value)
        if isinstance(value, typing.TypeVar):
            return self._filled(f"_msimd_typing.TypeVar({self._name(value)!a}, {{}})", value.__constraints__)
        if _is_named_tuple(value):
            return self._named_tuple(value)
        if isinstance(value, tuple):
            maker = self._named_tuple(type(value)) if _is_named_tuple(type(value)) else ""
            items = self._filled("({})", value) if _has_operators_of(tuple, value) else None
            return None if items is None or maker is None else maker + items
        if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.dtype):
            return self.spelling(value.type) if value.isnative else None
        if numpy and type(value) is numpy.ndarray:
            return self._array(value)
        return self._generic(value) or _scalar(value)

    def _array(self, array: typing.Any) -> str | None:
        has_plain_shape = all(array.shape[:-1])  # Nested tuples cannot say how long rows are if there are none.
        if not (has_plain_shape and array.size <= _LARGEST_ARRAY and (dtype := self.spelling(array.dtype))):
            return None
        self.arrays.append(array)
        return f"_msimd_numpy.array({self.spelling(_nested(array.tolist()))}, {dtype})"

    def _generic(self, value: object) -> str | None:
        origin, arguments = typing.get_origin(value), typing.get_args(value)
        arguments = tuple(None if each is NoneType else each for each in arguments)
        if origin in (tuple, list):
            return self._filled(f"_msimd_builtins.{origin.__name__}[{{}}]", arguments)
        if origin is typing.Annotated:
            return self._filled("_msimd_typing.Annotated[{}]", arguments[:2]) or self.spelling(arguments[0])
        if origin is typing.Final:
            return self.spelling(arguments[0])
        if origin is typing.Literal:
            return self._filled("_msimd_typing.Literal[{}]", arguments)
        if origin in _ARRAY_NAMES:
            element = self.spelling(arguments[0])
            return element and f"{LANGUAGE}.{_ARRAY_NAMES[origin]}[{element}]"
        if origin in (typing.Union, UnionType):  # To Python, each array type is a union with Any.
            spelt = [self.spelling(each) for each in arguments if each is not typing.Any]
            return None if None in spelt else " | ".join(map(str, spelt))
        return None

    def _named_tuple(self, kind: typing.Any) -> str | None:
        self.named_tuples[kind.__name__, *kind._fields] = kind
        defaults = self._filled("({})", kind.__new__.__defaults__ or ())
        plain = defaults and f"_msimd_collections.namedtuple({kind.__name__!a}, {kind._fields!a}, defaults={defaults})"
        try:
            hints = typing.get_type_hints(kind, localns=_ARRAYS, include_extras=True)
        except (NameError, TypeError):  # They count only if a kernel takes one, and then the compiler will say.
            return plain
        types = self._filled("_msimd_builtins.tuple[{}]", tuple(hints.values())) if hints else None
        return f"_msimd_typing.Annotated[{plain}, {types}]" if plain and types else plain

    def _name(self, variable: typing.TypeVar) -> str:
        """The compiler tells type variables apart by their names."""
        if variable not in self._type_variables:
            self._type_variables.append(variable)
        earlier = self._type_variables[: self._type_variables.index(variable)]
        return variable.__name__ + "_" * sum(each.__name__ == variable.__name__ for each in earlier)

    def _filled(self, template: str, items: tuple[object, ...]) -> str | None:
        spelt = [self.spelling(item) for item in items]
        return None if None in spelt else template.format("".join(f"{item}, " for item in spelt))


def _is_named_tuple(value: object) -> bool:
    """Whether it is such a class itself. One that derives from it may make or read its items in its own way."""
    return isinstance(value, type) and tuple in value.__bases__ and "_fields" in vars(value)


def as_import(value: object) -> Import | None:
    if isinstance(value, ModuleType):
        return Import(value.__name__) if value.__name__ in _MODULES and sys.modules[value.__name__] is value else None
    member = library_member(value)
    return member and Import(*member)


def library_member(value: object) -> tuple[str, str] | None:
    """The module and name of a builtin, or of a member of another library that the compiler knows.

    The value itself is asked, and not the module, in which something else may have been put under that name.
    """
    if isinstance(value, BuiltinFunctionType) and (value.__self__ is builtins or value.__self__ is math):
        return value.__module__, value.__name__
    if isinstance(value, type) and value.__module__ == "builtins" and not value.__flags__ & _IS_HEAP_TYPE:
        return "builtins", value.__name__
    if callable(value) and str(getattr(value, "__module__", "")).startswith(f"{lang.__name__}."):
        name = getattr(value, "__name__", "")
        return (lang.__name__, name) if name in lang.__all__ else None
    for library in ("numpy", "numpy.linalg", "cmath", "heapq", "numba") if callable(value) else ():
        name = getattr(value, "__name__", None) or getattr(value, "name", None)
        if isinstance(name, str) and getattr(sys.modules.get(library), "__dict__", {}).get(name) is value:
            return library, name
    return next(((lang.__name__, name) for name, alias in _ARRAYS.items() if alias is value), None)


def _nested(items: object) -> object:
    return tuple(map(_nested, items)) if isinstance(items, list) else items


def _scalar(value: object) -> str | None:
    kind = type(value)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        if kind is numpy.bool_:
            return repr(bool(value))
        dtype = value.dtype
        is_ours = kind is dtype.type and dtype.str[1:] in _NUMPY_SCALARS
        return f"{LANGUAGE}.{dtype.kind}{8 * dtype.itemsize}({_literal(value.item())})" if is_ours else None
    if type(value) is complex:
        return _literal(value)
    if not isinstance(value, int | float):
        return None
    if kind in (bool, int, float):
        return _literal(value)
    if member := library_member(kind):
        return f"{LANGUAGE}.{member[1]}({_literal(value)})"
    # NumPy takes any other subclass, such as an IntEnum, for a 64-bit number and not for a literal.
    base, name = (int, "i64") if isinstance(value, int) else (float, "f64")
    fits = base is float or -(2**63) <= value < 2**63
    return f"{LANGUAGE}.{name}({_literal(value)})" if fits and _has_operators_of(base, value) else None


def _has_operators_of(base: type, value: object) -> bool:
    """False for a subclass with rules of its own, as IntFlag has for `~`."""
    owners = (next((each for each in type(value).__mro__ if name in vars(each)), base) for name in _OPERATORS)
    return all(owner in base.__mro__ for owner in owners)


def _literal(number: complex) -> str:
    if not isinstance(number, int | float):
        return f"_msimd_builtins.complex({_literal(number.real)}, {_literal(number.imag)})"
    if isinstance(number, int):
        return repr(number) if isinstance(number, bool) else hex(number)  # `repr` refuses a very long one.
    if math.isfinite(number):
        return repr(float(number))
    return f"{'-' if math.copysign(1, number) < 0 else ''}_msimd_math.{'nan' if math.isnan(number) else 'inf'}"
