"""Gives a kernel the function that runs it as Python."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from msimd_build.errors import UserError
from msimd_build.lang._decorators import DEFINITION, Kernel
from msimd_build.lang._decorators import Ufunc as DeclaredUfunc
from msimd_build.on_demand.interpreter import arguments, inference, rewriting
from msimd_build.on_demand.interpreter.inference import Typings
from msimd_build.on_demand.interpreter.operations import Context
from msimd_build.on_demand.interpreter.ufuncs import Ufunc
from msimd_build.on_demand.scripts.calls import in_users_text
from msimd_build.on_demand.scripts.excerpts import Excerpt


class Interpreted:
    def __init__(self, kernel: Kernel[Any]) -> None:
        try:
            self._excerpt = Excerpt(kernel)
            self._interface, self._typings = inference.infer(self._excerpt)
        except UserError as mistake:
            problems = in_users_text(mistake, self._excerpt) if hasattr(self, "_excerpt") else mistake
            raise RuntimeError(f"{kernel.__name__}() cannot be compiled:\n{problems}") from None
        self.is_current, self.request = self._excerpt.readings.still_hold, self._excerpt.request
        self._places = {each.function: place for place, each in reversed(list(enumerate(self._excerpt.sources)))}
        self._rewritten: dict[tuple[int, bool], Callable[..., Any]] = {}
        self._width = getattr(kernel, DEFINITION).arguments.get("width")
        self._signature, self._body = inspect.signature(kernel._function), self._function(0, False)
        self.function: Callable[..., Any] = self._call
        if self._interface.ufunc:
            first = next(iter(self._typings[0].by_parameters.values()), None)
            takes_arrays = (
                [bool(each.rank) for each in first.parameters] if first else [False] * len(self._signature.parameters)
            )
            self.function = Ufunc(self._interface, self._body, takes_arrays)

    def _call(self, *args: Any, **kwargs: Any) -> Any:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as problem:
            raise TypeError(f"{self._interface.name}() {problem}") from None
        bound.apply_defaults()
        with np.errstate(all="ignore"):
            copy, given = arguments.chosen(self._interface, list(bound.arguments.values()))
            memory = arguments.Memory(self._interface.name, copy, given)
            bound.arguments.update(zip(list(bound.arguments), memory.arguments, strict=True))
            try:
                return memory.result(self._body(*bound.args, **bound.kwargs), copy.result)
            finally:
                memory.write_back()

    def _own(self, function: object, wraps_around: bool) -> Callable[..., Any] | None:
        if isinstance(function, DeclaredUfunc):
            return function
        if type(function).__module__.startswith("numba."):
            function = getattr(getattr(function, "_dispatcher", function), "py_func", function)
        function = function._function if isinstance(function, Kernel) else function
        place = self._places.get(function) if inspect.isfunction(function) else None
        return (
            None
            if place not in self._typings and not self._is_extern(place)
            else self._function(place or 0, wraps_around)
        )

    def _is_extern(self, place: int | None) -> bool:
        return place is not None and self._excerpt.sources[place].definition.decorator == "extern"

    def _function(self, place: int, wraps_around: bool) -> Callable[..., Any]:
        """A helper has its caller's options."""
        parsed = self._excerpt.sources[place]
        if self._is_extern(place):
            raise NotImplementedError(
                f"{parsed.node.name}() is an @extern, whose body is not Python, so it cannot run with MSIMD_INTERPRET: "
                "unset that, or write it as a @kernel and make the extern an override with `.when`"
            )
        if parsed.definition.decorator in ("kernel", "ufunc"):
            wraps_around = bool(parsed.definition.arguments.get("wraparound"))
        if (place, wraps_around) not in self._rewritten:
            width = parsed.definition.arguments.get("width", self._width)
            context = Context(self._typings.get(place, Typings()), self._own, wraps_around, width)  # type: ignore[arg-type]
            self._rewritten[place, wraps_around] = rewriting.rewritten(parsed, context)
        return self._rewritten[place, wraps_around]
