"""Loads a few neighbours from each lane's row, and transposes them in registers into a vector for each."""

from msimd_build.compiler.cost.targets import TILE_BYTES
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.types import Shape, Type
from msimd_build.compiler.ir.values import Value


def side(type: Type) -> int:
    """How many neighbours it takes, for vectors of this type. 0 if they have too few lanes."""
    length = TILE_BYTES // type.bytes
    return length if type.vector_shape.lanes >= length else 0


def load(out: Builder, start: Value, stride: Value, type: Type) -> list[Value]:
    """Each 16 bytes of a register hold a square tile, since shuffles within those are the cheapest."""
    length, (lanes, parts) = side(type), type.vector_shape

    def register(first_row: int) -> Value:
        rows = (
            ops.offset(start, ops.mul(stride, row), type.scalar) for row in range(first_row, first_row + lanes, length)
        )
        return vectors.reshape(vectors.join([out.load(type.shaped(Shape(length)), row) for row in rows]), lanes)

    tiles = [_transposed([register(part * lanes + row) for row in range(length)]) for part in range(parts)]
    return [vectors.join(column) for column in zip(*tiles, strict=True)]


def _transposed(rows: list[Value]) -> list[Value]:
    """Interleaving the first half of the rows with the second turns each element's row and column by one bit."""
    length, lanes = len(rows), rows[0].type.vector_shape.lanes
    half = length // 2
    lower = [tile + at + source for tile in range(0, lanes, length) for at in range(half) for source in (0, lanes)]
    for _ in range(length.bit_length() - 1):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [vectors.shuffle(pair, [pick + shift for pick in lower]) for pair in pairs for shift in (0, half)]
    return rows
