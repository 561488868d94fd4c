"""Keeps some of the calls that Python makes: the first of each kind, and ever fewer of the later ones."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from msimd_build.tools.port import values
from msimd_build.tools.port.recorder import functions
from msimd_build.tools.port.recording import Call, Key
from msimd_build.tools.port.values import Arguments

_MOST_KINDS, _MOST_CALLS, _MOST_BYTES = 200, 24, 32 << 20  # for each function


@dataclass
class _Tally:
    kinds: Counter[object] = field(default_factory=Counter)
    sizes: Counter[object] = field(default_factory=Counter)
    calls: int = 0
    size: int = 0


_tallies: dict[Key, _Tally] = {}


def sampling(call: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps the `__call__` of one of Numba's classes."""

    def sampler(compiled: Any, /, *positional: Any, **keywords: Any) -> Any:
        watched = functions.watched.get(id(compiled))
        if watched is None and hasattr(compiled, "py_func"):  # It has been unpickled.
            functions.note("jit", compiled, compiled.py_func, {})
            watched = functions.watched.get(id(compiled))
        if watched is None or not _is_worth_keeping(watched.event.key, (positional, keywords)):
            return call(compiled, *positional, **keywords)
        return _kept(watched.event.key, lambda: call(compiled, *positional, **keywords), (positional, keywords))

    return sampler


def _is_worth_keeping(key: Key, arguments: Arguments) -> bool:
    tally = _tallies.setdefault(key, _Tally())
    given = (*arguments[0], *arguments[1].values())
    arrays = list(values.arrays_in(given))
    kind = (_kind(given), tuple(arguments[1]), len(arrays) > 1 and values.may_overlap(arrays))
    if kind not in tally.kinds and len(tally.kinds) >= _MOST_KINDS:
        return False
    size = (kind, sum(each.size for each in arrays).bit_length() // 2)
    tally.kinds[kind] += 1
    tally.sizes[size] += 1
    count = tally.sizes[size]
    has_room = tally.calls < _MOST_CALLS and tally.size < _MOST_BYTES
    return tally.kinds[kind] == 1 or (has_room and count == 4 ** (count.bit_length() // 2))


def _kind(value: Any) -> object:
    if isinstance(value, tuple):
        return tuple(map(_kind, value))
    if isinstance(value, str | bool):
        return value
    return (value.dtype, value.ndim) if isinstance(value, np.ndarray) else type(value)


def _kept(key: Key, run: Callable[[], Any], arguments: Arguments) -> Any:
    functions.settle()
    given: list[tuple[int | str, Any]] = [*enumerate(arguments[0]), *arguments[1].items()]
    call = Call(key, {place: value for place, value in given if type(value) is str}, _packed(arguments))
    _tallies[key].calls += 1
    _tallies[key].size += sum(each.nbytes for each in values.arrays_in(arguments))
    try:
        result = run()
    except Exception as problem:
        if not isinstance(problem, NumbaError):
            functions.emit(call._replace(raised=type(problem).__name__))
        raise
    after, packed = _packed(arguments), _packed(result)
    if after is None or packed is None or call.arguments is None:
        functions.emit(call._replace(arguments=None))
    else:
        functions.emit(call._replace(changed=None if after == call.arguments else after, result=packed))
    return result


def _packed(value: object) -> bytes | None:
    try:
        return values.packed(value)
    except Exception:  # It may be too large, and pickling runs the author's code, which may raise anything.
        return None
