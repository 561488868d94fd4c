"""The elementwise functions, each written for numbers. The operators on arrays are among them.

Operands are converted to the first type that can hold them all, as NumPy picks a loop: among `FLOAT`, say, if they
are annotated `Float`. For `Any`, integers are passed as they are.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import is_constant, refuse, rounded
from msimd_build.lang import bitcast, f32, f64, i8, i16, i32, i64, popcount, u8, u16, u32, u64

__all__ = [
    "abs_",
    "absolute",
    "acos",
    "acosh",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_count",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "equal",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "gcd",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "lcm",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow_",
    "power",
    "rad2deg",
    "radians",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "spacing",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
]

Float: TypeAlias = Any
Double: TypeAlias = Any
Integer: TypeAlias = Any
Bits: TypeAlias = Any
Real: TypeAlias = Any
Number: TypeAlias = Any

FLOAT = (f32, f64)
DOUBLE = (f64,)
INTEGER = (i8, u8, i16, u16, i32, u32, i64, u64)
BITS = (bool, i8, u8, i16, u16, i32, u32, i64, u64)
REAL = (i8, u8, i16, u16, i32, u32, i64, u64, f32, f64)
NUMBER = (bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64)


def _refuse_bool(x: Any) -> None:
    if x.dtype.kind == "b":
        refuse("NumPy does not subtract or negate bools", "use `^` or `~`, or convert them with `.astype(np.int8)`")


def add(a: Number, b: Number) -> Any:
    return a | b if a.dtype.kind == "b" else a.dtype(a + b)


def subtract(a: Number, b: Number) -> Any:
    _refuse_bool(a)
    return a.dtype(a - b)


def multiply(a: Number, b: Number) -> Any:
    return a & b if a.dtype.kind == "b" else a.dtype(a * b)


def divide(a: Any, b: Any) -> Any:
    return a / b


def floor_divide(a: Real, b: Real) -> Any:
    return a.dtype(a // b if a.dtype.kind == "f" or b != 0 else a.dtype(0))


def remainder(a: Real, b: Real) -> Any:
    return a.dtype(a % b if a.dtype.kind == "f" or b != 0 else a.dtype(0))


def fmod(a: Real, b: Real) -> Any:
    if a.dtype.kind == "f":
        return math.fmod(a, b)
    rest = remainder(a, b)
    return a.dtype(rest - b) if (rest != 0) & ((a < 0) != (b < 0)) else rest


def power(a: Real, b: Real) -> Any:
    if not is_constant(b):
        return a.dtype(a**b)
    if a.dtype.kind == "f":
        return math.sqrt(a) if b == 0.5 else math.pow(a, b) if is_constant(a) else a ** float(b)
    return a.dtype(a ** int(b))


def float_power(a: Double, b: Double) -> Any:
    return power(a, b)


def negative(x: Number) -> Any:
    _refuse_bool(x)
    return x.dtype(-x)


def positive(x: Number) -> Any:
    _refuse_bool(x)
    return x


def conjugate(x: Real) -> Any:
    return x


def absolute(x: Number) -> Any:
    return x.dtype(abs(x))


def sign(x: Number) -> Any:
    _refuse_bool(x)
    return x if x != x else x.dtype((x > 0) - (x < 0))


def signbit(x: Float) -> Any:
    return math.copysign(1.0, x) < 0


def heaviside(x: Float, at_zero: Float) -> Any:
    return x if x != x else at_zero if x == 0 else x.dtype(x > 0)


def square(x: Real) -> Any:
    return x.dtype(x * x)


def reciprocal(x: Number) -> Any:
    if x.dtype.kind != "f":
        refuse("the reciprocal of an integer is an integer to NumPy", "write `1 / x`")
    return 1 / x


def log(x: Float) -> Any:
    return math.log(x)


def sqrt(x: Float) -> Any:
    return math.sqrt(x)


def cbrt(x: Float) -> Any:
    return math.cbrt(x)


def exp(x: Float) -> Any:
    return math.exp(x)


def exp2(x: Float) -> Any:
    return math.exp2(x)


def expm1(x: Float) -> Any:
    return math.expm1(x)


def log2(x: Float) -> Any:
    return math.log2(x)


def log10(x: Float) -> Any:
    return math.log10(x)


def log1p(x: Float) -> Any:
    return math.log1p(x)


def sin(x: Float) -> Any:
    return math.sin(x)


def cos(x: Float) -> Any:
    return math.cos(x)


def tan(x: Float) -> Any:
    return math.tan(x)


def sinh(x: Float) -> Any:
    return math.sinh(x)


def cosh(x: Float) -> Any:
    return math.cosh(x)


def tanh(x: Float) -> Any:
    return math.tanh(x)


def asin(x: Float) -> Any:
    return math.asin(x)


def acos(x: Float) -> Any:
    return math.acos(x)


def atan(x: Float) -> Any:
    return math.atan(x)


def asinh(x: Float) -> Any:
    return math.asinh(x)


def acosh(x: Float) -> Any:
    return math.acosh(x)


def atanh(x: Float) -> Any:
    return math.atanh(x)


def fabs(x: Float) -> Any:
    return math.fabs(x)


def isnan(x: Float) -> Any:
    return math.isnan(x)


def isinf(x: Float) -> Any:
    return math.isinf(x)


def isfinite(x: Float) -> Any:
    return math.isfinite(x)


def atan2(a: Float, b: Float) -> Any:
    return math.atan2(a, b)


def hypot(a: Float, b: Float) -> Any:
    return math.hypot(a, b)


def copysign(a: Float, b: Float) -> Any:
    return math.copysign(a, b)


def radians(x: Float) -> Any:
    return x * (math.pi / 180)


def degrees(x: Float) -> Any:
    return x * (180 / math.pi)


def nextafter(a: Float, b: Float) -> Any:
    unsigned = u32 if a.dtype == f32 else u64
    bits = bitcast(a, unsigned)
    neighbour = bitcast(unsigned(bits + 1 if (a < b) == (a > 0) else bits - 1), a.dtype)
    least = copysign(np.finfo(a.dtype).smallest_subnormal, b)
    return a + b if (a != a) | (b != b) else b if a == b else least if a == 0 else neighbour


def spacing(x: Float) -> Any:
    return nextafter(x, x.dtype(-math.inf if x < 0 else math.inf)) - x


def logaddexp(a: Float, b: Float) -> Any:
    gap = a.dtype(0) if a == b else -abs(a - b)
    return maximum(a, b) + math.log1p(math.exp(gap))


def floor(x: Number) -> Any:
    return rounded("floor", x) if x.dtype.kind == "f" else x


def ceil(x: Number) -> Any:
    return rounded("ceil", x) if x.dtype.kind == "f" else x


def trunc(x: Number) -> Any:
    return rounded("trunc", x) if x.dtype.kind == "f" else x


def rint(x: Float) -> Any:
    return rounded("roundeven", x)


def maximum(a: Number, b: Number) -> Any:
    return a if a != a else max(b, a)


def minimum(a: Number, b: Number) -> Any:
    return a if a != a else min(b, a)


def fmax(a: Number, b: Number) -> Any:
    return b if a != a else max(a, b)


def fmin(a: Number, b: Number) -> Any:
    return b if a != a else min(a, b)


def _magnitude(x: Any) -> Any:
    return u64(abs(x))


def gcd(a: Integer, b: Integer) -> Any:
    larger, smaller = _magnitude(a), _magnitude(b)
    while smaller != 0:
        larger, smaller = smaller, larger % smaller
    return a.dtype(larger)


def lcm(a: Integer, b: Integer) -> Any:
    return a.dtype(_magnitude(a) // max(_magnitude(gcd(a, b)), 1) * _magnitude(b))


def equal(a: Any, b: Any) -> Any:
    return a == b


def not_equal(a: Any, b: Any) -> Any:
    return a != b


def less(a: Any, b: Any) -> Any:
    return a < b


def less_equal(a: Any, b: Any) -> Any:
    return a <= b


def greater(a: Any, b: Any) -> Any:
    return a > b


def greater_equal(a: Any, b: Any) -> Any:
    return a >= b


def logical_and(a: Any, b: Any) -> Any:
    return bool(a) & bool(b)


def logical_or(a: Any, b: Any) -> Any:
    return bool(a) | bool(b)


def logical_xor(a: Any, b: Any) -> Any:
    return bool(a) != bool(b)


def logical_not(x: Any) -> Any:
    return not x


def bitwise_and(a: Bits, b: Bits) -> Any:
    return a & b


def bitwise_or(a: Bits, b: Bits) -> Any:
    return a | b


def bitwise_xor(a: Bits, b: Bits) -> Any:
    return a ^ b


def invert(x: Bits) -> Any:
    return not x if x.dtype.kind == "b" else ~x


def left_shift(a: Integer, b: Integer) -> Any:
    return a.dtype(a << b)


def right_shift(a: Integer, b: Integer) -> Any:
    return a.dtype(a >> b)


def bitwise_count(x: Integer) -> Any:
    return popcount(_magnitude(x))


abs_ = absolute
bitwise_not = invert
conj = conjugate
mod = remainder
pow_ = power
true_divide = divide
arcsin, arccos, arctan, arctan2 = asin, acos, atan, atan2
arcsinh, arccosh, arctanh = asinh, acosh, atanh
deg2rad, rad2deg = radians, degrees
