"""Compiles a kernel of a script or a cell when it is called, and again if a name that it uses has changed."""

import linecache
import re
from collections.abc import Callable
from dataclasses import replace
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from msimd_build.errors import Location, Problem, UserError
from msimd_build.integrations.on_demand import lookup
from msimd_build.integrations.on_demand.excerpts import Excerpt
from msimd_build.lang._decorators import Kernel

_PASS_IT = "a kernel can read global numbers and tuples of them; if this is an array, pass it as an argument"
_REMEDIES = {
    FunctionType: "mark it with @helper, if it keeps to the kernel language",
    BuiltinFunctionType: "a kernel can call helpers, math, and kernels that are not in a compiled module",
    ModuleType: "of other modules, a kernel can use only math and msimd_build.lang; import a helper by its name",
}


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
            problems = UserError(*(_in_users_terms(problem, excerpt) for problem in mistake.problems))
            raise RuntimeError(f"{kernel.__name__}() cannot be compiled:\n{problems}") from None


def function_of(request: lookup.Request) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(lookup.module(request), request.kernel)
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


def _in_users_terms(problem: Problem, excerpt: Excerpt) -> Problem:
    """The compiler saw only the excerpt."""

    def moved(location: Location) -> Location:
        generated = location.file.replace("\\", "/").rpartition(f"/{lookup.GENERATED}/")[2]
        if generated not in excerpt.origins:
            return location
        file, shift = excerpt.origins[generated]
        line = max(1, location.line - shift)
        text = linecache.getline(file, line).rstrip()
        indent = len(text) - len(location.text.rstrip())
        is_same = text.endswith(location.text.rstrip())
        return (
            Location(file, line, location.column + indent, text) if is_same else replace(location, file=file, line=line)
        )

    if not problem.location:
        return problem
    word = re.match(r"\w+", problem.location.text[problem.location.column - 1 :])
    if word and (kind := excerpt.unusable.get(word[0])):
        cause = f"{word[0]} is a {kind.__module__}.{kind.__qualname__}".replace("builtins.", "")
        problem = replace(problem, cause=cause, remedy=_REMEDIES.get(kind, _PASS_IT))
    notes = tuple((moved(location), text) for location, text in problem.notes)
    return replace(problem, location=problem.location and moved(problem.location), notes=notes)
