"""Conversions and arithmetic in a given type. A weak number is one of Python's, and any other is one of NumPy's."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from msimd_build import lang
from msimd_build.lang._scalars import to_integer
from msimd_build.on_demand.interpreter.inference import Held


class _Rounded(int):
    """A cast saturates it, as it would the float that it came from."""


_NUMBERS: Any = (int, float, complex, np.number, np.bool_)
_PYTHONS = {bool: "bool", int: "i64", _Rounded: "i64", float: "f64", complex: "c128"}
_NUMPYS_MATHS = {"asin": "arcsin", "acos": "arccos", "acosh": "arccosh", "atanh": "arctanh", "pow": "power"}


@functools.cache
def dtype_of(name: str) -> np.dtype[Any]:
    return np.dtype(bool if name == "bool" else getattr(lang, name))


@functools.cache
def name_of(dtype: np.dtype[Any]) -> str:
    return "bool" if dtype.kind == "b" else "bf16" if dtype.name == "bfloat16" else f"{dtype.kind}{8 * dtype.itemsize}"


def key_of(value: Any) -> object:
    """As `Held.key`."""
    if type(value) in _PYTHONS:
        return _PYTHONS[type(value)], 0, True
    if isinstance(value, np.ndarray | np.generic):
        return name_of(value.dtype), value.ndim, False
    return isinstance(value, tuple) or ("", 0, False)


def converted(value: Any, dtype: np.dtype[Any]) -> Any:
    """An integer wraps, and a float saturates."""
    if isinstance(value, np.ndarray | tuple | list):
        array = np.asarray(value)
        if dtype.kind in "iu" and array.dtype.kind in "fO":
            return np.array([converted(each, dtype) for each in array.flat], dtype).reshape(array.shape)
        return array.astype(dtype, copy=False)
    if dtype.kind in "iu":
        value = float(value) if isinstance(value, _Rounded) else value
        value = to_integer(int(value) if isinstance(value, np.bool_) else value, 8 * dtype.itemsize, dtype.kind == "i")
    return dtype.type(value)


def fitted(value: Any, held: Held | None) -> Any:
    if held is None or held.is_literal:
        return value
    if held.items is not None and isinstance(value, tuple) and len(value) == len(held.items):
        items = list(map(fitted, value, held.items))
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if held.rank and isinstance(value, np.ndarray | tuple | list):
        return converted(value, dtype_of(held.name))
    if not held.name or not isinstance(value, _NUMBERS):
        return value
    if held.is_rounded:
        return _Rounded(value) if abs(value) < 2**63 else float(value)
    number = converted(value, dtype_of(held.name))
    return number.item() if held.is_weak and held.name in _PYTHONS.values() else number


def computed(operation: Callable[..., Any], held: Held | None, *operands: Any) -> Any:
    """`held` is the result's type."""
    if held is None or not held.name or held.is_literal:
        return operation(*operands)
    dtype = dtype_of(held.name)
    if held.rank:
        return fitted(operation(*(a if isinstance(a, np.ndarray) else converted(a, dtype) for a in operands)), held)
    if held.is_rounded and not all(map(math.isfinite, operands)):
        return float(operation(*map(np.float64, operands)))
    if dtype.kind not in "iu":
        return fitted(operation(*map(dtype.type, operands)), held)
    exact = [to_integer(a, 64, True) if isinstance(a, float | np.floating) else int(a) for a in operands]
    return fitted(_exactly(operation, 8 * dtype.itemsize, *exact), held)


def _exactly(operation: Callable[..., int], bits: int, *operands: int) -> int:
    if operation in (operator.lshift, operator.rshift) and not 0 <= operands[1] < bits:
        return -(operation is operator.rshift and operands[0] < 0)
    if operation is operator.pow:
        if operands[1] < 0:
            raise ValueError("an integer cannot be raised to a negative power")
        return pow(operands[0], operands[1], 1 << bits)
    return operation(*operands)


def maths(function: Callable[..., Any], *arguments: Any) -> Any:
    """Where Python's `math` would raise, a kernel gets NaN or an infinity."""
    name = function.__name__
    if name == "round" and isinstance(arguments[0], float | np.floating) and arguments[1:] not in ((), (None,)):
        scaled = np.round(np.float64(arguments[0]), arguments[1])  # A kernel scales and rounds, as NumPy does.
        return float(scaled if np.isfinite(scaled) else arguments[0])
    try:
        return function(*(each.item() if isinstance(each, np.generic) else each for each in arguments))
    except (ValueError, OverflowError) as problem:
        if name in ("floor", "ceil", "trunc", "round"):
            return float(arguments[0])
        if name == "log" and len(arguments) == 2:
            return np.log(np.float64(arguments[0])) / np.log(np.float64(arguments[1]))
        if twin := getattr(np, _NUMPYS_MATHS.get(name, name), None):
            return twin(*(float(each) if name != "ldexp" else each for each in arguments))
        is_pole = isinstance(problem, OverflowError) or name == "lgamma" or arguments[0] == 0
        return math.copysign(math.inf, 1 if name == "lgamma" else arguments[0]) if is_pole else math.nan


def as_int(value: Any = 0) -> int:
    if isinstance(value, float | np.floating):
        return to_integer(value, 64, True)
    if int(value) >= 2**63 and isinstance(value, np.uint64):
        raise OverflowError(f"{value} does not fit in an int")
    return int(value)
