"""The decorators that mark a kernel module's functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Result_co = TypeVar("Result_co", covariant=True)
Numbers = TypeVar("Numbers", bound=float | tuple[float, ...] | None)

_HELPER = "_msimd_helper"


class Kernel(Generic[Result_co]):
    """A kernel that Python met as source. In a kernel module, the compiled function soon takes its place.

    Among other code, as in a script or a notebook, it stays, and is compiled when it is called.
    """

    __name__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._overrides: list[Kernel[Any]] = []
        self._compiled: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Result_co:
        result: Result_co = self._current().function(*args, **kwargs)
        return result

    def __reduce__(self) -> tuple[object, ...]:
        from msimd_build.integrations.on_demand.calls import Travelled

        return Travelled, (self._current().request,)

    def when(self, *features: str) -> Callable[[Function], Function]:
        """Marks a `@kernel` or `@extern` as this one's replacement in variants that have the features, or target."""

        def override(function: Function) -> Function:
            if isinstance(function, Kernel):
                self._overrides = [*(each for each in self._overrides if each.__name__ != function.__name__), function]
                self._compiled = None
            return function

        return override

    def _current(self) -> Any:
        if self._compiled is None or not self._compiled.is_current():
            from msimd_build.integrations.on_demand.calls import Compiled

            self._compiled = Compiled(self)
        return self._compiled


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
    if function is None:
        return kernel
    from msimd_build.integrations.on_demand.modules import compiled_if_last

    return cast(Kernel[Any], compiled_if_last(cast(Any, function)) or Kernel(function))


def extern(path: str, *, writes: Sequence[str] = (), symbol: str | None = None) -> _KernelDecorator:
    """Declares a kernel whose body is in a C, C++ or LLVM file, relative to the module.

    `writes` names the arrays that it stores into, and `symbol` the function in the file, if its name differs.
    """
    return kernel


def helper(function: Function, /) -> Function:
    """Marks a function that kernels may call. It is compiled into them, and Python does not see it."""
    vars(function)[_HELPER] = True
    return function


def is_helper(function: Callable[..., object]) -> bool:
    return _HELPER in vars(function)
