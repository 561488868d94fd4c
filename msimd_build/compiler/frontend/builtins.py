"""The functions that a kernel can call without defining them."""

import ast
import builtins
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from msimd_build.compiler.frontend import arithmetic, arrays, library
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Group, Literal, Nothing, Operand, Scalar, TypeName, View
from msimd_build.compiler.frontend.promotion import (
    Number,
    cast,
    narrowest,
    number,
    truth,
    type_of,
    unify,
    value_of,
    widened,
)
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const, make
from msimd_build.compiler.tree.types import F64, I64, U8, Type
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.errors import error

Handler = Callable[..., Operand]

_LIBRARY_FUNCTIONS = (
    *("cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "erf"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
)


def call(frame: Frame, name: str, arguments: list[Operand], keywords: dict[str, Operand]) -> Operand:
    handler = FUNCTIONS[name]
    try:
        inspect.signature(handler).bind(frame, *arguments, **keywords)
    except TypeError as problem:
        raise error(f"wrong arguments for {name}(): {problem}") from None
    literals = [argument for argument in arguments if isinstance(argument, Literal)]
    in_python = getattr(math, name[5:]) if name.startswith("math.") else getattr(builtins, name, None)
    if in_python and name not in ("pow", "divmod") and len(literals) == len(arguments) and not keywords:
        return arithmetic.fold(in_python, *literals)
    return handler(frame, *arguments, **keywords)


def _type(operand: Operand) -> Type:
    if not isinstance(operand, TypeName):
        raise error(f"this needs a scalar type, such as f32, but gets {operand.describe()}")
    return operand.type


def _floats(*operands: Operand) -> list[Value]:
    return arithmetic.as_floats(*map(number, operands))


def _len(frame: Frame, x: Operand, /) -> Operand:
    if isinstance(x, Group):
        return Scalar(const(I64, len(x.items))) if frame.definition else Literal(len(x.items))
    if not isinstance(x, View):
        raise error(f"{x.describe()} has no length")
    return Scalar(x.shape[0])


def _abs(frame: Frame, x: Operand, /) -> Operand:
    (value,) = unify(number(x))
    return Scalar(value if value.type.kind == "u" else ops.apply("abs", value))


def _divmod(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    return Group((arithmetic.binary(frame, ast.FloorDiv(), x, y), arithmetic.binary(frame, ast.Mod(), x, y)))


def _extreme(op: str, frame: Frame, first: Operand, /, *others: Operand) -> Operand:
    operands = first.items if isinstance(first, Group) and not others else (first, *others)
    if len(operands) < 2:
        raise error(f"{op}() takes two or more numbers", f"for an array, write `m = {op}(m, x[i])` in a `foreach`")

    def pick(a: Number, b: Number) -> Number:
        return Scalar(ops.apply(op, *unify(a, b), mode=frame.mode), narrowest(a, b))

    numbers = [number(operand) for operand in operands]
    return reduce(pick, sorted(numbers, key=lambda operand: isinstance(operand, Literal)))


def _round(frame: Frame, x: Operand, digits: Operand | None = None, /) -> Operand:
    if digits:
        raise error("a kernel's round() takes no digits", "scale it, as in `round(x * 100) / 100`")
    return _rounding("roundeven", frame, x) if type_of(number(x)).is_float else Scalar(unify(number(x))[0])


def _rounding(op: str, frame: Frame, x: Operand, /) -> Operand:
    (value,) = _floats(x)
    has_instruction = frame.unit.target.features & {"sse4.1", "neon"}
    return Scalar(ops.apply(op, value) if has_instruction else library.call(frame, op, value))


def _has_fma(frame: Frame) -> Literal:
    return Literal(bool(frame.unit.target.features & {"fma", "neon"}))


def _fma(frame: Frame, a: Operand, b: Operand, c: Operand, /) -> Operand:
    x, y, z = _floats(a, b, c)
    if _has_fma(frame).number:
        return Scalar(ops.apply("fma", x, y, z))
    return Scalar(ops.add(ops.mul(x, y), z) if frame.options.fastmath else library.call(frame, "fma", x, y, z))


def _count_bits(op: str, frame: Frame, x: Operand, /) -> Operand:
    value = value_of(x)
    if not value.type.is_integer:
        raise error(f"{op}() needs an integer, but gets {value.type}")
    return Scalar(ops.convert(ops.apply(op, value), widened(value.type)), fits=U8)


def _canonical(frame: Frame, value: Value) -> Value:
    """CPUs differ in the sign and payload of the NaNs that they make, so those bits must never be seen."""
    if not value.type.is_float or frame.in_library or frame.options.fastmath:
        return value
    bits = value.type.as_unsigned()
    quiet_nan = {32: 0x7FC << 20, 64: 0x7FF8 << 48}[bits.bits]
    return ops.select(ops.eq(value, value), ops.bitcast(value, bits), quiet_nan)


def _bitcast(frame: Frame, x: Operand, dtype: Operand, /) -> Operand:
    wanted = _type(dtype)
    if isinstance(x, Literal) and wanted.bits >= 32:
        integer = wanted.as_signed() if x.number < 0 else wanted.as_unsigned()
        x = Scalar(cast(x, Type("f", wanted.bits) if isinstance(x.number, float) else integer))
    value = value_of(x)
    if value.type.bits != wanted.bits or wanted.is_bool:
        raise error(
            f"bitcast() keeps the bits, but {value.type} and {wanted} differ in size", "convert the value first"
        )
    if value.type.is_integer and wanted.is_integer:
        return Scalar(ops.convert(value, wanted))
    return Scalar(ops.bitcast(_canonical(frame, value), wanted))


def _copysign(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    magnitude, sign = _floats(x, y)
    return Scalar(ops.apply("copysign", magnitude, ops.bitcast(_canonical(frame, sign), sign.type)))


def _instruction(op: str, frame: Frame, x: Operand, /) -> Operand:
    return Scalar(ops.apply(op, *_floats(x), mode=frame.mode if op == "sqrt" else None))


def _classify(test: Callable[[Value], Value], frame: Frame, x: Operand, /) -> Operand:
    return Scalar(test(ops.apply("abs", *_floats(x))))


def _of_one(name: str, frame: Frame, x: Operand, /) -> Operand:
    return Scalar(library.call(frame, name, *_floats(x)))


def _of_two(name: str, frame: Frame, x: Operand, y: Operand, /) -> Operand:
    return Scalar(library.call(frame, name, *_floats(x, y)))


def _log(frame: Frame, x: Operand, base: Operand | None = None, /) -> Operand:
    if base is None:
        return _of_one("log", frame, x)
    top, bottom = (library.call(frame, "log", value) for value in _floats(x, base))
    return Scalar(ops.apply("div", top, bottom, mode=frame.mode))


def _pow(frame: Frame, x: Operand, y: Operand, /) -> Operand:
    base, exponent = _floats(x, y)
    if y == Literal(0.5):  # unlike `** 0.5`, this is not sqrt at -0 and -inf
        y = Scalar(exponent)
    return Scalar(arithmetic.power(frame, base, exponent, number(y)))


def _new_array(zeroed: bool, frame: Frame, shape: Operand, dtype: Operand = TypeName(F64)) -> Operand:  # noqa: B008
    extents = shape.items if isinstance(shape, Group) else (shape,)
    if not 1 <= len(extents) <= 3:
        raise error("an array has one to three axes")
    lengths = [arrays.clamped_integer(extent, "a length") for extent in extents]
    return _allocate(frame, lengths, _type(dtype), zeroed)


def _empty_like(frame: Frame, a: Operand, dtype: Operand | None = None) -> Operand:
    if not isinstance(a, View):
        raise error(f"empty_like() needs an array, but gets {a.describe()}")
    view = _allocate(frame, list(a.shape), _type(dtype) if dtype else a.element, zeroed=False)
    return replace(view, true_shape=a.true_shape)


def _allocate(frame: Frame, shape: list[Value], element: Type, zeroed: bool) -> View:
    if lanes := frame.unit.lanes:
        raise error(
            f"an array cannot be made inside a `{lanes.kind}`",
            "make it before the loop, with a row for each iteration if they each need their own",
        )
    return arrays.allocate(frame, shape, element, zeroed)


def _barrier(frame: Frame) -> Operand:
    lanes = frame.unit.lanes
    if not lanes or lanes.kind != "workgroup":
        raise error("barrier() is only for work-items", "put it inside `for t in workgroup(n)`")
    frame.emit(s.Barrier())
    return Nothing()


def _stated_width(frame: Frame, name: str) -> int:
    lanes = frame.unit.lanes
    if not lanes and name != "lane_count":
        raise error(f"{name}() is outside any loop over lanes", "put it inside a `foreach` or `workgroup`")
    width = lanes.width if lanes else frame.options.width
    if width is None:
        raise error(
            f"the result of {name}() depends on the vector width, but kernel {frame.unit.name}() states none",
            "state it, as in `@kernel(width=8)`",
        )
    return width


def _lane_id(frame: Frame) -> Operand:
    width = _stated_width(frame, "lane_id")
    assert frame.unit.lanes
    return Scalar(ops.and_(frame.unit.lanes.index, width - 1))


def _across_lanes(frame: Frame, name: str, *operands: Value) -> Operand:
    _stated_width(frame, name)
    result = temp(operands[0].type, name)
    frame.emit(s.LaneOperation(result, name, operands))
    return Scalar(result)


def _from_lane(name: str, frame: Frame, v: Operand, lane: Operand, /) -> Operand:
    return _across_lanes(frame, name, value_of(v), arrays.integer(lane, "a lane"))


def _truncate(frame: Frame, x: Operand, dtype: Operand, /) -> Operand:
    return Scalar(make("convert", _type(dtype), (value_of(x),), "in range"))


def _pick(frame: Frame, x: Operand, pair: Operand, /) -> Operand:
    assert isinstance(pair, Group)
    type = value_of(x).type
    item = pair.items[type.bits == 64]
    if isinstance(item, Literal) and not isinstance(item.number, bool):
        return Scalar(cast(item, type if isinstance(item.number, float) else type.as_unsigned()))
    return item


def _polynomial(frame: Frame, x: Operand, coefficients: Operand, /) -> Operand:
    def step(at: Value, high: Value, low: Value) -> Value:
        is_exact = high.op == "const" and abs(math.frexp(high.constant)[0]) == 0.5
        if is_exact and _has_fma(frame).number:
            return ops.apply("fma", at, high, low)
        return ops.apply("add", ops.apply("mul", high, at, mode=frame.mode), low, mode=frame.mode)

    assert isinstance(coefficients, Group)
    at = value_of(x)
    terms = [cast(number(item), at.type) for item in coefficients.items]
    if len(terms) > 6:  # two chains in x², for half the latency
        square = ops.apply("mul", at, at, mode=frame.mode)
        terms[1:] = [reduce(partial(step, square), terms[first::2][::-1]) for first in (1, 2)]
    return Scalar(reduce(partial(step, at), terms[::-1]))


FUNCTIONS: dict[str, Handler] = {
    "len": _len,
    "abs": _abs,
    "round": _round,
    "pow": lambda frame, x, y, /: arithmetic.binary(frame, ast.Pow(), x, y),
    "divmod": _divmod,
    **{op: partial(_extreme, op) for op in ("min", "max")},
    "fma": _fma,
    "bitcast": _bitcast,
    **{op: partial(_count_bits, op) for op in ("popcount", "clz", "ctz")},
    "empty": partial(_new_array, False),
    "zeros": partial(_new_array, True),
    "empty_like": _empty_like,
    "local": lambda frame, shape, dtype, /: _new_array(True, frame, shape, dtype),
    "barrier": _barrier,
    "lane_id": _lane_id,
    "lane_count": lambda frame: Scalar(const(I64, _stated_width(frame, "lane_count"))),
    **{name: partial(_from_lane, name) for name in ("shuffle", "broadcast")},
    "lane_sum": lambda frame, v, /: _across_lanes(frame, "lane_sum", *unify(number(v))),
    "lane_scan": lambda frame, v, /: _across_lanes(frame, "lane_scan", *unify(number(v))),
    "lane_any": lambda frame, c, /: _across_lanes(frame, "lane_any", truth(c)),
    "lane_all": lambda frame, c, /: _across_lanes(frame, "lane_all", truth(c)),
    "math.sqrt": partial(_instruction, "sqrt"),
    "math.fabs": partial(_instruction, "abs"),
    "math.copysign": _copysign,
    **{f"math.{op}": partial(_rounding, op) for op in ("floor", "ceil", "trunc")},
    "math.isnan": partial(_classify, lambda size: ops.ne(size, size)),
    "math.isinf": partial(_classify, lambda size: ops.eq(size, math.inf)),
    "math.isfinite": partial(_classify, lambda size: ops.lt(size, math.inf)),
    "math.log": _log,
    "math.pow": _pow,
    **{f"math.{name}": partial(_of_one, name) for name in _LIBRARY_FUNCTIONS},
    **{f"math.{name}": partial(_of_two, name) for name in ("atan2", "hypot")},
    # For the library alone; `stdlib/intrinsics.py` describes them.
    "has_fma": _has_fma,
    "truncate": _truncate,
    "pick": _pick,
    "polynomial": _polynomial,
}
