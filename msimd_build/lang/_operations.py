"""The loops and built-in operations. The bodies here are for a helper that Python calls."""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar, overload

from msimd_build.lang._types import Array, Array2D, Array3D, DType, u8

T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=float)
Number = TypeVar("Number", int, float)
_Type: TypeAlias = type[T] | DType[T]


def _outside_a_kernel(name: str) -> RuntimeError:
    return RuntimeError(f"{name}() works only within a kernel, not in a function that Python calls")


def _width(x: int) -> int:
    return 8 * int(getattr(x, "itemsize", 8))


def _format(dtype: Any) -> str:
    """Its letter for `struct`."""
    names = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64", "int", "float")
    return "bBhHiIqQfdqd"[names.index(dtype.__name__)] if dtype.__name__ in names else dtype(0).dtype.char


@overload
def foreach(stop: int, /) -> Iterable[int]: ...
@overload
def foreach(start: int, stop: int, step: int = 1, /) -> Iterable[int]: ...
def foreach(*bounds: int) -> Iterable[int]:
    """Like `range`, with the iterations run in SIMD lanes. It gives the same answer, or does not build."""
    return range(*bounds)


@overload
def parallel(stop: int, /, *, independent: bool = False) -> Iterable[int]: ...
@overload
def parallel(start: int, stop: int, step: int = 1, /, *, independent: bool = False) -> Iterable[int]: ...
def parallel(*bounds: int, independent: bool = False) -> Iterable[int]:
    """Like `range`, with the iterations run on threads where they are known to be independent.

    `independent=True` is your promise that they are, and skips the proof and the test.
    """
    return range(*bounds)


def workgroup(size: int, /) -> Iterable[int]:
    """A `foreach` of work-items that can meet at `barrier()` and share `local` memory."""
    return range(size)


def barrier() -> None:
    """Waits for all the work-items of the group. Every one must reach it together."""
    raise _outside_a_kernel("barrier")


@overload
def local(shape: int | tuple[int], dtype: _Type[T], /) -> Array[T]: ...
@overload
def local(shape: tuple[int, int], dtype: _Type[T], /) -> Array2D[T]: ...
@overload
def local(shape: tuple[int, int, int], dtype: _Type[T], /) -> Array3D[T]: ...
def local(shape: int | tuple[int, ...], dtype: _Type[Any], /) -> Any:
    """Zeroed memory for a work-group to share."""
    return zeros(shape, dtype)  # type: ignore[arg-type]


@overload
def empty(shape: int | tuple[int], dtype: _Type[T]) -> Array[T]: ...
@overload
def empty(shape: tuple[int, int], dtype: _Type[T]) -> Array2D[T]: ...
@overload
def empty(shape: tuple[int, int, int], dtype: _Type[T]) -> Array3D[T]: ...
@overload
def empty(shape: int | tuple[int, ...]) -> Any: ...
def empty(shape: int | tuple[int, ...], dtype: _Type[Any] = float) -> Any:
    """A new array with arbitrary contents. Returned to Python, it is a `numpy.ndarray`."""
    import numpy

    return numpy.empty(shape, dtype)


@overload
def zeros(shape: int | tuple[int], dtype: _Type[T]) -> Array[T]: ...
@overload
def zeros(shape: tuple[int, int], dtype: _Type[T]) -> Array2D[T]: ...
@overload
def zeros(shape: tuple[int, int, int], dtype: _Type[T]) -> Array3D[T]: ...
@overload
def zeros(shape: int | tuple[int, ...]) -> Any: ...
def zeros(shape: int | tuple[int, ...], dtype: _Type[Any] = float) -> Any:
    """A new array of zeros. Returned to Python, it is a `numpy.ndarray`."""
    import numpy

    return numpy.zeros(shape, dtype)


@overload
def empty_like(a: T) -> T: ...
@overload
def empty_like(a: object, dtype: _Type[Any]) -> Any: ...
def empty_like(a: object, dtype: _Type[Any] | None = None) -> Any:
    """A new array with another's shape and, by default, element type, and arbitrary contents."""
    import numpy

    return numpy.empty(numpy.shape(a), dtype or numpy.asarray(a).dtype)  # type: ignore[call-overload]


def fma(a: float, b: float, c: float, /) -> float:
    """`a * b + c`, rounded once, on every target."""
    import math
    from fractions import Fraction

    if not (a * b and c and math.isfinite(plain := a * b + c)):
        return a * b + c
    return type(plain)(float(Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))))


def popcount(x: int, /) -> int:
    """The number of bits that are set, in the operand's own width."""
    return u8((int(x) % 2 ** _width(x)).bit_count())


def clz(x: int, /) -> int:
    """The number of leading zero bits, in the operand's own width."""
    return u8(_width(x) - (int(x) % 2 ** _width(x)).bit_length())


def ctz(x: int, /) -> int:
    """The number of trailing zero bits, in the operand's own width."""
    return u8((int(x) & -int(x)).bit_length() - 1 if x else _width(x))


def bitcast(x: float, dtype: _Type[T], /) -> T:
    """The same bits, read as another type of the same size."""
    import struct

    bits = x.tobytes() if hasattr(x, "tobytes") else struct.pack(_format(type(x)), x)
    return dtype(*struct.unpack(_format(dtype), bits))


def lane_id() -> int:
    """This iteration's lane. Like all lane operations, it needs `@kernel(width=...)`."""
    raise _outside_a_kernel("lane_id")


def lane_count() -> int:
    """The kernel's width."""
    raise _outside_a_kernel("lane_count")


def shuffle(value: Scalar, lane: int, /) -> Scalar:
    """`value` as it is in another lane, which each lane picks for itself. An inactive lane gives 0."""
    raise _outside_a_kernel("shuffle")


def broadcast(value: Scalar, lane: int, /) -> Scalar:
    """`value` as it is in one lane."""
    raise _outside_a_kernel("broadcast")


def lane_sum(value: Number, /) -> Number:
    """The sum over the active lanes."""
    raise _outside_a_kernel("lane_sum")


def lane_scan(value: Number, /) -> Number:
    """The sum over the active lanes up to and including this one."""
    raise _outside_a_kernel("lane_scan")


def lane_any(condition: bool, /) -> bool:
    """Whether the condition holds in any active lane."""
    raise _outside_a_kernel("lane_any")


def lane_all(condition: bool, /) -> bool:
    """Whether the condition holds in every active lane."""
    raise _outside_a_kernel("lane_all")
