"""Writes the .pyi of a compiled kernel module. It describes what callers pass, and imports nothing of ours."""

import ast
import textwrap
from collections.abc import Iterable, Sequence

from msimd_build.compiler.interface import (
    ArrayType,
    ConstantType,
    Kernel,
    ListType,
    ModuleInterface,
    Parameter,
    PythonType,
    ScalarType,
    TupleType,
    UnionType,
)
from msimd_build.glue.signature import parameter_list

# Every name is reached through a private alias, since a kernel may be called `bool` or `tuple`. Type checkers know
# typing_extensions without its being installed. To them a NumPy array is a Buffer only from Python 3.12.
_IMPORTS = """\
import builtins as _builtins
import typing as _typing

import typing_extensions as _typing_extensions
"""
_NUMPY_IMPORTS = """\
import numpy as _numpy
import numpy.typing as _numpy_typing
"""
_DEFINITIONS = """\
class _NumPyObject(_typing.Protocol):
    @_builtins.property
    def __array_interface__(self) -> _typing.Any: ...

class _Tensor(_typing.Protocol):
    def __dlpack__(self) -> _typing.Any: ...

_Array: _typing.TypeAlias = _typing_extensions.Buffer | _NumPyObject | _Tensor

__msimd_target__: _builtins.str
__msimd_targets__: _builtins.tuple[_builtins.str, ...]
"""
_THREAD_FUNCTIONS = """\
def __msimd_get_num_threads__() -> _builtins.int: ...
def __msimd_set_num_threads__(count: _builtins.int, /) -> None: ...
"""
_BY_KIND = {"bool": "bool", "i": "int", "u": "int", "f": "float", "bf": "float", "c": "complex"}
_NUMPY_KINDS = {"bool": "bool_", "i": "int", "u": "uint", "f": "float", "c": "complex"}
_ACCEPTED = {
    "bool": ["_builtins.bool", "_NumPyObject"],
    "int": ["_typing.SupportsIndex"],
    "float": ["_typing.SupportsFloat"],
    "complex": ["_typing.SupportsComplex", "_typing.SupportsFloat"],
}


def stub_source(interface: ModuleInterface) -> str:
    functions = [_function(kernel) for kernel in interface.kernels]
    sections = [
        _docstring(interface.doc),
        _IMPORTS + (_NUMPY_IMPORTS if interface.needs_numpy else ""),
        _DEFINITIONS,
        _THREAD_FUNCTIONS if interface.uses_threads else "",
        "" if interface.exported is None else f"__all__ = {list(interface.exported)!r}\n",
        "".join(f"{name}: _builtins.{type(value).__name__}\n" for name, value in interface.constants),
        *functions,
    ]
    return "\n".join(filter(None, sections))


def _docstring(text: str | None) -> str:
    return ast.unparse(ast.Module([ast.Expr(ast.Constant(text))], [])) + "\n" if text else ""


def _function(kernel: Kernel) -> str:
    if kernel.ufunc:
        return f"{kernel.name}: _numpy.ufunc\n{_docstring(kernel.doc)}"
    alternatives = zip(*(specialisation.parameters for specialisation in kernel.specialisations), strict=True)
    spellings = [
        f"{parameter.name}: {_accepted(types, kernel.casts)}{_default(parameter, types)}"
        for parameter, types in zip(kernel.parameters, alternatives, strict=True)
    ]
    result = _returned([specialisation.result for specialisation in kernel.specialisations])
    body = "\n" + textwrap.indent(_docstring(kernel.doc), "    ") if kernel.doc else " ...\n"
    return f"def {kernel.name}({parameter_list(kernel, spellings)}) -> {result}:{body}"


def _accepted(types: Iterable[PythonType], casts: bool) -> str:
    found: list[str] = []
    for type_ in types:
        match type_:
            case ScalarType():
                found += _ACCEPTED[_BY_KIND[_kind(type_)]]
            case ArrayType():
                found += ["_Array", *["_typing.Sequence[_typing.Any]"] * casts]
            case TupleType(items):
                found.append(_tuple([_accepted([item], casts) for item in items]))
            case ListType():
                found.append("_builtins.list[_typing.Any]")  # A list's type must match exactly.
            case ConstantType():
                found.append(_constant(type_))
    return " | ".join(dict.fromkeys(found))


def _default(parameter: Parameter, types: Sequence[PythonType]) -> str:
    if not parameter.has_default:
        return ""
    if parameter.default_array:
        return " = ..."
    if set(types) == {ScalarType("bool")}:
        return f" = {bool(parameter.default)}"
    is_simple = not isinstance(parameter.default, tuple | complex) and repr(parameter.default) not in (
        "inf",
        "-inf",
        "nan",
    )
    return f" = {parameter.default!r}" if is_simple else " = ..."


def _returned(types: Sequence[PythonType]) -> str:
    """What is the same for all of a kernel's copies, and `Any` for the rest."""
    first = types[0]
    if isinstance(first, UnionType) and len(set(types)) == 1:
        return " | ".join(dict.fromkeys(_returned([each]) for each in first.items))
    tuples = [each.items for each in types if isinstance(each, TupleType) and not each.named]
    lists = [each.item for each in types if isinstance(each, ListType)]
    elements = [each.element for each in types if isinstance(each, ArrayType)]
    scalars = [_BY_KIND[_kind(each)] for each in types if isinstance(each, ScalarType)]
    if len(tuples) == len(types) and len(set(map(len, tuples))) == 1:
        return _tuple([_returned(column) for column in zip(*tuples, strict=True)])
    if len(lists) == len(types):
        return f"_builtins.list[{_returned(lists)}]"
    if len(elements) == len(types):
        return f"_numpy_typing.NDArray[{_numpy_type(elements[0]) if len(set(elements)) == 1 else '_typing.Any'}]"
    if len(scalars) == len(types) and len(set(scalars)) == 1:
        return f"_builtins.{scalars[0]}"
    return _constant(first) if isinstance(first, ConstantType) and len(set(types)) == 1 else "_typing.Any"


def _tuple(items: Sequence[str]) -> str:
    return f"_builtins.tuple[{', '.join(items) or '()'}]"


def _constant(type_: ConstantType) -> str:
    return "None" if type_.value is None else f"_typing.Literal[{type_.value!r}]"


def _kind(type_: ScalarType) -> str:
    return type_.name.rstrip("0123456789")


def _numpy_type(type_: ScalarType) -> str:
    return f"_numpy.{_NUMPY_KINDS[_kind(type_)]}{type_.name.removeprefix(_kind(type_))}"
