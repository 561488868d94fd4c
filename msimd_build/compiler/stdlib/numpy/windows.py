"""Windows, which taper a signal towards its ends."""

import math
from typing import Any

from msimd_build.compiler.stdlib.intrinsics import tabulate

__all__ = ["bartlett", "blackman", "hamming", "hanning"]


def _window(length: int, height: Any) -> Any:
    """`height` is a function of the position, which runs from -1 to 1."""
    return tabulate(max(length, 0), lambda i: height((2 * i + 1 - length) / (length - 1)) if length > 1 else 1.0)


def bartlett(M: int) -> Any:
    return _window(M, lambda x: 1 - abs(x))


def blackman(M: int) -> Any:
    return _window(M, lambda x: 0.42 + 0.5 * math.cos(math.pi * x) + 0.08 * math.cos(2 * math.pi * x))


def hamming(M: int) -> Any:
    return _window(M, lambda x: 0.54 + 0.46 * math.cos(math.pi * x))


def hanning(M: int) -> Any:
    return _window(M, lambda x: 0.5 + 0.5 * math.cos(math.pi * x))
