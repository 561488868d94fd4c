"""Scalars and arrays, as a type checker should see them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeVar, overload

if TYPE_CHECKING:
    i8: TypeAlias = int
    i16: TypeAlias = int
    i32: TypeAlias = int
    i64: TypeAlias = int
    u8: TypeAlias = int
    u16: TypeAlias = int
    u32: TypeAlias = int
    u64: TypeAlias = int
    f32: TypeAlias = float
    f64: TypeAlias = float
else:  # A kernel in a script or a cell takes its types from their values, so these must be told apart.
    i8, i16, i32, i64, u8, u16, u32, u64 = (
        type(f"{sign}{bits}", (int,), {}) for sign in "iu" for bits in (8, 16, 32, 64)
    )
    f32, f64 = (type(f"f{bits}", (float,), {}) for bits in (32, 64))

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
_Key: TypeAlias = int | slice


class _Elements(Protocol[T_co]):
    @property
    def size(self) -> int:
        """The number of elements."""

    @property
    def ndim(self) -> int:
        """The number of axes."""

    @property
    def dtype(self) -> type[T_co]:
        """The element type, which converts when called: `a.dtype(0)`."""

    def __len__(self) -> int: ...


class _Flat(_Elements[T], Protocol[T]):
    @overload
    def __getitem__(self, index: int, /) -> T: ...
    @overload
    def __getitem__(self, index: slice, /) -> "_Array1D[T]": ...
    @overload
    def __setitem__(self, index: int, value: T, /) -> None: ...
    @overload
    def __setitem__(self, index: slice, value: T | _Elements[T] | tuple[T, ...], /) -> None: ...
    def __reversed__(self) -> Iterator[T]: ...
    def __iter__(self) -> Iterator[T]: ...


class _Array1D(_Flat[T], Protocol[T]):
    @property
    def shape(self) -> tuple[int]: ...


class _Array2D(_Elements[T], Protocol[T]):
    @property
    def shape(self) -> tuple[int, int]: ...
    @overload
    def __getitem__(self, index: tuple[int, int], /) -> T: ...
    @overload
    def __getitem__(self, index: int | tuple[int, slice] | tuple[slice, int], /) -> _Array1D[T]: ...
    @overload
    def __getitem__(self, index: slice | tuple[slice, slice], /) -> Self: ...
    def __setitem__(self, index: _Key | tuple[_Key, _Key], value: T | _Elements[T] | tuple[T, ...], /) -> None: ...
    def __reversed__(self) -> Iterator[_Array1D[T]]: ...
    def __iter__(self) -> Iterator[_Array1D[T]]: ...


class _Array3D(_Elements[T], Protocol[T]):
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @overload
    def __getitem__(self, index: tuple[int, int, int], /) -> T: ...
    @overload
    def __getitem__(self, index: tuple[int, int] | tuple[int, int, slice], /) -> _Array1D[T]: ...
    @overload
    def __getitem__(self, index: int | tuple[int, slice], /) -> _Array2D[T]: ...
    @overload
    def __getitem__(self, index: slice, /) -> Self: ...
    @overload
    def __getitem__(self, index: tuple[_Key, _Key] | tuple[_Key, _Key, _Key], /) -> Any: ...
    def __setitem__(self, index: _Key | tuple[_Key, ...], value: T | _Elements[T] | tuple[T, ...], /) -> None: ...
    def __reversed__(self) -> Iterator[_Array2D[T]]: ...
    def __iter__(self) -> Iterator[_Array2D[T]]: ...


# With `| Any`, every use of an array is still checked, but anything may be given as one: a tuple as a constant table,
# and any buffer by Python code that is checked against a kernel's source.
Array: TypeAlias = _Array1D[T] | Any
Array2D: TypeAlias = _Array2D[T] | Any
Array3D: TypeAlias = _Array3D[T] | Any
ArrayND: TypeAlias = _Flat[T] | Any
