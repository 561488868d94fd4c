"""What only the library may call. `stdlib/intrinsics.py` describes each."""

import math
from functools import partial, reduce

from msimd_build.compiler.frontend.builtins.registry import builtin, scalar_type
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Literal, Nothing, Operand, Scalar, Text, Tuple, strong
from msimd_build.compiler.frontend.promotion import cast, number, truth, value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import make
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error


@builtin("intrinsics", "has_fma")
def _has_fma(frame: Frame) -> Operand:
    return Literal(frame.unit.has_fma)


@builtin("intrinsics", "truncate")
def _truncate(frame: Frame, x: Operand, dtype: Operand, /) -> Operand:
    return strong(make("convert", scalar_type(dtype), (value_of(x),), "in range"))


@builtin("intrinsics", "pick")
def _pick(frame: Frame, x: Operand, pair: Operand, /) -> Operand:
    assert isinstance(pair, Tuple)
    type = value_of(x).type
    item = pair.items[type.bits == 64]
    if isinstance(item, Literal) and not isinstance(item.number, bool):
        return strong(cast(item, type if isinstance(item.number, float) else type.as_unsigned()))
    return item


@builtin("intrinsics", "polynomial")
def _polynomial(frame: Frame, x: Operand, coefficients: Operand, /) -> Operand:
    def step(at: Value, high: Value, low: Value) -> Value:
        is_exact = high.op == "const" and abs(math.frexp(high.constant)[0]) == 0.5
        if is_exact and frame.unit.has_fma:
            return ops.apply("fma", at, high, low)
        return ops.apply("add", ops.apply("mul", high, at, mode=frame.mode), low, mode=frame.mode)

    assert isinstance(coefficients, Tuple)
    at = value_of(x)
    terms = [cast(number(item), at.type) for item in coefficients.items]
    if len(terms) > 6:  # two chains in x², for half the latency
        square = ops.apply("mul", at, at, mode=frame.mode)
        terms[1:] = [reduce(partial(step, square), terms[first::2][::-1]) for first in (1, 2)]
    return strong(reduce(partial(step, at), terms[::-1]))


@builtin("intrinsics", "is_constant")
def _is_constant(frame: Frame, x: Operand, /) -> Operand:
    return Literal(isinstance(x, Literal) or (isinstance(x, Scalar) and x.value.op == "const"))


@builtin("intrinsics", "in_lanes")
def _in_lanes(frame: Frame) -> Operand:
    return Literal(bool(frame.nesting.lanes))


@builtin("intrinsics", "unevaluated")
def _unevaluated(frame: Frame, function: Operand, /) -> Operand:
    with frame.unit.collect():
        return frame.unit.call(frame, function, [], {})


@builtin("intrinsics", "require")
def _require(frame: Frame, condition: Operand, exception: Text, message: Text, /, *numbers: Operand) -> Operand:
    frame.check(truth(condition), exception.text, message.text, *(cast(number(each), I64) for each in numbers))
    return Nothing()


@builtin("intrinsics", "refuse")
def _refuse(frame: Frame, cause: Text, remedy: Text | None = None, /) -> Operand:
    raise error(cause.text, remedy.text if remedy else "")
