"""The decorators that mark a kernel module's functions."""

import functools
import operator
import os
import time
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, Generic, Literal, Protocol, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Result_co = TypeVar("Result_co", covariant=True)
Numbers = TypeVar("Numbers", bound=float | tuple[float, ...] | None)

DEFINITION = "_msimd_definition"  # the attribute of a kernel or helper that holds what its `def` fixed
IS_INTERPRETING = os.environ.get("MSIMD_INTERPRET", "") not in ("", "0")
IMPORTED_AT = time.time()  # A script that was saved later is not the one that Python compiled.


class Kernel(Generic[Result_co]):
    """A kernel of a script or a notebook, which is compiled when it is called. A module gets compiled functions."""

    __name__: str

    def __init__(self, function: FunctionType, definition: object) -> None:
        functools.update_wrapper(self, function)
        setattr(self, DEFINITION, definition)
        self._function = function
        self._overrides: list[tuple[Kernel[Any], tuple[str, ...]]] = []
        self._compiled: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Result_co:
        result: Result_co = self._current().function(*args, **kwargs)
        return result

    def __reduce__(self) -> tuple[object, ...] | str:
        from msimd_build.on_demand.scripts.calls import PickledKernel

        if IS_INTERPRETING and self._function.__globals__.get(name := self._function.__name__) is self:
            return str(name)
        return PickledKernel, (self._current().request,)

    def when(self, *features: str) -> Callable[[Function], Function]:
        """Marks a `@kernel` or `@extern` as this one's replacement in variants that have the features, or target."""

        def override(function: Function) -> Function:
            if isinstance(function, Kernel):
                others = [each for each in self._overrides if each[0].__name__ != function.__name__]
                self._overrides = [*others, (function, features)]
            elif hasattr(function, DEFINITION):
                raise TypeError("`.when(…)` goes above a `@kernel` or an `@extern`")
            return function

        return override

    def _current(self) -> Any:
        if self._compiled is None or not self._compiled.is_current():
            if IS_INTERPRETING:
                from msimd_build.on_demand.interpreter.kernels import Interpreted

                self._compiled = Interpreted(self)
            else:
                from msimd_build.on_demand.scripts.calls import Compiled

                self._compiled = Compiled(self)
        return self._compiled


class Ufunc(Kernel[Any]):
    """A ufunc of a script or a notebook. It is compiled when it is used, and has the attributes of the real one."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._current().function, name)

    def __reduce__(self) -> tuple[object, ...]:
        """It arrives as the real one."""
        return operator.getitem, ([self._current().function], 0)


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
def kernel(
    *,
    fastmath: bool = False,
    boundscheck: bool = True,
    wraparound: bool = False,
    width: int | None = None,
    casting: Literal["no", "safe"] = "no",
) -> _KernelDecorator: ...
def kernel(
    function: Callable[..., object] | None = None,
    /,
    *,
    fastmath: bool = False,
    boundscheck: bool = True,
    wraparound: bool = False,
    width: int | None = None,
    casting: Literal["no", "safe"] = "no",
) -> Kernel[Any] | _KernelDecorator:
    """Compiles a function for every target, and lets Python call it.

    `fastmath` gives up identical bits for speed, `boundscheck=False` drops the index checks, `wraparound` counts a
    negative computed index from the end, and `width` fixes the number of lanes. With `casting="safe"`, an input may be
    a list or have another dtype.
    """
    decorator = cast(_KernelDecorator, functools.partial(_kernel, "kernel", _options(kernel, locals())))
    return decorator if function is None else decorator(function)


@overload
def ufunc(function: Callable[..., object], /) -> Ufunc: ...
@overload
def ufunc(
    signature: str | None = None,
    /,
    *,
    identity: complex | Literal["reorderable"] | None = None,
    fastmath: bool = False,
    boundscheck: bool = True,
    wraparound: bool = False,
    width: int | None = None,
) -> Callable[[Callable[..., object]], Ufunc]: ...
def ufunc(
    first: Callable[..., object] | str | None = None,
    /,
    *,
    identity: complex | Literal["reorderable"] | None = None,
    fastmath: bool = False,
    boundscheck: bool = True,
    wraparound: bool = False,
    width: int | None = None,
) -> object:
    """Compiles a function of scalars into a `numpy.ufunc`, or one of arrays, given a signature such as "(n),(n)->()".

    `identity` is what `reduce` gives for no elements. The other options are those of `kernel`.
    """
    options = _options(ufunc, locals())
    if callable(first):
        return _kernel("ufunc", options, first)
    return functools.partial(_kernel, "ufunc", options if first is None else {"0": first, **options})


def _options(decorator: Callable[..., object], given: Mapping[str, object]) -> dict[str, object]:
    """Those that are not as by default."""
    defaults = decorator.__kwdefaults__ or {}
    return {name: value for name, value in given.items() if name in defaults and value is not defaults[name]}


def extern(path: str, *, writes: Sequence[str] = (), symbol: str | None = None) -> _KernelDecorator:
    """Declares a kernel whose body is in a C, C++ or LLVM file, relative to the module.

    `writes` names the arrays that it stores into, and `symbol` the function in the file, if its name differs.
    """

    def decorator(function: FunctionType) -> object:
        file = _plain(function, "extern").__code__.co_filename
        folder = os.path.dirname(file) if os.path.isfile(file) else ""  # A cell has no folder.
        absolute = os.path.join(os.path.abspath(folder), path)
        written = (writes,) if isinstance(writes, str) else tuple(writes)
        return _kernel("extern", {"0": absolute, "writes": written, "symbol": symbol}, function)

    return cast(_KernelDecorator, decorator)


def helper(function: Function, /) -> Function:
    """Marks a function that kernels may call. It is compiled into them, and its annotations are obeyed there."""
    from msimd_build.on_demand.scripts.definitions import Definition, refuse_partial_reload

    refuse_partial_reload(plain := _plain(function, "helper"))
    setattr(function, DEFINITION, Definition(plain, "helper", {}))
    return function


def _kernel(decorator: str, arguments: Mapping[str, object], decorated: object) -> object:
    """`arguments` has the decorator's own by name, or by position in digits."""
    from msimd_build.on_demand.modules import compiled_with_module
    from msimd_build.on_demand.scripts.definitions import Definition, refuse_partial_reload

    refuse_partial_reload(function := _plain(decorated, decorator))
    kind = Ufunc if decorator == "ufunc" else Kernel
    if IS_INTERPRETING:
        function.__globals__.update(__msimd_target__="interpreted")
    compiled = None if IS_INTERPRETING else compiled_with_module(function)
    return compiled or kind(function, Definition(function, decorator, arguments))


def _plain(function: object, decorator: str) -> FunctionType:
    if not isinstance(function, FunctionType):
        raise TypeError(f"`@{decorator}` goes directly on a function, and was given a {type(function).__name__}")
    return function
