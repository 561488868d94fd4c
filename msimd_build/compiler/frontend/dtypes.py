"""The types that NumPy 2 gives to numbers. The language's rules refer to them; the machine's are in `ir.types`."""

import itertools
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from msimd_build.compiler.ir.types import (
    BF16,
    BOOL,
    C64,
    C128,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    SCALARS,
    U8,
    U16,
    U32,
    U64,
    Type,
)


class DType(NamedTuple):
    """A weak one is Python's `bool`, `int` or `float`, which takes the type of the NumPy number that it meets."""

    type: Type
    is_weak: bool = False


# All that a number may be, since that can depend on the path that led to it.
DTypes = frozenset[DType]

_SIZED = [type for type in SCALARS.values() if type not in (BOOL, BF16)]
_WORDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}

# By their names in `numpy`. Those that differ between platforms, such as `long`, are left out.
NUMPY_NAMES = {
    **{f"{_WORDS[type.kind]}{type.bits}": type for type in _SIZED},
    "bool": BOOL,
    "bool_": BOOL,
    "half": F16,
    "single": F32,
    "double": F64,
    "csingle": C64,
    "cdouble": C128,
    "byte": I8,
    "ubyte": U8,
    "short": I16,
    "ushort": U16,
    "intc": I32,
    "uintc": U32,
    "int_": I64,
    "intp": I64,
    "longlong": I64,
    "uint": U64,
    "uintp": U64,
    "ulonglong": U64,
}
# By the strings that `dtype=` takes.
SPELLINGS = (
    NUMPY_NAMES
    | {f"{type.kind}{type.bytes}": type for type in _SIZED}
    | {"int": I64, "float": F64, "complex": C128, "f": F32, "d": F64, "i": I32, "?": BOOL}
)


def common(a: Type, b: Type) -> Type:
    """`numpy.promote_types`."""
    if a.kind == b.kind or a.is_bool or b.is_bool:
        return a if a.bits >= b.bits else b
    if a.is_complex or b.is_complex:
        return complex_of(common(a.part, b.part))
    if a.is_float and b.is_float:
        return F64 if F64 in (a, b) else F32
    if a.is_float or b.is_float:
        real, integer = (a, b) if a.is_float else (b, a)
        return real if real.bits > integer.bits else F32 if integer.bits == 16 else F64
    signed, unsigned = (a, b) if a.is_signed else (b, a)
    return F64 if unsigned.bits == 64 else signed.as_signed(max(signed.bits, 2 * unsigned.bits))


def complex_of(part: Type) -> Type:
    return C128 if part == F64 else C64


def letter(type: Type) -> str:
    """NumPy's `dtype.kind`."""
    return "f" if type.is_float else type.kind[0]


def of_literal(number: float) -> DType:
    return DType(BOOL if isinstance(number, bool) else F64 if isinstance(number, float) else I64, is_weak=True)


def holding(dtype: DType, number: float) -> DType:
    """NumPy refuses an integer literal that the other operand's type cannot hold. We take a type that can."""
    if not isinstance(number, int) or not dtype.type.is_integer or dtype.type.bits == 64:
        return dtype
    fitting = (type for type in (dtype.type, I16, I32) if type.holds(number, number))
    return DType(common(dtype.type, next(fitting, I64)))


def promoted(operands: Iterable[DTypes]) -> DTypes:
    """What an operation on these may give."""
    return frozenset(reduce(_promote, choice) for choice in itertools.product(*operands))


def _promote(a: DType, b: DType) -> DType:
    if a.is_weak == b.is_weak:
        return DType(common(a.type, b.type), a.is_weak)
    weak, strong = (a, b) if a.is_weak else (b, a)
    if category(weak.type) <= category(strong.type):
        return strong
    return DType(complex_of(strong.type) if strong.type.is_float else weak.type)


def category(type: Type) -> int:
    return 3 if type.is_complex else 2 if type.is_float else 1 if type.is_integer else 0


def are_weak(dtypes: DTypes) -> bool:
    return all(dtype.is_weak for dtype in dtypes)


def are_held_by(dtypes: DTypes, type: Type) -> bool:
    """Whether NumPy is sure to have left no bit that this type lacks."""
    return all(not dtype.is_weak and common(dtype.type, type) == type for dtype in dtypes)


def is_same_kind(source: Type, target: Type) -> bool:
    """`numpy.can_cast(source, target, "same_kind")`."""
    return "buifc".index(letter(source)) <= "buifc".index(letter(target))
