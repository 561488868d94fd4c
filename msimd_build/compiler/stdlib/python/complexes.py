"""The functions of `cmath`. They take any number. Like those of `math`, they keep single precision."""

import math
from typing import Any

import numpy as np

from msimd_build.lang import c64

__all__ = [
    "cos",
    "cosh",
    "exp",
    "isfinite",
    "isinf",
    "isnan",
    "log",
    "log10",
    "phase",
    "polar",
    "rect",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def _of(function: Any, z: Any) -> Any:
    return function(z) if isinstance(z, c64) else complex(function(complex(z)))


def exp(z: Any, /) -> Any:
    return _of(np.exp, z)


def log(z: Any, base: Any = None, /) -> Any:
    return _of(np.log, z) if base is None else _of(np.log, z) / _of(np.log, base)


def log10(z: Any, /) -> Any:
    return _of(np.log10, z)


def sqrt(z: Any, /) -> Any:
    return _of(np.sqrt, z)


def sin(z: Any, /) -> Any:
    return _of(np.sin, z)


def cos(z: Any, /) -> Any:
    return _of(np.cos, z)


def tan(z: Any, /) -> Any:
    return _of(np.tan, z)


def sinh(z: Any, /) -> Any:
    return _of(np.sinh, z)


def cosh(z: Any, /) -> Any:
    return _of(np.cosh, z)


def tanh(z: Any, /) -> Any:
    return _of(np.tanh, z)


def isnan(z: Any, /) -> Any:
    return bool(np.isnan(complex(z)))


def isinf(z: Any, /) -> Any:
    return bool(np.isinf(complex(z)))


def isfinite(z: Any, /) -> Any:
    return bool(np.isfinite(complex(z)))


def phase(z: Any, /) -> Any:
    return math.atan2(z.imag, z.real)


def polar(z: Any, /) -> Any:
    return math.hypot(z.real, z.imag), phase(z)


def rect(r: Any, phi: Any, /) -> Any:
    size, angle = float(r), float(phi)
    return complex(size * math.cos(angle), angle * math.copysign(1, size) if angle == 0 else size * math.sin(angle))
