"""Puts the recorder between a process and its Numba."""

import atexit
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numba
import numba.core.decorators
import numba.core.extending
import numba.extending
import numba.np.ufunc.decorators
from numba.core.errors import NumbaError
from numba.core.interpreter import Interpreter
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonTypeInference
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from msimd_build.tools.port.recorder import calls, functions, typings
from msimd_build.tools.port.recorder.numba_types import numbas
from msimd_build.tools.port.recording import Type

_DECORATORS = {
    "jit": (numba, numba.core.decorators),
    "vectorize": (numba, numba.np.ufunc, numba.np.ufunc.decorators),
    "guvectorize": (numba, numba.np.ufunc, numba.np.ufunc.decorators),
    "register_jitable": (numba.extending, numba.core.extending),
}


class _Typed(BaseException):
    """Stops Numba once it has typed the function that was asked about."""


class _Asking:
    is_on = False  # we drive Numba, and not the user's command
    only_types_of: object = None


_CALLS = {each: vars(each).get("__call__") for each in (CPUDispatcher, DUFunc, GUFunc)}


def start() -> None:
    """`njit` needs no watcher, since it calls `jit`."""
    for name, modules in _DECORATORS.items():
        watcher = functions.watching(name, getattr(modules[0], name))
        for module in modules:
            setattr(module, name, watcher)
    for each in _CALLS:
        each.__call__ = calls.sampling(each.__call__)
    Interpreter._dispatch = typings.with_places(Interpreter._dispatch)
    infer = NopythonTypeInference.run_pass

    def infer_and_note(self: Any, state: Any) -> Any:
        has_changed = infer(self, state)
        if typing := typings.typing_of(state, was_seen=not _Asking.is_on):
            functions.emit(typing)
        if state.func_id.func is _Asking.only_types_of:
            raise _Typed
        return has_changed

    NopythonTypeInference.run_pass = infer_and_note
    atexit.register(functions.settle)


def start_asking() -> None:
    """From now on no call is kept, or slowed."""
    for each, call in () if _Asking.is_on else _CALLS.items():
        if call:
            each.__call__ = call
        else:
            del each.__call__
    _Asking.is_on = True


def type_only(function: functions.Watched, signature: Sequence[Type]) -> None:
    """Records nothing if Numba refuses the signature."""
    declared = {name: numbas(type) for name, type in function.event.options.get("locals", {}).items()}
    _Asking.only_types_of = function.source
    with suppress(_Typed, NumbaError):
        CPUDispatcher(function.source, declared, {"nopython": True}).compile(tuple(map(numbas, signature)))
    _Asking.only_types_of = None
