"""Scalars and arrays, as a type checker should see them."""

# mypy: disable-error-code="no-overload-impl, overload-overlap, override"

import types
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar, overload

if TYPE_CHECKING:
    i8: TypeAlias = int
    i16: TypeAlias = int
    i32: TypeAlias = int
    i64: TypeAlias = int
    u8: TypeAlias = int
    u16: TypeAlias = int
    u32: TypeAlias = int
    u64: TypeAlias = int
    f16: TypeAlias = float
    bf16: TypeAlias = float
    f32: TypeAlias = float
    f64: TypeAlias = float
    c64: TypeAlias = complex
    c128: TypeAlias = complex
else:  # A kernel in a script or a cell takes its types from their values, so these must be told apart.
    from msimd_build.lang._scalars import bf16, c64, c128, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64  # noqa: F401

T = TypeVar("T")
Shape = TypeVar("Shape", bound=tuple[int, ...])

if TYPE_CHECKING:
    # Arrays are NumPy's, but for their elements, which are plain numbers. Without NumPy, the rest goes unchecked.
    from collections.abc import Iterator, Sequence

    import numpy

    class DType(numpy.dtype[Any], Generic[T]):  # type: ignore[misc]
        def __call__(self, number: complex, /) -> T:
            """Converts to it: `a.dtype(0)`."""

    class _Array(numpy.ndarray[Shape, numpy.dtype[Any]], Generic[Shape, T]):
        @property
        def dtype(self) -> DType[T]: ...

    _Elements: TypeAlias = numpy.ndarray[Any, Any] | Sequence[Any]
    _Key: TypeAlias = int | slice | _Elements | types.EllipsisType | None

    class _Array1D(_Array[tuple[int], T]):
        @overload
        def __getitem__(self, index: int, /) -> T: ...
        @overload
        def __getitem__(self, index: slice, /) -> Self: ...
        @overload
        def __getitem__(self, index: _Key, /) -> Any: ...
        @overload
        def __setitem__(self, index: int, value: T, /) -> None: ...
        @overload
        def __setitem__(self, index: slice | _Elements | types.EllipsisType, value: complex | _Elements, /) -> None: ...
        def __reversed__(self) -> Iterator[T]: ...
        def __iter__(self) -> Iterator[T]: ...

    class _Array2D(_Array[tuple[int, int], T]):
        @overload
        def __getitem__(self, index: tuple[int, int], /) -> T: ...
        @overload
        def __getitem__(self, index: int | tuple[int, slice] | tuple[slice, int], /) -> _Array1D[T]: ...
        @overload
        def __getitem__(self, index: slice | tuple[slice, slice], /) -> Self: ...
        @overload
        def __getitem__(self, index: _Key, /) -> Any: ...
        def __reversed__(self) -> Iterator[_Array1D[T]]: ...
        def __iter__(self) -> Iterator[_Array1D[T]]: ...

    class _Array3D(_Array[tuple[int, int, int], T]):
        @overload
        def __getitem__(self, index: tuple[int, int, int], /) -> T: ...
        @overload
        def __getitem__(self, index: tuple[int, int] | tuple[int, int, slice], /) -> _Array1D[T]: ...
        @overload
        def __getitem__(self, index: int | tuple[int, slice], /) -> _Array2D[T]: ...
        @overload
        def __getitem__(self, index: _Key, /) -> Any: ...
        def __reversed__(self) -> Iterator[_Array2D[T]]: ...
        def __iter__(self) -> Iterator[_Array2D[T]]: ...

    class _Array4D(_Array[tuple[int, int, int, int], T]):
        @overload
        def __getitem__(self, index: tuple[int, int, int, int], /) -> T: ...
        @overload
        def __getitem__(self, index: int, /) -> _Array3D[T]: ...
        @overload
        def __getitem__(self, index: _Key, /) -> Any: ...
        def __reversed__(self) -> Iterator[_Array3D[T]]: ...
        def __iter__(self) -> Iterator[_Array3D[T]]: ...

    class _Flat(_Array1D[T]):
        """An array of any rank, which is indexed flat."""


else:
    DType = type
    _Array1D, _Array2D, _Array3D, _Array4D, _Flat = (
        types.new_class(name, (Generic[T],)) for name in ("Array", "Array2D", "Array3D", "Array4D", "ArrayND")
    )

# With `| Any`, every use of an array is still checked, but anything may be given as one: a tuple as a constant table,
# and any buffer by Python code that is checked against a kernel's source.
Array: TypeAlias = _Array1D[T] | Any
Array2D: TypeAlias = _Array2D[T] | Any
Array3D: TypeAlias = _Array3D[T] | Any
Array4D: TypeAlias = _Array4D[T] | Any
ArrayND: TypeAlias = _Flat[T] | Any
