"""Pure values. They never fail and touch no memory, so they may be computed anywhere that their temps are in scope.

Equal values are one object, so `is` compares them and a dict keyed on them is common-subexpression elimination.
`operations` lists the ops.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from weakref import WeakValueDictionary

from msimd_build.compiler.ir import operations
from msimd_build.compiler.ir.details import Detail, Origin
from msimd_build.compiler.ir.types import Type

# A value deeper than this is put behind a `Let`, so that passes can recurse over values.
DEEPEST = 60

_NO_TEMPS: frozenset["Temp"] = frozenset()


class Value:
    __slots__ = ("__weakref__", "args", "constant", "depth", "detail", "op", "temps", "type")
    __match_args__ = ("op", "args")

    def __init__(self, op: str, type: Type, args: tuple["Value", ...] = (), detail: Detail = None) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.detail = detail
        self.constant: Any = detail if op == "const" else None  # a bool, an int or a float, as the type has it
        self.depth, self.temps = 1, _NO_TEMPS
        for arg in args:
            self.depth = max(self.depth, arg.depth + 1)
            if not arg.temps <= self.temps:
                self.temps = self.temps | arg.temps if self.temps else arg.temps

    def __repr__(self) -> str:
        return f"{self.type}({self.constant})" if self.op == "const" else f"{self.op}{self.args}"


class Temp(Value):
    """A value that one statement defines. An integer may be known to have `bounds`, and a pointer an `origin`."""

    __slots__ = ("bounds", "name", "origin")

    def __init__(
        self, type: Type, name: str = "t", bounds: tuple[int, int] | None = None, origin: Origin | None = None
    ) -> None:
        super().__init__("temp", type)
        self.name, self.bounds, self.origin = name, bounds, origin
        self.temps = frozenset([self])

    def __repr__(self) -> str:
        return f"%{self.name}"

    def another(self) -> "Temp":
        return Temp(self.type, self.name, self.bounds, self.origin)


_interned: WeakValueDictionary[tuple[object, ...], Value] = WeakValueDictionary()


def node(op: str, type: Type, args: tuple[Value, ...] = (), detail: Detail = None) -> Value:
    """The one value with these parts, unsimplified."""
    # 0.0 == -0.0 and NaN != NaN, so floats are keyed on their spelling.
    key = (op, type, args, repr(detail) if isinstance(detail, float | complex) or op == "numbers" else detail)
    value = _interned.get(key)
    if value is None:
        operations.check(op, type, [arg.type for arg in args], detail)
        value = _interned[key] = Value(op, type, args, detail)
    return value


def subvalues(roots: Iterable[Value], stop: Callable[[Value], bool] = lambda _: False) -> Iterator[Value]:
    """Each value under `roots` once, in a repeatable order, leaving out whatever is only under a `stop`."""
    seen: set[Value] = set()
    pending = list(roots)[::-1]
    while pending:
        value = pending.pop()
        if value not in seen and not stop(value):
            seen.add(value)
            yield value
            pending += value.args[::-1]


def temps_in(roots: Iterable[Value]) -> list[Temp]:
    """In a repeatable order."""
    return [value for value in subvalues(roots, lambda each: not each.temps) if isinstance(value, Temp)]
