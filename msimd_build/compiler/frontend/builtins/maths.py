"""The functions of `math`, with `round` and `fma`."""

import inspect
import math
from collections.abc import Callable

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import arithmetic, arrays, generic
from msimd_build.compiler.frontend.arithmetic import library_call
from msimd_build.compiler.frontend.builtins.numbers import canonical_bits
from msimd_build.compiler.frontend.builtins.registry import REGISTRY, builtin
from msimd_build.compiler.frontend.dtypes import DType
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Nothing, Operand, Scalar, strong, weak
from msimd_build.compiler.frontend.promotion import cast, float_type, number, scalar
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.types import F32, I64, U64
from msimd_build.compiler.ir.values import Value


def _floats(*operands: Operand) -> list[Value]:
    numbers = [number(operand) for operand in operands]
    type = float_type(*numbers)
    return [cast(each, F32 if type.is_half else type) for each in numbers]


def _result(value: Value) -> Scalar:
    return strong(value) if value.type == F32 else weak(value)


@builtin("python", "round")
def _round(frame: Frame, x: Operand, /, ndigits: Operand | None = None) -> Operand:
    if ndigits and ndigits != Nothing():
        return generic.call(
            frame, "python.maths.round_to_digits", number(x), weak(arrays.integer(ndigits, "the digits"))
        )
    return _rounding("roundeven", frame, x)


@builtin("math", "floor", "floor")
@builtin("math", "ceil", "ceil")
@builtin("math", "trunc", "trunc")
def _rounding(op: str, frame: Frame, x: Operand, /) -> Operand:
    x = scalar(x)
    if not x.type.is_float:
        return x if x.is_rounded or x.type == U64 else weak(cast(x, I64))
    return Scalar(ops.apply(op, x.value), frozenset([DType(I64, is_weak=True)]), is_rounded=True)


@builtin("lang", "fma")
def _fma(frame: Frame, a: Operand, b: Operand, c: Operand, /) -> Operand:
    return strong(ops.apply("fma", *_floats(a, b, c), mode=frame.mode))


@builtin("math", "sqrt")
def _sqrt(frame: Frame, x: Operand, /) -> Operand:
    return _result(ops.apply("sqrt", *_floats(x), mode=frame.mode))


@builtin("math", "fabs")
def _fabs(frame: Frame, x: Operand, /) -> Operand:
    return _result(ops.apply("abs", *_floats(x)))


@builtin("math", "copysign")
def _copysign(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    magnitude, sign = _floats(x, y)
    return _result(ops.apply("copysign", magnitude, ops.bitcast(canonical_bits(frame, sign), sign.type)))


@builtin("math", "isnan", lambda size: ops.ne(size, size))
@builtin("math", "isinf", lambda size: ops.eq(size, math.inf))
@builtin("math", "isfinite", lambda size: ops.lt(size, math.inf))
def _classify(test: Callable[[Value], Value], frame: Frame, x: Operand, /) -> Operand:
    return weak(test(ops.apply("abs", *_floats(x))))


@builtin("math", "log")
def _log(frame: Frame, x: Operand, base: Operand | None = None, /) -> Operand:
    top, *bottom = (library_call(frame, "log", value) for value in _floats(x, *[base] if base else []))
    return _result(ops.apply("div", top, *bottom, mode=frame.mode) if bottom else top)


@builtin("math", "pow")
def _pow(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    base, exponent = _floats(x, y)
    return _result(arithmetic.power(frame, base, exponent, number(y)))


def _of_one(name: str, frame: Frame, x: Operand, /) -> Operand:
    return _result(library_call(frame, name, *_floats(x)))


def _of_two(name: str, frame: Frame, x: Operand, y: Operand, /) -> Operand:
    return _result(library_call(frame, name, *_floats(x, y)))


for _name, _export in stdlib.exports().items():
    if inspect.isbuiltin(getattr(math, _name, None)) and f"math.{_name}" not in REGISTRY and _name not in REGISTRY:
        builtin("math", _name, _name)(_of_one if _export.arity == 1 else _of_two)
