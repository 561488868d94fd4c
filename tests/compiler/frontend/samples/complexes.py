"""Complex numbers."""

import cmath
from typing import TypeVar

import numpy as np

from msimd_build.lang import Array, Array2D, c64, c128, f32, f64, foreach, kernel, ufunc

C = TypeVar("C", c64, c128)
Any = TypeVar("Any", f32, f64, c64, c128)

TURN = 2j * cmath.pi
ROOTS = (1, 1j, -1, -1j)


@kernel
def arithmetic(a: Array[C], b: Array[C]):
    return a + b, a - 0.5, a * b, a / b, -a.conj(), a == b, a**2, 2j * a.real


@kernel
def python_numbers(z: complex, w: complex = 1 - 2j):
    return z / w, z * w + 1, z**3, abs(w), z.conjugate().imag, z != w, bool(z), complex(z.imag, 2), cmath.exp(TURN * z)


@kernel
def echo(x: Any) -> Any:
    return x


@kernel
def escape_times(points: Array[c128], limit: int):
    times = np.zeros(len(points), np.int64)
    for i in foreach(len(points)):
        z, count = 0j, 0
        while count < limit and z.real * z.real + z.imag * z.imag <= 4:
            z, count = z * z + points[i], count + 1
        times[i] = count
    return times


@kernel
def parts(z: Array2D[c64]):
    z.imag[0] = z.real[-1] + z[0].imag
    z[1, 1] *= ROOTS[len(z) % 4]
    return z.real, z[:, 1].imag, z.T


@kernel
def total(z: Array[c64], weights: Array[f32]):
    result, kept = c64(0), []
    for i in foreach(len(z)):
        result += z[i] * weights[i]
    for each in z[:2]:
        kept.append((each, np.sqrt(each)))
    return result, kept, z.mean(), np.vdot(z, z)


@ufunc
def times(a: c128, b: c128) -> c128:
    return a * b
