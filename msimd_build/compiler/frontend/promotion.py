"""Which type a number has, and which types it may be given."""

import math
from functools import reduce

from msimd_build.compiler.frontend.operands import Literal, Operand, Scalar, View
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import BOOL, F64, I32, I64, U64, Type
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import error

Number = Literal | Scalar


def number(operand: Operand) -> Number:
    if isinstance(operand, Literal | Scalar):
        return operand
    if isinstance(operand, View):
        raise error(
            f"this needs one number, but gets {operand.describe()}: there is no whole-array arithmetic",
            "loop over the elements, as in `for i in foreach(len(x)): out[i] = 2 * x[i]`",
        )
    raise error(f"this needs a number, but gets {operand.describe()}")


def type_of(operand: Number) -> Type:
    """A literal on its own is an i64 or an f64."""
    if isinstance(operand, Scalar):
        return operand.value.type
    return BOOL if isinstance(operand.number, bool) else F64 if isinstance(operand.number, float) else I64


def widened(type: Type) -> Type:
    return I32 if not type.is_float and type.bits < 32 else type


def cast(operand: Number, type: Type) -> Value:
    """Converts as calling the type does."""
    if isinstance(operand, Scalar):
        return ops.convert(operand.value, type)
    given = operand.number
    if type.is_float and abs(given) < 2**1023 * 2 - 2**970:
        value = const(type, given)
        if math.isfinite(value.detail):
            return value
    elif type.is_bool or (isinstance(given, float) and not math.isfinite(given)):
        return ops.convert(const(F64, given != 0 if type.is_bool else given), type)
    elif type.is_integer and type.holds(int(given), int(given)):
        return const(type, given)
    shown = given if abs(given) < 10**40 or isinstance(given, float) else "this number"
    fits_unsigned = isinstance(given, int) and U64.holds(given, given)
    wider = "u64" if fits_unsigned and given > I64.highest else "f64" if type.is_float else "i64"
    raise error(f"{shown} does not fit in {type}", f"use a type that holds it, as in `{wider}(…)`")


def value_of(operand: Operand) -> Value:
    operand = number(operand)
    return cast(operand, type_of(operand))


def truth(operand: Operand) -> Value:
    if isinstance(operand, View):
        raise error("an array is neither true nor false", "test its length or one of its elements")
    return cast(number(operand), BOOL)


def _promote(a: Type, b: Type) -> Type:
    if a.is_float != b.is_float:
        return a if a.is_float else b
    if a.kind == b.kind or a.is_bool or b.is_bool:
        return a if a.bits >= b.bits else b
    signed, unsigned = (a, b) if a.is_signed else (b, a)
    if unsigned.bits == 64:
        raise error(
            f"no integer type holds both u64 and {signed}",
            "convert one side, with `u64(…)` or `i64(…)`",
        )
    return signed.as_signed(max(signed.bits, 2 * unsigned.bits))


def common_type(*operands: Number) -> Type:
    """The type in which these are combined, before small integers are widened."""
    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    types = [scalar.value.type for scalar in scalars]
    if any(type.is_float for type in types):
        return reduce(_promote, [type for type in types if type.is_float])
    literals = [type_of(operand) for operand in operands if isinstance(operand, Literal)]
    if F64 in literals:
        return F64
    if not types:
        return reduce(_promote, literals)
    if U64 in types and any(type.is_signed for type in types):
        types = [scalar.fits or scalar.value.type for scalar in scalars]
    type = reduce(_promote, types)
    return widened(type) if I64 in literals else type


def unify(*operands: Number) -> list[Value]:
    type = widened(common_type(*operands))
    return [cast(operand, type) for operand in operands]


def narrowest(*operands: Number) -> Type | None:
    """A type of the operands' that holds whichever of them is picked."""
    types = [operand.fits or operand.value.type for operand in operands if isinstance(operand, Scalar)]
    return next((type for type in types if all(is_lossless(operand, type) for operand in operands)), None)


def is_lossless(operand: Number, type: Type) -> bool:
    """Whether an integer type holds the operand, whatever its value."""
    if type.is_float or type_of(operand).is_float:
        return False
    if isinstance(operand, Literal):
        return type.holds(int(operand.number), int(operand.number))
    source = operand.fits or operand.value.type
    return type.holds(source.lowest, source.highest)


def assigned(operand: Operand, type: Type, what: str, may_narrow: bool = True) -> Value:
    """Converts for `what`: a variable, an element, a parameter or a result of this type."""
    operand = number(operand)
    source = type_of(operand)
    if type.is_float or source == type or is_lossless(operand, type):
        return cast(operand, type)
    if source.is_float or type.is_bool:
        remedy = f"convert it with `{type}(…)`"
        if source.is_float and not may_narrow:
            remedy += f", or start {what} as a float: `0.0` or `f32(0)`"
        raise error(f"{what} is {type}, but this value is {source}", remedy)
    if not may_narrow and isinstance(operand, Scalar):
        raise error(
            f"{what} is {type}, from its first assignment, and this {source} may not fit",
            f"state its type there: `{source}` to keep every bit, or `{type}` to wrap",
        )
    return cast(operand, type)
