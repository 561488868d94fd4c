"""Python's own functions on numbers, and those that look at bits."""

import ast
from dataclasses import replace
from functools import reduce

from msimd_build.compiler.frontend import arithmetic, complexes, generic
from msimd_build.compiler.frontend.builtins.registry import builtin, scalar_type
from msimd_build.compiler.frontend.dtypes import DType
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.joining import as_joined, join_numbers
from msimd_build.compiler.frontend.operands import (
    Builtin,
    Literal,
    Nothing,
    Number,
    Operand,
    Scalar,
    Tuple,
    View,
    strong,
)
from msimd_build.compiler.frontend.promotion import arithmetic_type, cast, computed, not_for_complex, number, value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.types import BF16, F16, F32, F64, U8, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error

_NONE = Nothing()


@builtin("python", "abs")
def _abs(frame: Frame, x: Operand, /) -> Operand:
    if isinstance(x, View):
        return frame.unit.call(frame, Builtin("numpy.absolute"), [x], {})
    x = number(x)
    if isinstance(x, Scalar) and x.type.is_complex:
        return complexes.absolute(frame, x)
    return x if x.type.kind == "u" else computed(ops.apply("abs", cast(x, arithmetic_type(x))), x)


@builtin("python", "pow", folds=False)
def _pow(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    return arithmetic.binary(frame, ast.Pow(), x, y)


@builtin("python", "divmod", folds=False)
def _divmod(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    return Tuple((arithmetic.binary(frame, ast.FloorDiv(), x, y), arithmetic.binary(frame, ast.Mod(), x, y)))


@builtin("python", "min", "min")
@builtin("python", "max", "max")
def _extreme(
    op: str, frame: Frame, first: Operand, /, *others: Operand, key: Operand = _NONE, default: Operand | None = None
) -> Operand:
    items = Tuple((first, *others)) if others else first
    if isinstance(items, Number) or (others and default):
        raise error(f"{op}() takes two or more numbers, or one sequence and perhaps a default")
    operands = items.items if isinstance(items, Tuple) else ()
    if not operands or key != _NONE or isinstance(operands[0], Tuple):
        defaults = Tuple((default,) if default else ())
        return generic.call(frame, "python.iterables.extreme", Literal(op == "max"), items, key, defaults)
    joined = join_numbers(op, [number(operand) for operand in operands])
    if joined.type.is_complex:
        raise not_for_complex()
    values = [value for operand in operands for value in as_joined(operand, joined)]
    return replace(joined, value=reduce(lambda a, b: ops.apply(op, a, b, mode=frame.mode), values), is_extreme=True)


@builtin("lang", "popcount", "popcount")
@builtin("lang", "clz", "clz")
@builtin("lang", "ctz", "ctz")
def _count_bits(op: str, frame: Frame, x: Operand, /) -> Operand:
    value = value_of(x)
    if not value.type.is_integer:
        raise error(f"{op}() needs an integer, but gets {value.type}")
    return strong(ops.convert(ops.apply(op, value), U8))


@builtin("lang", "bitcast")
def _bitcast(frame: Frame, x: Operand, dtype: Operand, /) -> Operand:
    wanted = scalar_type(dtype)
    if isinstance(x, Literal) and wanted.bits >= 32:
        integer = wanted.as_signed() if x.number < 0 else wanted.as_unsigned()
        x = strong(cast(x, Type("f", wanted.bits) if isinstance(x.number, float) else integer))
    for narrow in (wanted.as_signed(), wanted.as_unsigned()):
        if isinstance(x, Scalar) and x.dtypes == {DType(narrow)}:
            x = strong(cast(x, narrow))  # we compute `i32(a) + 1` in 64 bits, but NumPy does not
    value = value_of(x)
    if value.type.is_complex or wanted.is_complex:
        raise not_for_complex()
    if value.type.bits != wanted.bits or wanted.is_bool:
        raise error(
            f"bitcast() keeps the bits, but {value.type} and {wanted} differ in size", "convert the value first"
        )
    is_integer = value.type.is_integer and wanted.is_integer
    result = ops.convert(value, wanted) if is_integer else ops.bitcast(canonical_bits(frame, value), wanted)
    return replace(strong(result), is_cast=True)


def canonical_bits(frame: Frame, value: Value) -> Value:
    """CPUs differ in the sign and payload of the NaNs that they make, so those bits must never be seen."""
    if not value.type.is_float or frame.author.in_library or frame.options.fastmath:
        return value
    bits = value.type.as_unsigned()
    quiet_nan = {F16: 0x7E00, BF16: 0x7FC0, F32: 0x7FC << 20, F64: 0x7FF8 << 48}[value.type]
    return ops.select(ops.eq(value, value), ops.bitcast(value, bits), quiet_nan)
