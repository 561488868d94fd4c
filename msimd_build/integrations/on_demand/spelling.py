"""Writes Python's numbers, and the language's types, as source that a kernel module could hold."""

import math
import numbers
import typing
from types import ModuleType

from msimd_build import lang

LANGUAGE = "_msimd_lang"  # A spelling means by these names what `PRELUDE` makes them.
PRELUDE = f"import {lang.__name__} as {LANGUAGE}, typing as _msimd_typing"
LIBRARIES: tuple[ModuleType, ...] = (lang, math, typing)

_ARRAYS = {typing.get_origin(typing.get_args(getattr(lang, name))[0]): name for name in lang.__all__ if "Array" in name}


def spelling(value: object) -> str | None:
    """None if no kernel could use it."""
    if name := _name_in(lang, value):
        return f"{LANGUAGE}.{name}"
    if value is int or value is float or value is bool:
        return value.__name__
    if isinstance(value, tuple):
        return _filled("({})", value)
    if isinstance(value, numbers.Real):  # NumPy's scalars too
        kind = _name_in(lang, type(value))
        return f"{LANGUAGE}.{kind}({_number(value)})" if kind else _number(value)
    if isinstance(value, typing.TypeVar):
        return _filled(f"_msimd_typing.TypeVar({value.__name__!r}, {{}})", value.__constraints__)
    if typing.get_origin(value) is tuple:
        return _filled("tuple[{}]", typing.get_args(value))
    if array := array_parts(value):
        return (element := spelling(array[1])) and f"{LANGUAGE}.{array[0]}[{element}]"
    return None


def library_import(name: str, value: object) -> str | None:
    """The statement that makes `name` this library, or this member of one."""
    for library in LIBRARIES:
        if value is library:
            return f"import {library.__name__} as {name}"
        if callable(value) and (own := _name_in(library, value)):
            return f"from {library.__name__} import {own} as {name}"
    is_our_package = isinstance(value, ModuleType) and name == value.__name__ == lang.__name__.partition(".")[0]
    return f"import {lang.__name__}" if is_our_package else None


def array_parts(annotation: object) -> tuple[str, object] | None:
    """Of `Array2D[f32]`, the name Array2D and the type f32."""
    protocol = next(iter(typing.get_args(annotation)), None)
    name = _ARRAYS.get(typing.get_origin(protocol))
    return (name, typing.get_args(protocol)[0]) if name else None


def _name_in(library: ModuleType, value: object) -> str | None:
    return next((name for name, each in vars(library).items() if each is value and not name.startswith("_")), None)


def _filled(template: str, items: tuple[object, ...]) -> str | None:
    spelt = list(map(spelling, items))
    return None if None in spelt else template.format("".join(f"{item}, " for item in spelt))


def _number(value: numbers.Real) -> str:
    if isinstance(value, numbers.Integral):
        return repr(value) if isinstance(value, bool) else hex(int(value))
    return "(1e999 - 1e999)" if math.isnan(value) else repr(float(value)).replace("inf", "1e999")
