"""What a rewritten function calls. Each call of it has an `Operations` of its own, for its arguments' types."""

import functools
import math
import operator
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from msimd_build.lang._scalars import ScalarType
from msimd_build.on_demand.interpreter import groups, numbers
from msimd_build.on_demand.interpreter.inference import Held, Span, Typing, Typings
from msimd_build.on_demand.interpreter.numbers import computed, converted, fitted, key_of


class Place(NamedTuple):
    """Of an expression."""

    span: Span
    is_repeated: bool  # It is compiled more than once, as in a loop over a tuple, so it may have several types at once.
    text: str = ""  # of the array that it indexes
    literals: tuple[bool, ...] = ()  # which of its indices may be negative


class Functions(Protocol):
    def __call__(self, function: object, wraps_around: bool) -> Callable[..., Any] | None:
        """The rewritten form of one of the author's."""


class _Keys:
    def __getitem__(self, key: object) -> object:
        return key


class Context:
    """All that is the same for every call of a rewritten function."""

    def __init__(self, typings: Typings, functions: Functions, wraps_around: bool, width: int | None) -> None:
        self.typings, self.functions, self.wraps_around, self.width = typings, functions, wraps_around, width
        self.places: list[Place] = []

    def enter(self, *arguments: object) -> "Operations":
        keys, known = tuple(map(key_of, arguments)), self.typings.by_parameters

        def likeness(other: Any) -> int:
            return sum(2 * (a == b) + (str(a)[:3] == str(b)[:3]) for a, b in zip(keys, other, strict=False))

        typing = known.get(keys) or (known[max(known, key=likeness)] if known else Typing())
        return Operations(self, typing)


class Operations:
    key = _Keys()  # A slice can be written only in a subscript.

    def __init__(self, context: Context, typing: Typing) -> None:
        self._context, self._typing = context, typing

    def parameter(self, position: int, value: Any) -> Any:
        return fitted(value, next(iter(self._typing.parameters[position:]), None))

    def value(self, place: int, value: Any) -> Any:
        return fitted(value, self._held(place, key_of(value)))

    def unary(self, place: int, name: str, operand: Any) -> Any:
        held = self._held(place, key_of(operand))
        return computed(getattr(operator, name), held, operand)

    def binary(self, place: int, name: str, left: Any, right: Any) -> Any:
        held = self._held(place, (key_of(left), key_of(right)))
        if name == "matmul":
            return fitted(left @ right, held)
        return computed(getattr(operator, name), held, left, right)

    def updated(self, name: str, left: Any, right: Any) -> Any:
        """The result of `left op= right`, before it is converted to the target's type."""
        if isinstance(left, np.ndarray):
            is_number = not isinstance(right, np.ndarray | tuple | list) and left.dtype.kind in "iu"
            left[...] = converted(
                getattr(operator, name)(left, converted(right, left.dtype) if is_number else right), left.dtype
            )
            return left
        if isinstance(left, list | tuple) or isinstance(right, np.ndarray):
            return getattr(operator, f"i{name.rstrip('_')}")(left, right)
        return computed(getattr(operator, name), _wide_enough(name, left, right), left, right)

    def load(self, place: int, base: Any, key: Any) -> Any:
        base = np.array(base) if isinstance(base, tuple) and isinstance(key, tuple) else base
        return self.value(place, base[self._checked(place, base, key)])

    def item(self, place: int, base: Any) -> "_Item":
        return _Item(base, functools.partial(self._checked, place, base), self)

    def callee(self, place: int, function: Any) -> Callable[..., Any]:
        """The call itself is left to the author's frame, where `breakpoint()` should stop."""
        own = self._context.functions(function, self._context.wraps_around)
        return own or _in_a_kernel(function, self._held(place, None), self._context.width)

    def side_by_side(self, item: Callable[[int], groups.Item], indices: range, is_group: bool) -> None:
        groups.run(item, indices, self._context.width, is_group)

    def _held(self, place: int, key: object) -> Held | None:
        span, is_repeated, *_ = self._context.places[place]
        typing = self._typing if span in self._typing.expressions else self._context.typings.merged
        return (is_repeated and typing.expressions.get(span, {}).get(key)) or typing.last(span)

    def _checked(self, place: int, base: Any, key: Any) -> Any:
        if not isinstance(base, np.ndarray):
            return key
        keys = [numbers.as_int(a) if isinstance(a, float) else a for a in (key if isinstance(key, tuple) else (key,))]
        span, _, text, literals = self._context.places[place]
        for index, is_literal in zip(keys, (*literals, *[False] * len(keys)), strict=False):
            if isinstance(index, int | np.integer) and index < 0 and not (is_literal or self._context.wraps_around):
                raise IndexError(
                    f"index {index} is out of range for '{text}' at line {span[0]}; "
                    "to count from the end, use @kernel(wraparound=True)"
                )
        return tuple(keys)


class _Item:
    """Stands for an array or a list as the target of an assignment."""

    def __init__(self, base: Any, checked: Callable[[Any], Any], operations: Operations) -> None:
        self._base, self._checked, self._operations = base, checked, operations

    def __setitem__(self, key: Any, value: Any) -> None:
        is_array = isinstance(self._base, np.ndarray | np.flatiter)
        dtype = getattr(self._base, "base", None) if isinstance(self._base, np.flatiter) else self._base
        self._base[self._checked(key)] = converted(value, dtype.dtype) if is_array else value  # type: ignore[union-attr]

    def updater(self, name: str, key: Any) -> Callable[[Any], None]:
        """The element is read before the other operand is computed."""
        old = self._base[self._checked(key)]
        return lambda value: self.__setitem__(key, self._operations.updated(name, old, value))


def _wide_enough(name: str, left: Any, right: Any) -> Held:
    """The language's type for an operation that is not an expression, and so has none from the frontend."""
    common = np.result_type(*(0 if type(each) is int else each for each in (left, right)))
    if common.kind in "fc" and not (isinstance(left, int | np.integer) and isinstance(right, int | np.integer)):
        return Held(numbers.name_of(common))
    if name == "truediv":
        return Held("f64")
    types = {type(left), type(right)}
    if np.uint64 in types:
        return Held("u64")
    is_modular = np.uint32 in types and types <= {np.uint8, np.uint16, np.uint32, int} and name != "rshift"
    if (is_modular and all(0 <= each < 2**32 for each in (left, right))) or (
        name == "lshift" and type(left) is np.int32
    ):
        return Held(numbers.name_of(np.result_type(left) if name == "lshift" else np.dtype(np.uint32)))
    return Held("bool" if common.kind == "b" and name in ("and_", "or_", "xor") else "i64")


def _in_a_kernel(function: Any, held: Held | None, width: int | None) -> Callable[..., Any]:
    """What a function of Python's or NumPy's means there."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if isinstance(function, np.dtype | ScalarType) or (isinstance(function, type) and issubclass(function, np.number)):
        return lambda value=0: converted(value, np.dtype(function))
    if owner is math or function is round:
        return functools.partial(numbers.maths, function)
    if function is breakpoint or name == "set_trace":
        return _debugger(function)
    if function is int:
        return numbers.as_int
    if function is abs:
        return lambda value: abs(int(value) if isinstance(value, np.integer) else value)
    if function is pow:
        return functools.partial(computed, operator.pow, held)
    if function is divmod:
        part = held.items[0] if held and held.items else None
        return lambda a, b: (computed(operator.floordiv, part, a, b), computed(operator.mod, part, a, b))
    if function is sum:
        return lambda items, start=0: functools.reduce(functools.partial(computed, operator.add, held), items, start)
    if isinstance(owner, np.ndarray) and name in ("astype", "fill"):
        if name == "fill":
            return lambda value: owner.fill(converted(value, owner.dtype))
        return lambda dtype, copy=True: np.array(converted(owner, np.dtype(dtype)), copy=copy or None)
    if name in ("sort", "argsort") and not isinstance(owner, list):
        return lambda *arguments, **options: function(*arguments, **(options | {"kind": "stable"}))
    return groups.outside_the_loop(function, width) or function


def _debugger(function: Callable[..., Any]) -> Callable[..., Any]:
    """Plain pdb is told to step over our code. Any other debugger is left as it is."""
    import pdb

    is_default = sys.breakpointhook is sys.__breakpointhook__ and not os.environ.get("PYTHONBREAKPOINT")
    is_plain = pdb.set_trace.__module__ == "pdb" and (
        is_default if function is breakpoint else function is pdb.set_trace
    )
    return pdb.Pdb(skip=["msimd_build.*", "numpy.*"]).set_trace if is_plain else function
