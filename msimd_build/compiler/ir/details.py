"""What a value may hold besides its operands."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from msimd_build.compiler.ir.types import Type

# None is IEEE 754 to the bit. "contract" may fuse multiply-adds. "fast" may also reassociate and approximate.
FloatMode = Literal["contract", "fast"] | None


@dataclass(frozen=True, eq=False)
class Origin:
    """The memory that a pointer points into. A variable that may hold several arrays is a merge of their origins.

    Of a private array, each lane has its own. All the lanes use the same index, which makes one vector.
    """

    name: str
    kind: Literal["argument", "table", "allocation", "private", "merge"]
    sources: tuple["Origin", ...] = ()  # of a merge; none is a merge itself
    twins: tuple["Origin", ...] = ()  # of an output: the inputs that may be the very same view

    @property
    def roots(self) -> tuple["Origin", ...]:
        return self.sources if self.kind == "merge" else (self,)

    def may_overlap(self, other: "Origin") -> bool:
        return self is other or any(root in other.roots for root in self.roots)


@dataclass(frozen=True, eq=False)
class Table:
    """A constant array."""

    origin: Origin
    element: Type
    items: tuple[float, ...]


class LibraryFunction(NamedTuple):
    """A function of `stdlib`."""

    name: str
    is_fast: bool = False

    def __str__(self) -> str:
        return self.name + "_fast" * self.is_fast


Detail = complex | str | Type | Table | LibraryFunction | tuple[float, ...] | None
