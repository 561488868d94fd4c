"""Arrays and the addresses of their elements."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.details import Origin, Table
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import F64, I64, POINTER, U8, Type
from msimd_build.compiler.ir.values import Temp, Value, node

# No address space holds a longer array, and the bound lets range analysis rule out overflow.
LENGTH_BOUNDS = (0, 2**57)

_NOWHERE = Origin("nothing", "merge")


def stored_type(type: Type) -> Type:
    """A bool takes a byte in memory."""
    return U8 if type.is_bool else type


def dense_strides(extents: Sequence[Value]) -> tuple[Value, ...]:
    """Those of an array in C's order with no gaps."""
    return tuple(reduce(ops.mul, extents[axis + 1 :], ops.ONE) for axis in range(len(extents)))


def is_addressable(extents: Sequence[Value]) -> Value:
    """The product in floating point cannot wrap. Empty axes count as 1, so that the strides cannot either."""
    return ops.lt(reduce(ops.mul, [ops.convert(ops.maximum(extent, 1), F64) for extent in extents]), LENGTH_BOUNDS[1])


def base_of(address: Value) -> Value:
    """The temp or table that an address is reckoned from."""
    while address.op in ("offset", "element"):
        address = address.args[0]
    return address


def origin_of(address: Value) -> Origin:
    """The pass `trace_arrays` must have run."""
    base = base_of(address)
    if isinstance(base.detail, Table):
        return base.detail.origin
    if not isinstance(base, Temp):
        return _NOWHERE  # the null pointer, from code that never returns
    assert base.origin, f"{base} has no origin"
    return base.origin


def is_private(address: Value) -> bool:
    base = base_of(address)
    return isinstance(base, Temp) and base.origin is not None and base.origin.kind == "private"


class Access(NamedTuple):
    """An element's address, axis by axis, so that analyses can reason about each index alone."""

    element: Type
    pointer: Value
    extents: tuple[Value, ...]
    strides: tuple[Value, ...]
    indices: tuple[Value, ...]

    @staticmethod
    def of(address: Value) -> "Access":
        assert address.op == "element" and isinstance(address.detail, Type)
        args, rank = address.args, len(address.args) // 3
        return Access(address.detail, args[0], args[1 : rank + 1], args[rank + 1 : -rank], args[-rank:])

    @property
    def origin(self) -> Origin:
        return origin_of(self.pointer)

    @property
    def table(self) -> Table | None:
        """That whose items are its elements."""
        table = self.pointer.detail
        return table if isinstance(table, Table) and stored_type(table.element) == self.element else None

    def address(self) -> Value:
        return node("element", POINTER, (self.pointer, *self.extents, *self.strides, *self.indices), self.element)

    def part(self, which: int) -> "Access":
        """The real (0) or imaginary (1) part of a complex element."""
        strides = (*(ops.mul(stride, 2) for stride in self.strides), ops.ONE)
        extents, indices = (*self.extents, const(I64, 2)), (*self.indices, const(I64, which))
        return Access(self.element.part, self.pointer, extents, strides, indices)

    def position(self) -> Value:
        """How many elements past the pointer this one lies."""
        return reduce(ops.add, map(ops.mul, self.indices, self.strides))

    def flat(self) -> Value:
        return ops.offset(self.pointer, self.position(), self.element)
