"""The table of ops: the types that each takes and gives, and the detail that it holds. No other value can be made.

An op works lane by lane on vectors, unless it is listed with those that move lanes.
"""

from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import NamedTuple

from msimd_build.compiler.ir.details import Detail, LibraryFunction, Table
from msimd_build.compiler.ir.types import BOOL, I64, POINTER, U64, Type

Rule = Callable[[Type, Sequence[Type]], bool]


class Operation(NamedTuple):
    rule: Rule  # whether a result and operands of these types are right
    detail: type | UnionType = NoneType


_FLOATS, _INTEGERS = ("f", "bf"), ("i", "u")
_NUMBERS, _BITS = _FLOATS + _INTEGERS, (*_INTEGERS, "bool")
_MODE = str | None  # a FloatMode


def _alike(count: int, kinds: Sequence[str]) -> Rule:
    """The operands and the result all have one type."""
    return lambda result, operands: result.kind in kinds and list(operands) == [result] * count


def _comparison(result: Type, operands: Sequence[Type]) -> bool:
    return len(operands) == 2 and operands[0] == operands[1] and result == BOOL.shaped(operands[0].shape)


def _select(result: Type, operands: Sequence[Type]) -> bool:
    return list(operands[1:]) == [result, result] and operands[0] in (BOOL, BOOL.shaped(result.shape))


def _same_shape(result: Type, operands: Sequence[Type]) -> bool:
    return len(operands) == 1 and operands[0].shape == result.shape


def _same_size(result: Type, operands: Sequence[Type]) -> bool:
    sizes = {type.bits * (type.shape.lanes if type.shape else 1) for type in (result, *operands)}
    return len(operands) == len(sizes) == 1


def _shift(result: Type, operands: Sequence[Type]) -> bool:
    return len(operands) == 2 and operands[0] == result and result.is_integer and operands[1].is_integer


def _offset(result: Type, operands: Sequence[Type]) -> bool:
    return len(operands) == 2 and result.scalar == operands[0].scalar == POINTER and operands[1].is_integer


def _element(result: Type, operands: Sequence[Type]) -> bool:
    return result == POINTER and list(operands) == [POINTER] + [I64] * 3 * max(len(operands) // 3, 1)


def _new_vector(result: Type, operands: Sequence[Type]) -> bool:
    return bool(result.shape) and not operands


def _rearranged(result: Type, operands: Sequence[Type]) -> bool:
    return bool(operands) and all(type.shape and type.scalar == result.scalar for type in operands)


def _of_mask(summary: Type) -> Rule:
    return lambda result, operands: result == summary and [type.scalar for type in operands] == [BOOL]


def _each(names: str, rule: Rule, detail: type | UnionType = NoneType) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), Operation(rule, detail))


OPERATIONS: dict[str, Operation] = {
    "const": Operation(
        lambda _, operands: not operands, int | float | complex
    ),  # every lane of a vector holds the number
    "temp": Operation(lambda _, operands: not operands),  # some statement defines it
    # Arithmetic. Integers wrap.
    **_each("add sub mul", _alike(2, _NUMBERS), _MODE),
    "div": Operation(_alike(2, _FLOATS), _MODE),
    **_each("neg sqrt", _alike(1, _FLOATS), _MODE),
    "fma": Operation(_alike(3, _FLOATS), _MODE),
    **_each("min max", _alike(2, (*_NUMBERS, "bool")), _MODE),  # the first, unless the second is less, or greater
    "abs": Operation(_alike(1, _NUMBERS)),
    "copysign": Operation(_alike(2, _FLOATS)),
    **_each("floor ceil trunc roundeven", _alike(1, _FLOATS)),
    **_each("quot rem", _alike(2, _INTEGERS)),  # they truncate, and the division must be defined
    **_each("and or xor", _alike(2, _BITS)),
    **_each("shl shr", _alike(2, _INTEGERS)),  # a shift by the width or more must go unused
    **_each("popcount clz ctz", _alike(1, _INTEGERS)),
    # The language's own operations, which are defined for any operands. They are lowered before vectorising.
    **_each("floordiv mod", _alike(2, _INTEGERS)),  # they round down; a divisor of zero gives some number
    **_each("lshift rshift", _shift),  # by an amount of any type and size
    "count": Operation(lambda result, operands: [result, *operands] == [I64] * 4),  # len(range(low, high, step > 0))
    "broadcast": Operation(_alike(2, _INTEGERS)),  # of two lengths that are equal or 1: the one that is not 1
    "stretch": Operation(_alike(2, _INTEGERS)),  # an index and an axis's length: the index, or 0 if the length is 1
    "library": Operation(lambda result, operands: set(operands) == {result}, LibraryFunction),
    # Besides these, a complex number can only be selected.
    "complex": Operation(lambda result, operands: result.is_complex and list(operands) == [result.part] * 2),
    **_each(
        "real imag", lambda result, operands: [(each.is_complex, each.part) for each in operands] == [(True, result)]
    ),
    # Comparisons and conversions.
    **_each("lt le eq ne", _comparison),
    "inside": Operation(_comparison),  # 0 <= index < length
    "select": Operation(_select),
    "convert": Operation(_same_shape, str | None),  # a float saturates an integer, unless it is said to be "in range"
    **_each("from_half to_half", _same_shape),  # between the u16 of an f16 and an f32, where that is one instruction
    "bitcast": Operation(_same_size),
    "opaque": Operation(lambda result, operands: list(operands) == [result]),  # LLVM is to know nothing of it
    # Addresses. The detail is the type of the elements.
    "table": Operation(lambda result, operands: result == POINTER and not operands, Table),
    "offset": Operation(_offset, Type),  # a pointer, and a count of elements
    "element": Operation(_element, Type),  # a pointer, then extents, strides and indices: see `memory.Access`
    # These make vectors or move lanes. `vectors` describes each.
    "splat": Operation(lambda result, operands: bool(result.shape) and list(operands) == [result.scalar]),
    "ramp": Operation(_new_vector),
    "numbers": Operation(_new_vector, tuple),
    **_each("part extract", _rearranged, int),
    "join": Operation(_rearranged),
    "shuffle": Operation(_rearranged, tuple),
    "permute": Operation(lambda result, operands: len(operands) == 2 and _rearranged(result, operands[:1])),
    "any": Operation(_of_mask(BOOL)),
    "bits": Operation(_of_mask(U64)),
    "sign_mask": Operation(_same_shape),
    "native": Operation(lambda result, _: bool(result.shape), str),
}


def check(op: str, result: Type, operands: Sequence[Type], detail: Detail) -> None:
    operation = OPERATIONS.get(op)
    if not operation or not operation.rule(result, operands) or not isinstance(detail, operation.detail):
        raise TypeError(f"there is no {op}({', '.join(map(str, operands))}) -> {result} with the detail {detail!r}")
