"""Notes each function that Numba's decorators are given, and what it refers to."""

import ast
import dis
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from msimd_build.tools.port import recording
from msimd_build.tools.port.recorder import numba_types
from msimd_build.tools.port.recording import Function, Key


class Watched(NamedTuple):
    compiled: Any
    source: Any  # the plain function
    event: Function
    between: tuple[tuple[CodeType, dict[str, Any]], ...]  # the author's functions that led to the decorator


_FOLDER, _PACKAGES = Path(os.environ[recording.FOLDER]), os.environ[recording.PACKAGES].split(",")

watched: dict[int, Watched] = {}  # by the identity of what the decorator returned
_unsettled: list[Watched] = []


def emit(event: recording.Event) -> None:
    with suppress(OSError):  # A process may outlive the command, and the folder.
        recording.write(_FOLDER, event)


def home(function: FunctionType) -> str:
    """Unlike `__module__`, this is not changed for the sake of documentation."""
    return str(function.__globals__.get("__name__"))


def is_wanted(function: object) -> bool:
    return isinstance(function, FunctionType) and home(function).partition(".")[0] in _PACKAGES


def watching(name: str, decorator: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(decorator)
    def watcher(*arguments: Any, **options: Any) -> Any:
        first = arguments[0] if arguments else options.get("signature_or_function")
        given = dict(options)
        made = decorator(*arguments, **options)
        if isinstance(first, FunctionType):
            return note(name, made, first, given)
        if name == "guvectorize":
            first, given["layout"] = arguments[0] if len(arguments) > 1 else None, arguments[-1]
        is_declared = first is not None and not (isinstance(first, list | tuple) and not first and name != "jit")
        return lambda function: note(name, made(function), function, given, is_declared)

    return watcher


def note(decorator: str, compiled: Any, source: Any, options: dict[str, Any], is_declared: bool = False) -> Any:
    if not is_wanted(source) or id(compiled) in watched:
        return compiled
    code, between, site = source.__code__, [], 0
    for frame in _authors_frames():
        if frame.f_code.co_name == "<module>":
            site = frame.f_lineno if frame.f_globals is source.__globals__ else 0
            break
        between.append((frame.f_code, frame.f_globals))
    key, file = Key(home(source), code.co_firstlineno, site), str(Path(code.co_filename).absolute())
    options = {name: _plain_option(name, value) for name, value in options.items() if name != "signature_or_function"}
    known = key, code.co_name, file, _digest(file), decorator, options, is_declared, not between
    event = Function(*known, False, (), {}, frozenset(), source.__doc__)
    watched[id(compiled)] = Watched(compiled, source, event, tuple(between) if site else ())
    _unsettled.append(watched[id(compiled)])
    emit(event)
    return compiled


def settle() -> None:
    """Adds what is known only once a function's module has run to its end."""
    for each in list(_unsettled):
        namespace = each.source.__globals__
        if getattr(namespace.get("__spec__"), "_initializing", False):
            continue
        _unsettled[:] = [other for other in _unsettled if other is not each]
        names = tuple(name for name, value in list(namespace.items()) if value is each.compiled)
        closure = {name: _spelling(value, namespace) for name, value in _cells(each.source).items()}
        callees, is_registered = callees_of(each.source), _is_registered(each)
        event = each.event._replace(names=names, closure=closure, callees=callees, is_registered=is_registered)
        emit(event._replace(docstring=each.compiled.__doc__) if event.decorator == "jit" else event)


def callees_of(function: FunctionType) -> frozenset[Key]:
    """Those that it names, whether or not Numba has compiled the calls."""
    codes = list(_codes(function.__code__))
    names = {name for code in codes for name in code.co_names}  # attributes too
    loaded = {each.argval for code in codes for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    values = [*map(function.__globals__.get, loaded), *_cells(function).values()]
    values += function.__defaults__ or ()
    modules: set[int] = set()
    for value in values:
        if isinstance(value, ModuleType) and id(value) not in modules:
            modules.add(id(value))
            values += map(vars(value).get, names)
        elif type(value) is tuple:
            values += value
    return keys_of(values)


def keys_of(values: Iterable[object]) -> frozenset[Key]:
    return frozenset(watched[id(value)].event.key for value in values if id(value) in watched)


def _authors_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if not str(frame.f_globals.get("__name__")).startswith(("numba.", "msimd_build.")):
            yield frame
        frame = frame.f_back


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)


def _cells(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is empty.
            found[name] = cell.cell_contents
    return found


def _spelling(value: object, namespace: dict[str, Any]) -> str | None:
    if type(value) in (bool, int, float, str, tuple, type(None)):
        with suppress(ValueError, SyntaxError):
            ast.literal_eval(repr(value))
            return repr(value)
    names = [name for name, each in list(namespace.items()) if each is value]
    # A function's first name is its own. Any other is an alias, which may stand for something else in another run.
    origin = watched[id(value)].source.__globals__ if id(value) in watched else {}
    own = next((name for name, each in list(origin.items()) if each is value), None)
    return own if own in names else next(iter(names), None)


def _is_registered(function: Watched) -> bool:
    for code, namespace in function.between:
        for value in map(namespace.get, code.co_names):
            items = value.values() if isinstance(value, dict) else value if isinstance(value, list | set) else ()
            if any(item is function.compiled or item is function.source for item in list(items)):
                return True
    return False


def _plain_option(name: str, value: Any) -> Any:
    if name == "locals":
        return {variable: numba_types.named(type) for variable, type in dict(value or {}).items()}
    if isinstance(value, set | frozenset | tuple | list | dict):
        return tuple(sorted(str(each) for each in value if not isinstance(value, dict) or value[each]))
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


@functools.cache
def _digest(file: str) -> str:
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    except OSError:
        return ""
