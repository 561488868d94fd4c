"""What `stdlib/numpy/` builds on. `stdlib/intrinsics.py` describes each."""

import math
from collections.abc import Callable
from dataclasses import replace

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.frontend import array_likes, arrays, dtypes, elementwise, views
from msimd_build.compiler.frontend.builtins.registry import builtin, scalar_type
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    Axis,
    Literal,
    Nothing,
    Number,
    Operand,
    Text,
    Tuple,
    TypeName,
    View,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value

_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "roundeven": round,
}


@builtin("intrinsics", "tabulate")
def _tabulate(frame: Frame, shape: Operand, element: Operand, /, *, in_lanes: Operand | None = None) -> Operand:
    lengths, outer = arrays.checked_shape(frame, shape), frame.nesting
    if lengths and in_lanes == Literal(True) and not outer.lanes:
        frame.nesting = outer._replace(lanes="foreach")
    try:
        return elementwise.tabulate(frame, lengths, lambda at: frame.unit.call(frame, element, list(map(weak, at)), {}))
    finally:
        frame.nesting = outer


@builtin("intrinsics", "apply")
def _apply(frame: Frame, function: Operand, /, *operands: Operand) -> Operand:
    match operands:
        case [View() as array] if not frame.author.definition and function == TypeName(array.element):
            return array  # a constant needs no copy
    return elementwise.apply(frame, lambda *items: frame.unit.call(frame, function, list(items), {}), operands)


@builtin("intrinsics", "reindexed")
def _reindexed(frame: Frame, a: View, shape: Operand, indices: Operand, /) -> Operand:
    lengths = arrays.checked_shape(frame, shape)

    def starts(moved: int | None) -> tuple[Value, ...]:
        found = frame.unit.call(frame, indices, [Literal(int(axis == moved)) for axis in range(len(lengths))], {})
        assert isinstance(found, Tuple)
        return views.at(a, [arrays.integer(each, "an index") for each in found.items]).starts

    first = starts(None)
    axes = [
        Axis(
            length,
            tuple((Polynomial.of(x) - Polynomial.of(y)).value() for x, y in zip(starts(axis), first, strict=True)),
        )
        for axis, length in enumerate(lengths)
    ]
    return views.with_axes(replace(a, starts=first), axes)


@builtin("intrinsics", "reshaped")
def _reshaped(frame: Frame, a: View, shape: Operand, /) -> Operand:
    return arrays.read(frame, views.reshaped(a, arrays.checked_shape(frame, shape)))


@builtin("intrinsics", "is_contiguous")
def _is_contiguous(frame: Frame, a: View, /) -> Operand:
    return weak(views.is_contiguous(a))


@builtin("intrinsics", "callers_run")
def _callers_run(frame: Frame, a: View, /) -> Operand:
    frame.emit(s.AskLayout(run := Temp(I64, "run"), views.first_element(a).flat()))
    return weak(run)


@builtin("intrinsics", "has_one_axis")
def _has_one_axis(frame: Frame, a: Operand, /) -> Operand:
    return Literal(isinstance(a, View) and len(a.axes) == 1 and not a.true_shape)


@builtin("intrinsics", "is_inside")
def _is_inside(frame: Frame, index: Operand, length: Operand, /) -> Operand:
    return weak(ops.inside(value_of(index), value_of(length)))


@builtin("intrinsics", "has_dense_rows")
def _has_dense_rows(frame: Frame, a: View, /) -> Operand:
    return Literal(views.strides(a)[-1] is ops.ONE)


@builtin("intrinsics", "as_array")
def _as_array(frame: Frame, value: Operand, dtype: Operand | None = None, /) -> Operand:
    return array_likes.as_array(frame, value, scalar_type(dtype) if dtype and dtype != Nothing() else None)


@builtin("intrinsics", "with_rank")
def _with_rank(frame: Frame, a: Operand, /) -> Operand:
    return views.flat_if_any_rank(a) if isinstance(a, View) else a


@builtin("intrinsics", "is_python_number")
def _is_python_number(frame: Frame, x: Operand, /) -> Operand:
    return Literal(isinstance(x, Number) and dtypes.are_weak(x.dtypes))


@builtin("intrinsics", "rounded")
def _rounded(frame: Frame, how: Text, x: Operand, /) -> Operand:
    value = value_of(x)
    if value.op == "const" and math.isfinite(value.constant):
        return strong(const(value.type, math.copysign(_ROUNDINGS[how.text](value.constant), value.constant)))
    return strong(ops.apply(how.text, value))
