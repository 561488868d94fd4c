"""Writes the .pyi of a compiled kernel module. It describes what callers pass, and imports nothing of ours."""

import ast
import math
import textwrap
from collections.abc import Sequence

from msimd_build.compiler.interface import ArrayType, Kernel, ModuleInterface, Number, ScalarType, ValueType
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

_Array: _typing.TypeAlias = _typing_extensions.Buffer | _NumPyObject

__msimd_target__: _builtins.str
__msimd_targets__: _builtins.tuple[_builtins.str, ...]
"""
_PYTHON_TYPES = {"b": "_builtins.bool", "i": "_builtins.int", "u": "_builtins.int", "f": "_builtins.float"}
_NUMPY_KINDS = {"i": "int", "u": "uint", "f": "float"}


def stub_source(interface: ModuleInterface) -> str:
    functions = [_function(kernel) for kernel in interface.kernels]
    sections = [
        _docstring(interface.doc),
        _IMPORTS + (_NUMPY_IMPORTS if interface.returns_arrays else ""),
        _DEFINITIONS,
        "" if interface.exported is None else f"__all__ = {list(interface.exported)!r}\n",
        "".join(f"{name}: _builtins.{type(value).__name__}\n" for name, value in interface.constants),
        *functions,
    ]
    return "\n".join(filter(None, sections))


def _docstring(text: str | None) -> str:
    return ast.unparse(ast.Module([ast.Expr(ast.Constant(text))], [])) + "\n" if text else ""


def _function(kernel: Kernel) -> str:
    alternatives = zip(*(specialisation.parameters for specialisation in kernel.specialisations), strict=True)
    spellings = [
        f"{parameter.name}: {_accepted(types)}{_default(parameter.default, types)}"
        for parameter, types in zip(kernel.parameters, alternatives, strict=True)
    ]
    result = ", ".join(map(_returned, _results(kernel)))
    if isinstance(kernel.specialisations[0].result, tuple):
        result = f"_builtins.tuple[{result or '()'}]"
    body = "\n" + textwrap.indent(_docstring(kernel.doc), "    ") if kernel.doc else " ...\n"
    return f"def {kernel.name}({parameter_list(kernel, spellings)}) -> {result or 'None'}:{body}"


def _results(kernel: Kernel) -> list[tuple[ValueType, ...]]:
    """For each value that a kernel returns, its type in each specialisation."""
    return list(zip(*(specialisation.results for specialisation in kernel.specialisations), strict=True))


def _accepted(types: Sequence[ValueType]) -> str:
    kinds = {type_.name[0] for type_ in types if isinstance(type_, ScalarType)}
    if not kinds:
        return "_Array"
    if kinds == {"b"}:
        return "_builtins.bool | _NumPyObject"
    return "_typing.SupportsFloat" if "f" in kinds else "_typing.SupportsIndex"


def _default(value: Number | None, types: Sequence[ValueType]) -> str:
    if value is None:
        return ""
    if set(types) == {ScalarType("bool")}:
        return f" = {bool(value)}"
    return " = ..." if isinstance(value, float) and not math.isfinite(value) else f" = {value!r}"


def _returned(types: Sequence[ValueType]) -> str:
    scalars = {_PYTHON_TYPES[type_.name[0]] for type_ in types if isinstance(type_, ScalarType)}
    if scalars:
        return scalars.pop() if len(scalars) == 1 else "_typing.Any"
    elements = {_numpy_type(type_.element.name) for type_ in types if isinstance(type_, ArrayType)}
    return f"_numpy_typing.NDArray[{elements.pop() if len(elements) == 1 else '_typing.Any'}]"


def _numpy_type(name: str) -> str:
    return "_numpy.bool_" if name == "bool" else f"_numpy.{_NUMPY_KINDS[name[0]]}{name[1:]}"
