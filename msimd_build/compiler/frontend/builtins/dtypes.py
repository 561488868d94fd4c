"""NumPy's types as values: `np.dtype`, `np.result_type`, `np.finfo` and `np.iinfo`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from msimd_build.compiler.frontend import dtypes
from msimd_build.compiler.frontend.builtins.registry import builtin, scalar_type
from msimd_build.compiler.frontend.dtypes import DType, DTypes
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Literal, Number, Operand, Text, TypeName, View, strong
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BF16, F16, F32, F64, Type
from msimd_build.errors import error


def possible_types(operands: Sequence[Operand]) -> list[DTypes]:
    """Among numbers alone, each has the type that it is held in, since their arithmetic is wider than NumPy's."""
    if all(isinstance(each, Number) for each in operands):
        numbers = [each for each in operands if isinstance(each, Number)]
        return [frozenset([DType(each.type, dtypes.are_weak(each.dtypes))]) for each in numbers]
    return [
        each.dtypes
        if isinstance(each, Number)
        else frozenset([DType(each.element if isinstance(each, View) else scalar_type(each))])
        for each in operands
    ]


def common_type(operands: Sequence[Operand]) -> Type:
    """For arrays, numbers and types. Where NumPy's would depend on the path that was taken, it is the widest."""
    return reduce(dtypes.common, sorted(each.type for each in dtypes.promoted(possible_types(operands))))


@builtin("numpy", "result_type")
@builtin("numpy", "promote_types")
def _result_type(frame: Frame, first: Operand, /, *others: Operand) -> Operand:
    return TypeName(common_type([first, *others]))


@builtin("numpy", "dtype")
@builtin("dtype attribute", "type")
def _dtype(frame: Frame, dtype: Operand, /) -> Operand:
    return TypeName(scalar_type(dtype))


@builtin("dtype attribute", "kind")
def _kind(frame: Frame, dtype: TypeName) -> Operand:
    return Text(dtypes.letter(dtype.type))


@builtin("dtype attribute", "itemsize")
def _itemsize(frame: Frame, dtype: TypeName) -> Operand:
    return Literal(dtype.type.bytes)


@dataclass(frozen=True)
class _Limits(Operand):
    type: Type

    def describe(self) -> str:
        return f"the limits of {self.type}"


class _FloatLimits(_Limits):
    family = "finfo"


class _IntegerLimits(_Limits):
    family = "iinfo"


@builtin("numpy", "finfo")
def _finfo(frame: Frame, dtype: Operand) -> Operand:
    type = dtype.type if isinstance(dtype, Number) else scalar_type(dtype)
    if not type.part.is_float:
        raise error(f"finfo() is for floats, but gets {type}", "use `np.iinfo` for integers")
    return _FloatLimits(type.part)


@builtin("numpy", "iinfo")
def _iinfo(frame: Frame, int_type: Operand) -> Operand:
    type = int_type.type if isinstance(int_type, Number) else scalar_type(int_type)
    if not type.is_integer:
        raise error(f"iinfo() is for integers, but gets {type}", "use `np.finfo` for floats")
    return _IntegerLimits(type)


def _float_limits(type: Type) -> dict[str, float]:
    bits, fraction = type.bits, {F16: 10, BF16: 7, F32: 23, F64: 52}[type]
    top = 2 ** (bits - fraction - 2)
    eps, tiny, digits = 2.0**-fraction, 2.0 ** (2 - top), int(fraction * math.log10(2))
    most = math.ldexp(2 - eps, top - 1)
    numbers = {"eps": eps, "epsneg": eps / 2, "max": most, "min": -most, "resolution": 10.0**-digits}
    smallest = {"tiny": tiny, "smallest_normal": tiny, "smallest_subnormal": tiny * eps}
    return numbers | smallest | {"bits": bits, "nmant": fraction, "precision": digits, "maxexp": top, "minexp": 2 - top}


def _float_limit(name: str, frame: Frame, limits: _FloatLimits) -> Operand:
    found = _float_limits(limits.type)[name]
    return strong(const(limits.type, found)) if isinstance(found, float) else Literal(found)


for _name in _float_limits(F64):
    builtin("finfo attribute", _name, _name)(_float_limit)


@builtin("iinfo attribute", "min", "lowest")
@builtin("iinfo attribute", "max", "highest")
@builtin("iinfo attribute", "bits", "bits")
def _integer_limit(name: str, frame: Frame, limits: _IntegerLimits) -> Operand:
    return Literal(getattr(limits.type, name))
