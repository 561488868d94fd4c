"""The type in which numbers are combined, and the conversions between types."""

import math
from functools import reduce

from msimd_build.compiler.frontend import dtypes
from msimd_build.compiler.frontend.dtypes import DType, DTypes
from msimd_build.compiler.frontend.operands import (
    Literal,
    Number,
    Operand,
    Scalar,
    TypeName,
    View,
    misuse,
    strong,
    weak,
)
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BOOL, F64, I64, U32, U64, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import UserError, error


def number(operand: Operand) -> Number:
    """The operand as it is, if it is a number. Anything else is the author's mistake."""
    if isinstance(operand, Number):
        return operand
    if isinstance(operand, View):
        raise error(
            f"this needs one number, but gets {operand.describe()}",
            "index it, or use NumPy's function for whole arrays, as in `np.sqrt(x)` or `np.maximum(x, 0)`",
        )
    raise misuse(operand, f"this needs a number, but gets {operand.describe()}")


def scalar(operand: Operand) -> Scalar:
    """A literal on its own is an `int` or a `float`."""
    operand = number(operand)
    return operand if isinstance(operand, Scalar) else weak(cast(operand, operand.type))


def as_literal(constant: Scalar) -> Literal:
    return Literal(value_of(constant).constant)


def value_of(operand: Operand) -> Value:
    """The IR's value for a number, in its own type."""
    operand = number(operand)
    return cast(operand, operand.type)


def truth(operand: Operand) -> Value:
    if isinstance(operand, View):
        raise error("an array is neither true nor false", "use `.any()` or `.all()`, or test its `.size`")
    return cast(number(operand), BOOL)


def fits(literal: Literal, type: Type) -> bool:
    """For a float, whether it becomes neither infinite nor 0."""
    given, type = literal.number, type.part
    if not type.is_float:
        return isinstance(given, int) and type.holds(given, given)
    if isinstance(given, float) and not math.isfinite(given):
        return True
    rounded = const(type, given).constant if abs(given) < 2**1024 - 2**970 else math.inf
    return math.isfinite(rounded) and bool(rounded) == bool(given)


def cast(operand: Number, type: Type) -> Value:
    if isinstance(operand, Scalar):
        if operand.type.is_complex and not type.is_complex and not type.is_bool:
            raise error(f"a complex number cannot become {type}", "take its `.real`, its `.imag` or its `abs`")
        # An integer has no -0.
        return ops.convert(
            ops.add(operand.value, 0) if operand.is_rounded and type.part.is_float else operand.value, type
        )
    given = operand.number
    if type.is_bool or fits(operand, type):
        return const(type, given)
    if type.is_integer and isinstance(given, float) and (not math.isfinite(given) or fits(Literal(int(given)), type)):
        return ops.convert(const(F64, given), type)
    shown = given if abs(given) < 10**40 or isinstance(given, float) else "this number"
    wider = (
        "c128"
        if type.is_complex
        else "f32"
        if type.is_half
        else "f64"
        if type.is_float
        else "u64"
        if fits(operand, U64) and given > I64.highest
        else "i64"
    )
    raise error(f"{shown} does not fit in {type}", f"use a type that holds it, as in `{wider}(…)`")


def numpy_types(*operands: Number) -> DTypes:
    """What NumPy's arithmetic on these may give."""
    found = dtypes.promoted(operand.dtypes for operand in operands)
    for literal in operands:
        if isinstance(literal, Literal):
            found = frozenset(dtypes.holding(dtype, literal.number) for dtype in found)
    return frozenset(DType(I64, is_weak=True) if dtype == DType(BOOL, is_weak=True) else dtype for dtype in found)


def computed(value: Value, *operands: Number) -> Scalar:
    """The result of an operation on these."""
    return Scalar(value, strong(value).dtypes if value.type == U64 else numpy_types(*operands), is_computed=True)


def float_type(*operands: Number) -> Type:
    """For `/`, the maths functions, and whatever else has a float among its operands."""
    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    if any(each.type.is_complex for each in scalars):
        raise not_for_complex()
    floats = [each for each in scalars if each.type.is_float]
    if any(each.type.is_half for each in floats):  # Numba has none, so here a Python float gives way as in NumPy.
        floats = [each for each in floats if not dtypes.are_weak(each.dtypes)]
    narrowest = reduce(dtypes.common, [each.type for each in floats] or [F64])
    if narrowest == F64:
        return F64
    # A number that is an f32 on one path and an integer on another may have met the others as an integer.
    candidates = [*(each.dtypes for each in scalars), dtypes.promoted(each.dtypes for each in scalars)]
    met = dtypes.promoted([frozenset().union(*candidates), frozenset([DType(narrowest)])])
    return reduce(dtypes.common, [each.type for each in met])


def not_for_complex() -> UserError:
    return error(
        "this is not defined for complex numbers", "use `cmath`, or take the `.real`, the `.imag` or the `abs`"
    )


def arithmetic_type(*operands: Number) -> Type:
    if any(operand.type.part.is_float for operand in operands):
        return float_type(*operands)
    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    if any(each.type == U64 for each in scalars):
        if signed := [each for each in scalars if not is_unsigned(each)]:
            raise mixed_signs(signed[0].type)
        return U64
    is_modular = all(fits(each, U32) if isinstance(each, Literal) else not each.type.is_signed for each in operands)
    return U32 if is_modular and any(each.type == U32 for each in scalars) else I64


def bitwise_type(*operands: Number) -> Type:
    """NumPy's own type where it is certain, since it settles how many bits there are to flip or count."""
    if all(operand.type.is_bool for operand in operands):
        return BOOL
    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    if scalars and all(each.dtypes == {DType(each.type)} for each in scalars):
        type = reduce(dtypes.common, [each.type for each in scalars])
        if type.is_integer and all(fits(each, type) for each in operands if isinstance(each, Literal)):
            return type
    return arithmetic_type(*operands)


def is_unsigned(operand: Scalar) -> bool:
    """To NumPy, if not to us: we compute the sum of two bytes in an i64."""
    return not operand.type.is_signed or dtypes.are_held_by(operand.dtypes, U64)


def mixed_signs(signed: Type) -> UserError:
    return error(f"no integer type holds both u64 and {signed}", "convert one side, with `u64(…)` or `i64(…)`")


def assigned(operand: Operand, type: Type, what: str) -> Value:
    """Converts for `what`: an element, or a variable, parameter or result that is declared with this type."""
    operand = number(operand)
    is_flag = operand.type.is_bool or (isinstance(operand, Literal) and fits(operand, BOOL))
    if (operand.type.is_float and not type.part.is_float) or (type.is_bool and not is_flag):
        raise error(f"{what} is {type}, but this value is {operand.type}", f"convert it with `{type}(…)`")
    return cast(operand, type)


def declared(operand: Operand, name: TypeName, what: str) -> Scalar:
    """A NumPy number stays one when it is passed for an `int` or a `float`."""
    is_weak = name.is_weak and dtypes.are_weak(number(operand).dtypes)
    return Scalar(assigned(operand, name.type, what), frozenset([DType(name.type, is_weak)]), is_cast=not name.is_weak)
