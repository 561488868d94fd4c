"""The decorators that mark a kernel module's functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Result_co = TypeVar("Result_co", covariant=True)
Numbers = TypeVar("Numbers", bound=float | tuple[float, ...] | None)


class Kernel(Generic[Result_co]):
    """A kernel whose module was imported from its source. The compiled module has a real function in its place."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Result_co:
        raise RuntimeError(
            f"{self._function.__name__}() is a kernel, but {self._function.__module__} was imported from its source, "
            f"{self._function.__code__.co_filename}, and has not been built. Add a [tool.msimd] table to "
            "pyproject.toml and run `pip install .`; if you have, run from a folder where the source does not hide "
            "the installed package."
        )

    def when(self, *features: str) -> Callable[[Function], Function]:
        """Marks a `@kernel` or `@extern` as this one's replacement in variants that have the features, or target."""
        return helper


class _KernelDecorator(Protocol):
    # An array that a kernel returns is one thing to another kernel and a numpy.ndarray to Python, hence Any.
    @overload
    def __call__(self, function: Callable[..., Numbers], /) -> Kernel[Numbers]: ...
    @overload
    def __call__(self, function: Callable[..., object], /) -> Kernel[Any]: ...


@overload
def kernel(function: Callable[..., Numbers], /) -> Kernel[Numbers]: ...
@overload
def kernel(function: Callable[..., object], /) -> Kernel[Any]: ...
@overload
def kernel(*, fastmath: bool = False, boundscheck: bool = True, width: int | None = None) -> _KernelDecorator: ...
def kernel(
    function: Callable[..., object] | None = None,
    /,
    *,
    fastmath: bool = False,
    boundscheck: bool = True,
    width: int | None = None,
) -> Kernel[Any] | _KernelDecorator:
    """Compiles a function for every target, and lets Python call it.

    `fastmath` gives up identical bits for speed, `boundscheck=False` drops the index checks, and `width` fixes the
    number of lanes.
    """
    return kernel if function is None else Kernel(function)


def extern(path: str, *, writes: Sequence[str] = (), symbol: str | None = None) -> _KernelDecorator:
    """Declares a kernel whose body is in a C, C++ or LLVM file, relative to the module.

    `writes` names the arrays that it stores into, and `symbol` the function in the file, if its name differs.
    """
    return kernel


def helper(function: Function, /) -> Function:
    """Marks a function that kernels may call. It is compiled into them, and Python does not see it."""
    return function
