"""Arrays and the addresses of their elements."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, NamedTuple

from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.types import POINTER, Type
from msimd_build.compiler.tree.values import Value, node

# No address space holds a longer array, and the bound lets range analysis rule out overflow.
LENGTH_BOUNDS = (0, 2**57)


@dataclass(eq=False)
class Origin:
    """Where an array's memory comes from. A variable that may hold several arrays is a merge of their origins."""

    name: str
    kind: Literal["argument", "table", "allocation", "merge"]
    sources: list["Origin"] = field(default_factory=list)
    partial: bool = False  # a merge that may hold a view of a source
    displaced: bool = False  # and that view may be other than `a[:n]`
    outlives_iteration: bool = False  # an allocation that a later iteration of some loop may still use
    is_returned: bool = False
    twins: list["Origin"] = field(default_factory=list)  # of an output: the inputs that may be the very same view

    def lineage(self) -> list["Origin"]:
        found = [self]
        for origin in found:
            found += [source for source in dict.fromkeys(origin.sources) if source not in found]
        return found

    def roots(self) -> list["Origin"]:
        return [origin for origin in self.lineage() if origin.kind != "merge"]

    def may_overlap(self, other: "Origin") -> bool:
        if "merge" not in (self.kind, other.kind):
            return self is other
        return self is other or not set(self.roots()).isdisjoint(other.roots())


class Table(NamedTuple):
    element: Type
    items: tuple[Value, ...]


class Place(NamedTuple):
    origin: Origin
    element: Type


class Access(NamedTuple):
    """An element's address, axis by axis, so that analyses can reason about each index alone."""

    origin: Origin
    element: Type
    pointer: Value
    extents: tuple[Value, ...]
    strides: tuple[Value, ...]
    indices: tuple[Value, ...]

    @staticmethod
    def of(address: Value) -> "Access":
        pointer, *rest = address.args
        rank = len(rest) // 3
        extents, strides, indices = tuple(rest[:rank]), tuple(rest[rank:-rank]), tuple(rest[-rank:])
        return Access(address.detail.origin, address.detail.element, pointer, extents, strides, indices)

    def address(self) -> Value:
        args = (self.pointer, *self.extents, *self.strides, *self.indices)
        return node("element", POINTER, args, Place(self.origin, self.element))

    def position(self) -> Value:
        """How many elements past the pointer this one lies."""
        return reduce(ops.add, map(ops.mul, self.indices, self.strides))

    def flat(self) -> Value:
        return ops.offset(self.pointer, self.position(), self.element)
