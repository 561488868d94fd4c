"""Scalar and vector types."""

from typing import Literal, NamedTuple


class Shape(NamedTuple):
    """`parts` machine vectors of `lanes` each. Parts are independent, so their latencies overlap."""

    lanes: int
    parts: int = 1

    @property
    def width(self) -> int:
        return self.lanes * self.parts


class Type(NamedTuple):
    """Complex numbers and 16-bit floats last only until the pass `lower_number_types`."""

    kind: Literal["bool", "i", "u", "f", "bf", "c", "pointer"]
    bits: int
    shape: Shape | None = None

    def __str__(self) -> str:
        name = self.kind if self.kind in ("bool", "pointer") else f"{self.kind}{self.bits}"
        return f"{name}x{self.shape.width}" if self.shape else name

    @property
    def is_integer(self) -> bool:
        return self.kind in ("i", "u")

    @property
    def is_signed(self) -> bool:
        return self.kind == "i"

    @property
    def is_float(self) -> bool:
        return self.kind in ("f", "bf")

    @property
    def is_half(self) -> bool:
        return self.bits == 16 and self.is_float

    @property
    def is_complex(self) -> bool:
        return self.kind == "c"

    @property
    def part(self) -> "Type":
        """That of the real part."""
        return Type("f", self.bits // 2) if self.is_complex else self

    @property
    def is_bool(self) -> bool:
        return self.kind == "bool"

    @property
    def bytes(self) -> int:
        return max(1, self.bits // 8)

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def highest(self) -> int:
        return (1 << self.bits - self.is_signed) - 1

    @property
    def scalar(self) -> "Type":
        return Type(self.kind, self.bits)

    @property
    def vector_shape(self) -> Shape:
        assert self.shape, f"{self} is not a vector"
        return self.shape

    def shaped(self, shape: Shape | None) -> "Type":
        return Type(self.kind, self.bits, shape)

    def as_signed(self, bits: int = 0) -> "Type":
        return Type("i", bits or self.bits, self.shape)

    def as_unsigned(self, bits: int = 0) -> "Type":
        return Type("u", bits or self.bits, self.shape)

    def holds(self, low: int, high: int) -> bool:
        return self.lowest <= low and high <= self.highest

    def wrap(self, number: int) -> int:
        return (number - self.lowest) % (1 << self.bits) + self.lowest


BOOL = Type("bool", 1)
I8, I16, I32, I64 = Type("i", 8), Type("i", 16), Type("i", 32), Type("i", 64)
U8, U16, U32, U64 = Type("u", 8), Type("u", 16), Type("u", 32), Type("u", 64)
F16, BF16, F32, F64 = Type("f", 16), Type("bf", 16), Type("f", 32), Type("f", 64)
C64, C128 = Type("c", 64), Type("c", 128)
POINTER = Type("pointer", 64)

SCALARS = {
    str(scalar): scalar for scalar in (BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128)
}
