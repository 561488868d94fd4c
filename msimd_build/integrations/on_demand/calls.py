"""Compiles a kernel of a script or a cell when it is called, and again if a name that it uses has changed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from msimd_build.errors import Location, UserError
from msimd_build.integrations.on_demand import lookup
from msimd_build.integrations.on_demand.excerpts import Excerpt
from msimd_build.lang._decorators import Kernel


class Compiled:
    def __init__(self, kernel: Kernel[Any]) -> None:
        try:
            excerpt = Excerpt(kernel)
        except OSError:
            raise RuntimeError(
                f"{kernel.__name__}() cannot be compiled, since Python has not kept its source: "
                "define it in a file, or in IPython or a notebook"
            ) from None
        self.is_current, self.request = excerpt.is_current, excerpt.request
        try:
            self.function = function_of(self.request)
        except UserError as mistake:
            problems = _relocated(mistake, excerpt.origins)
            raise RuntimeError(f"{kernel.__name__}() does not compile:\n{problems}") from None


def function_of(request: lookup.Request) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(lookup.load(request.name, *lookup.variant(request)), request.kernel)
    return function


class Travelled:
    """Such a kernel is pickled with its source, since the process that receives it may not be able to import it."""

    def __init__(self, request: lookup.Request) -> None:
        self._request, self.__name__ = request, request.kernel
        self._function: Callable[..., Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._function = self._function or function_of(self._request)
        return self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[object, ...]:
        return Travelled, (self._request,)


def _relocated(mistake: UserError, origins: Mapping[str, tuple[str, int]]) -> UserError:
    def moved(location: Location) -> Location:
        generated = location.file.replace("\\", "/").rpartition("/generated/")[2]
        file, shift = origins.get(generated, (location.file, 0))
        return replace(location, file=file, line=max(1, location.line - shift))

    return UserError(
        *(
            replace(
                problem,
                location=problem.location and moved(problem.location),
                notes=tuple((moved(location), text) for location, text in problem.notes),
            )
            for problem in mistake.problems
        )
    )
