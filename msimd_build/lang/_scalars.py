"""The scalar types, as Python meets them. Calling one converts as a kernel does, and gives a NumPy number."""

import sys
from typing import Any


class ScalarType(type):
    @property
    def dtype(cls) -> Any:
        """With this, NumPy takes the class wherever it takes a dtype."""
        import numpy

        name = cls.__name__
        return numpy.dtype("bfloat16" if name == "bf16" else f"{name[0]}{int(name[1:]) // 8}")

    def __call__(cls, value: Any = 0, *imaginary: float) -> Any:
        name = cls.__name__
        if getattr(value, "ndim", 0):
            return value.astype(cls.dtype)
        if name == "bf16":  # NumPy has none of its own.
            return f32(rounded(float(value), name))
        number: Any = complex(value, *imaginary) if name[0] == "c" else value
        number = to_integer(value, int(name[1:]), name[0] == "i") if name[0] in "iu" else number
        if sys.modules.get("numpy") or _has_numpy():
            return cls.dtype.type(number)
        if name == "c64":
            return super().__call__(f32(number.real), f32(number.imag))
        return super().__call__(rounded(float(number), name) if name in _FORMATS else number)


_FORMATS = {"f16": (11, 16), "bf16": (8, 128), "f32": (24, 128)}  # binary digits, and the power of two that overflows


def rounded(number: float, type_name: str) -> float:
    """It rounds once, even an integer that no double holds."""
    import math

    (digits, top), size = _FORMATS[type_name], abs(number)
    if number != number or number == 0:
        return float(number)
    if size < 2.0**top:
        if isinstance(size, int) and (excess := size.bit_length() - 53) > 0:
            size = (size >> excess | (size % (1 << excess) != 0)) << excess
        last_place = max(math.frexp(size)[1], 3 - top) - digits
        size = math.ldexp(round(math.ldexp(size, -last_place)), last_place)
    return (size if size < 2.0**top else math.inf) * (-1.0 if number < 0 else 1.0)


def to_integer(value: Any, bits: int, is_signed: bool) -> int:
    """An integer wraps. A float is truncated and saturates, and NaN gives 0."""
    lowest = -(1 << bits - 1) if is_signed else 0
    if hasattr(value, "__index__"):
        return (int(value) - lowest) % (1 << bits) + lowest
    return 0 if value != value else int(max(lowest, min(float(value), lowest + (1 << bits) - 1)))


def _has_numpy() -> bool:
    try:
        import numpy  # noqa: F401
    except ImportError:
        return False
    return True


i8, i16, i32, i64, u8, u16, u32, u64 = (
    ScalarType(f"{sign}{bits}", (int,), {"__module__": __name__}) for sign in "iu" for bits in (8, 16, 32, 64)
)
f16, bf16, f32, f64 = (ScalarType(name, (float,), {"__module__": __name__}) for name in ("f16", "bf16", "f32", "f64"))
c64, c128 = (ScalarType(name, (complex,), {"__module__": __name__}) for name in ("c64", "c128"))
