"""Keeps a call's arguments as they lay in memory, and compares what two compilers made of them."""

import ctypes
import io
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from msimd_build.tools.port.recording import Call

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

# Of the largest number in an array. The types are Numba's, so only the order of sums and the last bits of maths differ.
_TOLERANCES = {4: 1e-4, 8: 1e-7}
_PIECE = 1 << 20  # elements. Scratch arrays may be vast and barely touched, so a large one is taken piece by piece.
_MOST_BYTES = 256 << 20
_UNSET = 0x5A  # With these variables, glibc fills new memory with this byte.
MARKING_UNSET_MEMORY = {"MALLOC_PERTURB_": str(_UNSET ^ 0xFF), "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
_MOST_RUNS, _SECONDS_TO_TIME = 200, 0.05


def arrays_in(value: object) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def may_overlap(arrays: Sequence[Any]) -> bool:
    owners = [id(each if each.base is None else each.base) for each in arrays]
    return len(set(owners)) < len(owners) and any(
        np.may_share_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index]
    )


class TooLarge(Exception):
    pass


def packed(value: object) -> bytes:
    """A pickle in which arrays that overlap still do, and long runs of zeros take no room."""
    file = io.BytesIO()
    _Pickler(file, [each for each in arrays_in(value) if each.size and not each.dtype.hasobject]).dump(value)
    return file.getvalue()


def unpacked(data: bytes) -> Any:
    return pickle.loads(data)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, arrays: list[Any]) -> None:
        super().__init__(file, protocol=4)  # A later one would keep an array read-only.
        self._places: dict[int, tuple[bytearray, int]] = {}
        self._room = _MOST_BYTES
        groups: list[tuple[int, list[Any]]] = []
        for array in sorted(arrays, key=_bounds):
            start, end = _bounds(array)
            last_end, members = groups.pop() if groups and start < groups[-1][0] else (end, [])
            groups.append((max(end, last_end), [*members, array]))
        for end, members in groups:
            start = _bounds(members[0])[0]
            if len(members) > 1:
                self._take_room(end - start)
                memory = bytearray(ctypes.string_at(start, end - start))
                self._places |= {id(each): (memory, each.ctypes.data - start) for each in members}

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._places:
            return np.ndarray, (value.shape, value.dtype, *self._places[id(value)], value.strides)
        if type(value) is not np.ndarray or value.dtype.hasobject:
            return NotImplemented
        if value.size <= _PIECE or not value.flags.c_contiguous:
            self._take_room(value.nbytes)
            return NotImplemented
        flat, pieces = value.reshape(-1), {}
        for start in range(0, flat.size, _PIECE):
            if (piece := flat[start : start + _PIECE]).view(np.uint8).max():
                self._take_room(piece.nbytes)
                pieces[start] = piece.tobytes()
        return _from_pieces, (value.shape, value.dtype, pieces)

    def _take_room(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge


def _from_pieces(shape: tuple[int, ...], dtype: Any, pieces: dict[int, bytes]) -> Any:
    array = np.zeros(shape, dtype)
    for start, piece in pieces.items():
        array.reshape(-1)[start : start + _PIECE] = np.frombuffer(piece, dtype)
    return array


def _bounds(array: Any) -> tuple[int, int]:
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data
    return start + sum(min(each, 0) for each in reaches), start + sum(max(each, 0) for each in reaches) + array.itemsize


def tolerance_for(*values: object) -> float:
    sizes = [np.finfo(each.dtype).bits // 8 for each in arrays_in(values) if each.dtype.kind in "fc"]
    return _TOLERANCES[4 if min(sizes, default=8) <= 4 else 8]


def difference(ours: Any, numbas: Any, tolerance: float) -> str | None:
    """Completes "it ...", or is None if they agree."""
    if isinstance(numbas, tuple | list | dict):
        if type(ours).__name__ != type(numbas).__name__ or len(ours) != len(numbas):
            return f"is {_described(ours)}, and Numba's {_described(numbas)}"
        pairs = zip(*(each.values() if isinstance(each, dict) else each for each in (ours, numbas)), strict=True)
        return next(filter(None, (difference(a, b, tolerance) for a, b in pairs)), None)
    if _described(ours) != _described(numbas):
        return f"is {_described(ours)}, and Numba's {_described(numbas)}"
    a, b = np.ravel(ours), np.ravel(numbas)
    for start in range(0, b.size, _PIECE):
        are_equal = _are_close(a[start : start + _PIECE], b[start : start + _PIECE], tolerance)
        are_equal = are_equal | _are_unset(b[start : start + _PIECE])
        if not np.all(are_equal):
            at = start + int(np.argmin(are_equal))
            place = f" at [{', '.join(map(str, np.unravel_index(at, numbas.shape)))}]" if np.ndim(numbas) else ""
            return f"is {a[at]}{place}, and Numba's {b[at]}"
    return None


def has_other_answer(one: Call, other: Call) -> bool:
    answers = [
        [unpacked(part) for part in (call.result, call.changed or call.arguments) if part] for call in (one, other)
    ]
    return difference(answers[1], answers[0], 0) is not None


def _are_close(ours: Any, numbas: Any, tolerance: float) -> Any:
    if (are_equal := ours == numbas).all() or numbas.dtype.kind not in "fc":
        return are_equal
    sizes = np.abs(numbas[np.isfinite(numbas)])
    # A huge number may only mark a place as unused, so it does not set the scale for the rest.
    scale = float(np.max(sizes[sizes < 1e30], initial=0))
    with np.errstate(all="ignore"):
        return np.isclose(ours, numbas, rtol=tolerance, atol=tolerance * max(scale, tolerance), equal_nan=True)


def _are_unset(numbas: Any) -> Any:
    """Whether each is as `np.empty` left it. A narrow number might have those bytes by chance."""
    if numbas.dtype.kind not in "iufc" or numbas.itemsize < 4:
        return False
    return numbas == np.frombuffer(bytes([_UNSET]) * numbas.itemsize, numbas.dtype)


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    length = f" of {len(value)}" if isinstance(value, tuple | list) else ""
    return "None" if value is None else f"a {type(value).__name__}{length}"


def seconds(function: Callable[..., Any], call: Call) -> float:
    """The least of several runs. The first does not count, since it may compile, or start threads."""
    assert call.arguments
    times: list[float] = []
    start = time.perf_counter()
    while len(times) < 2 or (len(times) < _MOST_RUNS and time.perf_counter() - start < _SECONDS_TO_TIME):
        if call.changed or not times:
            positional, keywords = unpacked(call.arguments)
        before = time.perf_counter()
        function(*positional, **keywords)
        times.append(time.perf_counter() - before)
        start = start if len(times) > 1 else time.perf_counter()
    return min(times[1:])
