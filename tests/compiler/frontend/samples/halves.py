"""16-bit floats."""

import math
from typing import TypeVar

import numpy as np

from msimd_build.lang import Array, bf16, bitcast, f16, f32, f64, foreach, i32, kernel, u16, ufunc

Half = TypeVar("Half", f16, bf16)
Wide = TypeVar("Wide", f32, f64, i32)

STEPS = np.array([0.1, 0.2, 65504], np.float16)


@kernel
def widened(x: Array[Half]):
    return x.astype(f32)


@kernel
def narrow(x: Array[Wide], out: Array[Half]) -> None:
    for i in foreach(len(x)):
        out[i] = x[i]


@kernel
def combine(x: Array[Half], y: Array[Half], gain: float, out: Array[Half]) -> None:
    for i in foreach(len(x)):
        out[i] = (x[i] * y[i] + 0.1) / max(abs(y[i]), x[i]) - gain * x[i]


@kernel
def with_others(x: Array[f16], bytes_: Array[np.uint8], shorts: Array[np.int16], singles: Array[f32]):
    return x * bytes_, x + shorts, x - singles, x * 3, x == 0.1, np.sqrt(x), np.maximum(x, 0.1), x + STEPS[len(x) % 3]


@kernel
def reductions(x: Array[f16]):
    total, top = f32(0), x[0]
    for i in foreach(len(x)):
        total += x[i] * f32(x[i])
        top = max(top, x[i])
    return total, top, x.sum(), x.mean(), x @ x, np.sort(x), np.cumsum(x), x.argmax()


@kernel
def scalars(x: f16, y: bf16):
    return x, y, x * y, x + x * x, math.sqrt(x), bitcast(x, u16), bitcast(u16(0x3C01), f16)


@ufunc
def softsign(x: f16) -> f16:
    return x / (1 + abs(x))
