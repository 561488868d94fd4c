"""The decorators and array types of a stand-in. One of the files beside this gives it `_load`."""

import sys
from types import FunctionType
from typing import TYPE_CHECKING

from msimd_build.runtime.binding import bind

if TYPE_CHECKING:
    from msimd_build.runtime.stand_in.for_wheel import _load

lang = sys.modules[__name__]


def kernel(function: FunctionType | None = None, /, **options: object) -> object:
    return _compiled if function is None else _compiled(function)


def ufunc(first: FunctionType | str | None = None, /, **options: object) -> object:
    return _compiled(first) if callable(first) else _compiled


def extern(*path: str, **options: object) -> object:
    return _compiled


def helper(function: FunctionType, /) -> FunctionType:
    return function


def _compiled(function: FunctionType) -> object:
    return bind(function, lambda: _load(function.__globals__))


class _Array:
    def __class_getitem__(cls, element: object) -> type:
        return cls
