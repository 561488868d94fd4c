"""The loops and built-in operations. Only the compiler gives them a meaning."""

from collections.abc import Iterable
from typing import Any, TypeVar, overload

from msimd_build.lang._types import Array, Array2D, Array3D

T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=float)
Number = TypeVar("Number", int, float)


def _outside_a_kernel(name: str) -> RuntimeError:
    return RuntimeError(f"{name}() works only in a compiled @kernel or @helper, not in ordinary Python")


@overload
def foreach(stop: int, /) -> Iterable[int]: ...
@overload
def foreach(start: int, stop: int, step: int = 1, /) -> Iterable[int]: ...
def foreach(*bounds: int) -> Iterable[int]:
    """Like `range`, with the iterations run in SIMD lanes. It gives the same answer, or does not build."""
    raise _outside_a_kernel("foreach")


@overload
def parallel(stop: int, /) -> Iterable[int]: ...
@overload
def parallel(start: int, stop: int, step: int = 1, /) -> Iterable[int]: ...
def parallel(*bounds: int) -> Iterable[int]:
    """Like `range`, with the iterations run on threads. They must be independent."""
    raise _outside_a_kernel("parallel")


def workgroup(size: int, /) -> Iterable[int]:
    """A `foreach` of work-items that can meet at `barrier()` and share `local` memory."""
    raise _outside_a_kernel("workgroup")


def barrier() -> None:
    """Waits for all the work-items of the group. Every one must reach it together."""
    raise _outside_a_kernel("barrier")


@overload
def local(shape: int | tuple[int], dtype: type[T], /) -> Array[T]: ...
@overload
def local(shape: tuple[int, int], dtype: type[T], /) -> Array2D[T]: ...
@overload
def local(shape: tuple[int, int, int], dtype: type[T], /) -> Array3D[T]: ...
def local(shape: int | tuple[int, ...], dtype: type, /) -> Any:
    """Zeroed memory for a work-group to share."""
    raise _outside_a_kernel("local")


@overload
def empty(shape: int | tuple[int], dtype: type[T]) -> Array[T]: ...
@overload
def empty(shape: tuple[int, int], dtype: type[T]) -> Array2D[T]: ...
@overload
def empty(shape: tuple[int, int, int], dtype: type[T]) -> Array3D[T]: ...
@overload
def empty(shape: int | tuple[int, ...]) -> Any: ...
def empty(shape: int | tuple[int, ...], dtype: type = float) -> Any:
    """A new array with arbitrary contents. Returned to Python, it is a `numpy.ndarray`."""
    raise _outside_a_kernel("empty")


@overload
def zeros(shape: int | tuple[int], dtype: type[T]) -> Array[T]: ...
@overload
def zeros(shape: tuple[int, int], dtype: type[T]) -> Array2D[T]: ...
@overload
def zeros(shape: tuple[int, int, int], dtype: type[T]) -> Array3D[T]: ...
@overload
def zeros(shape: int | tuple[int, ...]) -> Any: ...
def zeros(shape: int | tuple[int, ...], dtype: type = float) -> Any:
    """A new array of zeros. Returned to Python, it is a `numpy.ndarray`."""
    raise _outside_a_kernel("zeros")


@overload
def empty_like(a: T) -> T: ...
@overload
def empty_like(a: object, dtype: type) -> Any: ...
def empty_like(a: object, dtype: type | None = None) -> Any:
    """A new array with another's shape and, by default, element type, and arbitrary contents."""
    raise _outside_a_kernel("empty_like")


def fma(a: float, b: float, c: float, /) -> float:
    """`a * b + c`, rounded once, on every target."""
    raise _outside_a_kernel("fma")


def popcount(x: int, /) -> int:
    """The number of bits that are set, in the operand's own width."""
    raise _outside_a_kernel("popcount")


def clz(x: int, /) -> int:
    """The number of leading zero bits, in the operand's own width."""
    raise _outside_a_kernel("clz")


def ctz(x: int, /) -> int:
    """The number of trailing zero bits, in the operand's own width."""
    raise _outside_a_kernel("ctz")


def bitcast(x: float, dtype: type[T], /) -> T:
    """The same bits, read as another type of the same size."""
    raise _outside_a_kernel("bitcast")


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
