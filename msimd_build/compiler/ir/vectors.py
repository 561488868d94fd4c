"""Values that make vectors or move data between lanes. Every other op works lane by lane."""

from collections.abc import Callable, Iterable, Sequence

from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import BOOL, U8, U64, Shape, Type
from msimd_build.compiler.ir.values import Value


def splat(value: Value, shape: Shape) -> Value:
    return make("splat", value.type.shaped(shape), (value,))


def ramp(type: Type, shape: Shape) -> Value:
    """0, 1, 2 and so on."""
    return make("ramp", type.shaped(shape))


def numbers(type: Type, items: Sequence[float]) -> Value:
    return make("numbers", type.shaped(Shape(len(items))), (), tuple(const(type, item).constant for item in items))


def parts(vector: Value) -> list[Value]:
    lanes, count = vector.type.vector_shape
    if vector.op == "join":
        return list(vector.args)
    if count == 1:
        return [vector]
    return [make("part", vector.type.shaped(Shape(lanes)), (vector,), number) for number in range(count)]


def join(pieces: Sequence[Value]) -> Value:
    first = pieces[0]
    if len(pieces) == 1:
        return first
    return make("join", first.type.shaped(Shape(first.type.vector_shape.lanes, len(pieces))), tuple(pieces))


def shuffle(sources: Sequence[Value], picks: Iterable[int]) -> Value:
    """In each part, the given lanes of one or two sources laid end to end."""
    picks = tuple(picks)
    first = sources[0].type
    if picks == tuple(range(first.vector_shape.lanes)):
        return sources[0]
    return make("shuffle", first.shaped(Shape(len(picks), first.vector_shape.parts)), tuple(sources), picks)


def concatenate(a: Value, b: Value) -> Value:
    return shuffle([a, b], range(2 * a.type.vector_shape.lanes))


def reshape(vector: Value, lanes: int) -> Value:
    """The same lanes in the same order, in parts of another size."""
    pieces = parts(vector)
    while pieces[0].type.vector_shape.lanes < lanes:
        pieces = [concatenate(a, b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    starts = range(0, pieces[0].type.vector_shape.lanes, lanes)
    return join([shuffle([piece], range(start, start + lanes)) for piece in pieces for start in starts])


def as_bytes(vector: Value) -> Value:
    """The same registers, with a lane for each byte."""
    lanes, count = vector.type.vector_shape
    return make("bitcast", U8.shaped(Shape(lanes * vector.type.bytes, count)), (vector,))


def reverse(vector: Value) -> Value:
    return shuffle([join(parts(vector)[::-1])], reversed(range(vector.type.vector_shape.lanes)))


def halves(vector: Value) -> tuple[Value, Value]:
    lanes, count = vector.type.vector_shape
    pieces = parts(vector if count > 1 else reshape(vector, lanes // 2))
    return join(pieces[: len(pieces) // 2]), join(pieces[len(pieces) // 2 :])


def fold(vectors: Sequence[Value], combine: Callable[[list[Value], list[Value]], list[Value]]) -> list[Value]:
    """Combines the lower halves with the upper halves until one lane is left."""
    while vectors[0].type.vector_shape.width > 1:
        pairs = [halves(vector) for vector in vectors]
        vectors = combine([low for low, _ in pairs], [high for _, high in pairs])
    return [first_lane(vector) for vector in vectors]


def first_lane(vector: Value) -> Value:
    return make("extract", vector.type.scalar, (parts(vector)[0],), 0)


def permute(table: Value, lanes: Value) -> Value:
    """Lanes of a one-part vector, chosen at run time. Each choice must be in range."""
    return make("permute", table.type.shaped(lanes.type.shape), (table, lanes))


def fold_in_order(vectors: Sequence[Value], combine: Callable[[list[Value], list[Value]], list[Value]]) -> list[Value]:
    """Like `fold`, but it combines neighbours, so `combine` need only be associative."""
    vectors = [reshape(vector, vector.type.vector_shape.width) for vector in vectors]
    while (width := vectors[0].type.vector_shape.width) > 1:
        vectors = combine(*([shuffle([vector], range(odd, width, 2)) for vector in vectors] for odd in (0, 1)))
    return fold(vectors, combine)


def any_lane(mask: Value) -> Value:
    return const(BOOL, mask.constant) if mask.op == "const" else make("any", BOOL, (mask,))


def bits(mask: Value) -> Value:
    """Bit k is lane k of a mask of up to 64 lanes."""
    return make("bits", U64, (mask,))


def sign_mask(mask: Value, size: int) -> Value:
    """All ones or all zeros in integer lanes of `size` bits: a mask as CPUs without mask registers hold it."""
    return make("sign_mask", mask.type.as_signed(size), (mask,))


def native(intrinsic: str, type: Type, *args: Value) -> Value:
    """A call, part by part, to an LLVM intrinsic that the target is known to have."""
    return make("native", type, args, intrinsic)
