"""Compiles a kernel of a script or a cell when it is called, and again if a name that it uses has changed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msimd_build.errors import Location, Problem, UserError
from msimd_build.lang._decorators import Kernel, Ufunc
from msimd_build.on_demand import loading
from msimd_build.on_demand.request import Request
from msimd_build.on_demand.scripts.excerpts import Excerpt
from msimd_build.on_demand.scripts.ufuncs import pickle_ufunc_as


class Compiled:
    def __init__(self, kernel: Kernel[Any]) -> None:
        try:
            excerpt = Excerpt(kernel)
            self.function = _compiled(excerpt)
        except UserError as mistake:
            raise RuntimeError(f"{kernel.__name__}() cannot be compiled:\n{mistake}") from None
        if excerpt.named_tuples and not isinstance(kernel, Ufunc):
            compiled, classes = self.function, excerpt.named_tuples
            self.function = lambda *args, **kwargs: _in_own_classes(compiled(*args, **kwargs), classes)
        self.is_current, self.request = excerpt.readings.still_hold, excerpt.request


class PickledKernel:
    """A script's kernel is pickled with its source, since the process that receives it may be unable to import it."""

    def __init__(self, request: Request) -> None:
        self._request, self.__name__ = request, request.snapshot[0].name
        self._function: Callable[..., Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._function = self._function or _function_of(self._request)
        return self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[object, ...]:
        return PickledKernel, (self._request,)


def _function_of(request: Request) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(loading.compiled(request)[0], request.snapshot[0].name)
    if type(function).__name__ == "ufunc":
        pickle_ufunc_as(function, _function_of, request)
    return function


def _in_own_classes(result: Any, classes: dict[tuple[str, ...], type]) -> Any:
    """No module holds a script's named tuples, so compiled code makes classes that only look like them."""
    if not isinstance(result, tuple | list):
        return result
    items = [_in_own_classes(item, classes) for item in result]
    if (fields := getattr(result, "_fields", None)) is None:
        return type(result)(items)
    return classes.get((type(result).__name__, *fields), type(result))(*items)


def _compiled(excerpt: Excerpt) -> Callable[..., Any]:
    try:
        return _function_of(excerpt.request)
    except UserError as mistake:
        raise in_users_text(mistake, excerpt) from None


def in_users_text(mistake: UserError, excerpt: Excerpt) -> UserError:
    return UserError(*(_in_users_text(problem, excerpt) for problem in mistake.problems))


def _in_users_text(problem: Problem, excerpt: Excerpt) -> Problem:
    def original(location: Location) -> Location:
        index = Path(location.file).parent.name  # The compiler knows a function by its place in the snapshot.
        if Path(location.file).is_absolute() or not index.isdigit():
            return location
        return replace(location, file=excerpt.sources[int(index)].function.__code__.co_filename)

    notes = tuple((original(at), text) for at, text in problem.notes)
    return replace(problem, location=problem.location and original(problem.location), notes=notes)
