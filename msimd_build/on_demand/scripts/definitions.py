"""Records what a `def` fixes, since a kernel among ordinary code is compiled only later, at its first call.

Every `@helper` comes through here, so this only takes notes, and imports little.
"""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType

from msimd_build import lang
from msimd_build.on_demand.scripts.source_texts import texts_of

_LANGUAGE = {name: getattr(lang, name) for name in lang.__all__}


class Definition:
    """A function's text, decorator and annotations. The function itself keeps its defaults and closure."""

    def __init__(self, function: FunctionType, decorator: str | None, arguments: Mapping[str, object]) -> None:
        self.code = function.__code__
        self.decorator, self.arguments = decorator, arguments
        self.texts = texts_of(function)
        scope = dict(function.__globals__)
        for variables in reversed(list(_enclosing_variables(function))):
            scope.update(variables)
        for parameter in getattr(function, "__type_params__", ()):
            scope[parameter.__name__] = parameter
            with contextlib.suppress(NameError):
                getattr(parameter, "__constraints__", None)  # Python evaluates them once, at their first use.
        self.annotations: dict[str, object] | None = None
        with contextlib.suppress(NameError):  # From Python 3.14, one may name what is defined later.
            self.annotations = {name: evaluated(each, scope) for name, each in function.__annotations__.items()}
        # For the annotations of local variables, which Python never evaluates. Other values must not be kept alive.
        self.types = {name: value for name, value in scope.items() if _is_type(type(value))}

    def __reduce__(self) -> tuple[object, ...]:
        """cloudpickle copies a helper with its attributes. The process that receives it takes its own notes."""
        return object, ()


def evaluated(annotation: object, scope: Mapping[str, object]) -> object:
    """The value of an annotation that is a string, or the string if it has none yet.

    The language's names need no import, since linters move those of annotations under `if TYPE_CHECKING`.
    """
    for _ in range(2):  # `from __future__ import annotations` puts a quoted one in a second pair of quotes.
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, dict(_LANGUAGE), scope)
            except Exception:
                break
    return annotation


def refuse_partial_reload(function: FunctionType) -> None:
    """A reloader may run one edited `def` of a module alone, from a text of its own making.

    Kernels that are compiled already would keep the old code. On an error, IPython's reloads the whole module instead.
    """
    namespace = function.__globals__
    if getattr(namespace.get("__spec__"), "origin", None) == function.__code__.co_filename:
        frame = next((each for each in callers() if each.f_globals is namespace), None)
        if frame and frame.f_code.co_name == "<module>" and frame.f_locals is not namespace:
            raise RuntimeError(f"{function.__name__}() cannot be redefined alone: reload all of its module")


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _is_type(kind: type) -> bool:
    """Whether its instances are classes, type variables or aliases such as `Array[f32]`."""
    return issubclass(kind, type) or kind.__module__ in ("typing", "types")


def _enclosing_variables(function: FunctionType) -> Iterator[Mapping[str, object]]:
    """Of the running calls that hold its `def`, innermost first. A name that only annotations use has no cell."""
    inner = function.__code__
    for frame in callers():
        if "." not in inner.co_qualname:
            return
        if frame.f_globals is function.__globals__ and any(each is inner for each in nested_code(frame.f_code)):
            yield frame.f_locals
            inner = frame.f_code


def nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)
