"""`**` and pow. x**y is exp(y log x), where the logarithm needs as many extra bits as the result's exponent has."""

import math
from typing import TypeVar

from msimd_build.compiler.stdlib.coefficients import EXP2, LN2_HIGH, LN2_LOW, POW_LOG2_F32, POW_LOG_F64
from msimd_build.compiler.stdlib.exponentials import (
    BIASED,
    EXP2_IS_NORMAL,
    EXP_IS_NORMAL,
    exponential,
    reduced,
    small_expm1,
)
from msimd_build.compiler.stdlib.floats import Float, add_exact_product, leading, ordered_two_sum, times_sign
from msimd_build.compiler.stdlib.intrinsics import pick, polynomial, unlikely
from msimd_build.compiler.stdlib.logarithms import split
from msimd_build.lang import f32, f64, helper, i32, i64, u32, u64

__all__ = ["integer_power", "pow", "whole_power"]

Integer = TypeVar("Integer", i32, i64, u32, u64)

_TWO_THIRDS_HIGH = 171 / 256
_TWO_THIRDS_LOW = -1 / 768


@helper
def integer_power(base: Integer, exponent: Integer) -> Integer:
    result: Integer = 1
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


@helper
def _positive_power_f32(e: f32, f: f32, y: f32) -> f32:
    s = f64(f) / (2 + f64(f))
    exponent = f64(y) * (f64(e) + s * polynomial(s * s, POW_LOG2_F32))
    rough = f32(exponent)
    counter = rough + BIASED[0]
    r = f32(exponent - f64(counter - BIASED[0]))
    return exponential(counter, r * polynomial(r, EXP2[0]), rough, EXP2_IS_NORMAL[0])


@helper
def long_log(e: f64, f: f64) -> tuple[f64, f64]:
    """The logarithm to 64 bits, as 26 of them and the rest: e ln 2 + 2 s + 2/3 s³ + ..., where s is f / (2 + f)."""
    reciprocal = 1 / (2 + f)
    # So few bits that the cube is exact, even when multiplied by the head of 2/3.
    s_high = leading(f * reciprocal, u64(15))
    f_high = leading(f, u64(26))
    residue = add_exact_product(add_exact_product(f - 2 * s_high, -s_high, f_high), -s_high, f - f_high)
    s_low = residue * reciprocal
    s = s_high + s_low
    square, cube_high = s * s, s_high * s_high * s_high
    cube_low = s_low * (square + s_high * (s + s_high))
    linear, lost_first = ordered_two_sum(e * LN2_HIGH[1], 2 * s_high)
    cubic, lost_second = ordered_two_sum(linear, cube_high * _TWO_THIRDS_HIGH)
    small = (lost_first + lost_second) + e * LN2_LOW[1] + cube_high * _TWO_THIRDS_LOW + cube_low * (2 / 3) + 2 * s_low
    rest = small + (cube_high + cube_low) * square * polynomial(square, POW_LOG_F64)
    high = leading(cubic + rest, u64(26))
    return high, (cubic - high) + rest


@helper
def _positive_power_f64(e: f64, f: f64, y: f64) -> f64:
    log_high, log_low = long_log(e, f)
    y_high = leading(y, u64(26))
    high = y_high * log_high
    low = (y - y_high) * log_high + y * log_low
    counter, r = reduced(high, BIASED[1])
    return exponential(counter, small_expm1(r + low), high, EXP_IS_NORMAL[1])


@helper
def _special_power(x: Float, y: Float, of_size: Float) -> Float:
    """C's rules for negative, zero and non-finite operands. `of_size` is |x|**y, if both are finite and x is not 0."""
    size = abs(x)
    result = of_size
    if size == 0 or size == math.inf or not math.isfinite(y):
        growth = (size - 1) * y
        result = 1 if size == 1 else 0 if growth < 0 else growth * math.inf
    is_whole = math.trunc(y) == y
    if is_whole and math.trunc(y * 0.5) != y * 0.5:
        result = times_sign(result, x)
    if not is_whole and -math.inf < x < 0:
        result = math.nan
    return 1 if x == 1 or y == 0 else result


@helper
def pow(x: Float, y: Float) -> Float:
    e, f = split(abs(x))
    result = pick(x, (_positive_power_f32, _positive_power_f64))(e, f, y)
    if unlikely(not (x > 0 and x + abs(y) < math.inf)):
        result = _special_power(x, y, result)
    return result


@helper
def _product_f32(a: tuple[f64, f64], b: tuple[f64, f64]) -> tuple[f64, f64]:
    return a[0] * b[0], f64(0)  # An f64 has bits to spare already.


@helper
def _product_f64(a: tuple[f64, f64], b: tuple[f64, f64]) -> tuple[f64, f64]:
    """Each number is 26 leading bits and the rest, so the product of the heads is exact."""
    exact = a[0] * b[0]
    head = leading(exact, u64(26))
    return head, (exact - head) + (a[0] * b[1] + a[1] * (b[0] + b[1]))


@helper
def whole_power(x: Float, n: Float) -> Float:
    """`pow` for an exponent from -16 to 16, but not 0. For a constant, only the products that it needs are left."""
    times, count, head = pick(x, (_product_f32, _product_f64)), i64(abs(n)), leading(f64(x), u64(26))
    power = base = head, x - head
    for bit in (8, 4, 2, 1):
        power = times(power, power) if count >= 2 * bit else power
        power = times(power, base) if count >= 2 * bit and count & bit else power
    size = math.copysign(power[0] + power[1], power[0])
    result: Float = 1 / size if n < 0 else size
    if unlikely(x != 0 and not 2.0**-56 < abs(x) < 2.0**56):  # A product might overflow, or a tail underflow.
        result = pow(x, n)
    return result


pow_f32_fast = pow_f64_fast = pow
