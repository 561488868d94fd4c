"""Pure values. They never fail and touch no memory, so they may be computed anywhere that their temps are in scope.

Equal values are one object, so `is` compares them and a dict keyed on them is common-subexpression elimination.

    op                                    operands                 detail
    const                                                          the number; every lane of a vector holds it
    temp                                                           a Temp; some statement defines it
    add sub mul div neg sqrt fma          numbers                  for floats, a FloatMode
    quot rem                              integers                 truncating; the division must be defined
    and or xor shl shr                    integers or bools        a shift past the width must go unselected
    min max abs copysign                  numbers                  float min and max propagate NaN
    floor ceil trunc roundeven            a float
    popcount clz ctz                      an integer
    lt le eq ne                           two of one type
    inside                                index, length            0 <= index < length
    select                                condition, yes, no
    convert bitcast                       one value                float to integer saturates, unless "in range"
    opaque                                see `ops.opaque`
    table                                                          a Table, whose address this is
    element                               see `memory.Access`      a Place
    offset                                pointer, count           the element type
    splat ramp numbers part join shuffle extract permute bits spread any native        see `vectors`
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakValueDictionary

from msimd_build.compiler.tree.types import Type

# None is IEEE 754 to the bit. "contract" may fuse multiply-adds. "fast" may also reassociate and approximate.
FloatMode = Literal["contract", "fast"] | None

# A value deeper than this is put behind a `Let`.
DEEPEST = 60


@dataclass(frozen=True, eq=False)
class Temp:
    name: str
    bounds: tuple[int, int] | None = None


class Value:
    __slots__ = ("__weakref__", "args", "depth", "detail", "op", "temps", "type")
    __match_args__ = ("op", "args")

    def __init__(self, op: str, type: Type, args: tuple["Value", ...], detail: Any) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.detail = detail
        self.depth: int = 1 + max([arg.depth for arg in args], default=0)
        self.temps: frozenset[Temp] = frozenset([detail] if op == "temp" else []).union(*[arg.temps for arg in args])

    def __repr__(self) -> str:
        if self.op == "const":
            return f"{self.type}({self.detail})"
        return f"%{self.detail.name}" if self.op == "temp" else f"{self.op}({', '.join(map(repr, self.args))})"

    @property
    def constant(self) -> Any:
        """The number, if this is one, else None."""
        return self.detail if self.op == "const" else None


_interned: WeakValueDictionary[tuple[object, ...], Value] = WeakValueDictionary()


def node(op: str, type: Type, args: tuple[Value, ...] = (), detail: Any = None) -> Value:
    """The one value with these parts, unsimplified."""
    # 0.0 == -0.0 and NaN != NaN, so a float is keyed on its spelling.
    key = (op, type, args, detail.hex() if isinstance(detail, float) else detail)
    value = _interned.get(key)
    if value is None:
        value = _interned[key] = Value(op, type, args, detail)
    return value


def temp(type: Type, name: str = "t", bounds: tuple[int, int] | None = None) -> Value:
    return Value("temp", type, (), Temp(name, bounds))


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
