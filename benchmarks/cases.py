"""The input of each kernel in kernels/suite.py, and how closely answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int8 as i8
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.typing import DTypeLike, NDArray

Arguments = tuple[Any, ...]  # NumPy arrays and scalars
Shape = int | tuple[int, ...]
CACHE_LINE = 64


class Draw:
    """Seeded random arrays."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def reals(self, shape: Shape, low: float = -1, high: float = 1, dtype: DTypeLike = f32) -> NDArray[Any]:
        return self._random.uniform(low, high, shape).astype(dtype)

    def integers(self, shape: Shape, dtype: Any, low: int = 0, high: int | None = None) -> NDArray[Any]:
        high = np.iinfo(dtype).max if high is None else high
        return self._random.integers(low, high, shape, dtype, endpoint=True)


@dataclass(frozen=True)
class Case:
    """A kernel with no result writes its answer to its last argument."""

    name: str
    size: int
    input: str  # what the size counts
    make: Callable[[Draw, int], Arguments]
    result: type[np.generic] | None = None
    tolerance: float = 0  # as a share of the largest expected value
    outliers: float = 0  # the share of elements that may miss the tolerance
    streams: bool = False  # one pass with little arithmetic, so memory limits it on large arrays

    def arguments(self, size: int | None = None, offset: int = 0) -> Arguments:
        """Arguments whose arrays start `offset` elements into a cache line."""
        made = self.make(Draw(), self.size if size is None else size)
        return tuple(placed(value, offset) if isinstance(value, np.ndarray) else value for value in made)


def emptied(arguments: Arguments) -> Arguments:
    return tuple(value[:0] if isinstance(value, np.ndarray) else value for value in arguments)


def moved(arguments: Arguments) -> Arguments:
    """Copies at other addresses, each as far into a cache line as its original."""

    def move(array: NDArray[Any]) -> NDArray[Any]:
        return placed(array, array.ctypes.data % CACHE_LINE // array.itemsize)

    return tuple(move(value) if isinstance(value, np.ndarray) else value for value in arguments)


def array_bytes(arguments: Arguments) -> int:
    return sum(value.nbytes for value in arguments if isinstance(value, np.ndarray))


def complex_grid(rows: int, columns: int) -> tuple[NDArray[f32], ...]:
    return np.meshgrid(np.linspace(-2, 1, columns, dtype=f32), np.linspace(-1, 1, rows, dtype=f32))


def placed(array: NDArray[Any], offset: int = 0) -> NDArray[Any]:
    room = np.empty(array.nbytes + 2 * CACHE_LINE, u8)
    start = -room.ctypes.data % CACHE_LINE + offset * array.itemsize
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _mandelbrot(_: Draw, n: int) -> Arguments:
    rows = max(n // 256, 1)
    cr, ci = complex_grid(rows, n // rows)
    return cr.ravel(), ci.ravel(), np.empty(cr.size, i32)


def _similar_frames(draw: Draw, n: int) -> Arguments:
    frame = draw.integers(n, u8)
    return frame, frame ^ draw.integers(n, u8, 0, 15)


def _text(draw: Draw, n: int) -> Arguments:
    return (np.frombuffer(b"etaoinshrdlu   \n", u8)[draw.integers(n, u8, 0, 15)],)


def _places(draw: Draw, n: int) -> Arguments:
    return f64(0.9), f64(0.1), draw.reals(n, -0.8, 1.4, f64), draw.reals(n, -3.1, 3.1, f64), np.empty(n, f64)


def _points_and_star(draw: Draw, n: int) -> Arguments:
    angles = np.linspace(0, 2 * np.pi, 17)
    radii = np.resize([1.0, 0.5], 17)
    points = draw.reals(n, dtype=f64), draw.reals(n, dtype=f64)
    return *points, radii * np.cos(angles), radii * np.sin(angles), np.empty(n, u8)


_SUITE = (
    Case(
        "saxpy",
        32768,
        "`f32`",
        lambda d, n: (f32(1.5), d.reals(n), d.reals(n), np.empty(n, f32)),
        tolerance=1e-6,
        streams=True,
    ),
    Case("dot", 32768, "`f32`", lambda d, n: (d.reals(n), d.reals(n)), f32, tolerance=1e-3, streams=True),
    Case("dot_i8", 131072, "bytes", lambda d, n: (d.integers(n, u8), d.integers(n, i8, -127)), i32, streams=True),
    Case("hamming", 32768, "`u64`", lambda d, n: (d.integers(n, u64), d.integers(n, u64)), i64, streams=True),
    Case("gray", 131072, "pixels", lambda d, n: (d.integers(3 * n, u8), np.empty(n, u8)), streams=True),
    Case("stencil", 500, "x 128 rows", lambda d, n: (d.reals((128, n)), np.empty((128, n), f32)), tolerance=1e-6),
    Case("softmax", 1000, "x 32 rows", lambda d, n: (d.reals((32, n), -5, 5), np.empty((32, n), f32)), tolerance=1e-5),
    Case(
        "black_scholes",
        32768,
        "options",
        lambda d, n: (d.reals(n, 50, 150), d.reals(n, 50, 150), d.reals(n, 0.25, 5), np.empty(n, f32)),
        tolerance=1e-5,
    ),
    # A fused multiply-add changes the count of a few points on the set's edge.
    Case("mandelbrot", 32768, "points", _mandelbrot, outliers=0.01),
    Case("nbody", 1024, "bodies", lambda d, n: (d.reals(n), d.reals(n), d.reals(n), np.empty(n, f32)), tolerance=1e-5),
    Case("fir", 16384, "x 31 taps", lambda d, n: (d.reals(n + 30), d.reals(31), np.empty(n, f32)), tolerance=1e-5),
    Case("sad", 131072, "bytes", _similar_frames, i32, streams=True),
    Case(
        "add_saturated",
        131072,
        "bytes",
        lambda d, n: (d.integers(n, u8), d.integers(n, u8), np.empty(n, u8)),
        streams=True,
    ),
    Case(
        "alpha_blend",
        65536,
        "bytes",
        lambda d, n: (d.integers(n, u8), d.integers(n, u8), d.integers(n, u8), np.empty(n, u8)),
        streams=True,
    ),
    Case("count_words", 131072, "bytes", _text, i64, streams=True),
    Case("haversine", 8192, "places", _places, tolerance=1e-12),
    Case("in_polygon", 8192, "x 16 edges", _points_and_star),
    Case("nearest", 32768, "points", lambda d, n: (f32(0.3), f32(-0.2), d.reals(n), d.reals(n)), i64, streams=True),
    Case(
        "lower_bound",
        8192,
        "keys in 4,000",
        lambda d, n: (np.sort(d.integers(4000, i32)), d.integers(n, i32), np.empty(n, i32)),
    ),
    Case("variance", 16384, "`f64`", lambda d, n: (d.reals(n, 0, 100, f64),), f64, tolerance=1e-12),
    Case("hash_keys", 32768, "`u32`", lambda d, n: (d.integers(n, u32), np.empty(n, u32)), streams=True),
    Case("dequantise", 32768, "codes", lambda d, n: (d.integers(n, u8), d.reals(256), np.empty(n, f32)), streams=True),
)
CASES = {case.name: case for case in _SUITE}

# The first kernels of the suite that need no `exp` or `log`.
CORE = ("saxpy", "dot", "dot_i8", "hamming", "gray", "stencil", "mandelbrot", "nbody")
