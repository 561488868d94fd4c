"""Kernels, arguments and references with which to measure the maths library's error."""

import ctypes
import functools
import itertools
import math
import subprocess

import numpy as np
from mpmath import mp
from support.kernels import new_folder

UNARY = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan"),
    *("asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("erf", "erfc", "gamma", "lgamma", "cbrt"),
)
BINARY = ("pow", "atan2", "hypot")
FUNCTIONS = UNARY + BINARY
DTYPES = (np.float32, np.float64)

_WITHIN_TWO = ("exp", "exp2", "log", "log2", "log10", "pow", "sin", "cos")
_WIDER = {np.float32: np.float64, np.float64: np.longdouble}
_IN_MPMATH = {
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "pow": mp.power,
    "lgamma": lambda x: mp.loggamma(x).real,
}
_IN_C = {"erf": "erfl", "erfc": "erfcl", "gamma": "tgammal", "lgamma": "lgammal"}  # NumPy lacks them


def bound(name, fastmath=False):
    """In ULP, as docs/maths.md promises."""
    return 5 if name in ("gamma", "lgamma") else 4 if fastmath else 2 if name in _WITHIN_TWO else 3.5


def kernel_text(expressions, options="", loop="foreach"):
    """A module with a generic kernel `name(x, y, z, out)` for each {name: expression in a, b and c}."""
    kernels = [
        f"@kernel({options})\n"
        f"def {name}_(x: Array[T], y: Array[T], z: Array[T], out: Array[T]) -> None:\n"
        f"    for i in {loop}(len(out)):\n"
        f"        a, b, c = x[i], y[i], z[i]\n"
        f"        out[i] = {expression}\n"
        for name, expression in expressions.items()
    ]
    return "\n".join(['from typing import TypeVar\nT = TypeVar("T", f32, f64)\n', *kernels])


def calls(names=FUNCTIONS):
    return {name: f"math.{name}({'a, b' if name in BINARY else 'a'})" for name in names}


def run(module, name, arguments):
    out = np.empty_like(arguments[0])
    getattr(module, f"{name}_")(*(arguments * 3)[:3], out)
    return out


def any_floats(rng, dtype, count):
    """Every bit pattern is as likely as any other."""
    return np.frombuffer(rng.bytes(count * dtype().itemsize), dtype)


def neighbours(values, dtype, reach):
    """The floats around each value, with both signs."""
    bits = np.abs(np.array(values, dtype)).view(f"i{dtype().itemsize}")
    near = np.maximum(bits[:, None] + np.arange(-reach, reach + 1, dtype=bits.dtype), 0).ravel().view(dtype)
    return np.concatenate([near, -near])


def specials(dtype):
    info = np.finfo(dtype)
    ordinary = [0, 0.5, 1, 2, 3, 2**info.nmant, 2 ** (info.nmant + 1)]
    return neighbours([*ordinary, info.smallest_normal, info.max, math.inf, math.nan], dtype, 1)


def nearest_to_quadrants(dtype):
    """For each exponent, floats that are extremely near to a multiple of π/2, from continued fractions."""
    info, found = np.finfo(dtype), []
    with mp.workprec(info.maxexp + 300):
        two_over_pi = int(2 / mp.pi * 2**mp.prec)
        for exponent in range(-info.nmant, info.maxexp - info.nmant):
            bottom = 1 << (mp.prec - exponent)
            top, before, digits = two_over_pi % bottom, 0, 1
            while digits < 2 ** (info.nmant + 1):
                quotient, rest = divmod(bottom, top)
                top, bottom, before, digits = rest, top, digits, quotient * digits + before
            found.append(math.ldexp(before, exponent))
    return np.array(found, dtype)


def arguments(name, dtype, count, seed=0):
    """A tuple of arrays that covers the whole domain, and is dense where a function changes method or errs most."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)

    def uniform(reach):
        return rng.uniform(-reach, reach, count // 10)

    def signed_powers(low, high):
        return np.copysign(np.exp2(rng.uniform(low, high, count // 10)), uniform(1))

    overflow, underflow = math.log(info.max), math.log(info.smallest_subnormal)
    parts = [any_floats(rng, dtype, count // 5), signed_powers(-30, 30), signed_powers(info.minexp - info.nmant, -120)]
    parts += [uniform(reach) for reach in (1, 2, 7, -1.1 * underflow, 1.2 * info.maxexp)] + [1 + signed_powers(-30, 0)]
    if name in BINARY:
        with np.errstate(all="ignore"):
            x = np.concatenate(parts, dtype=dtype)
            y = rng.permutation(x)
            if name == "pow":  # results of every size, and whole exponents
                y[::2] = rng.uniform(underflow, overflow + 1, len(x[::2])) / np.log(np.abs(x[::2]))
                y[::8] = np.rint(y[::8])
            else:
                y[::2] = x[::2] * rng.uniform(-3, 3, len(x[::2]))
        pairs = np.array(list(itertools.product(specials(dtype), repeat=2))).T
        return np.concatenate([pairs[0], x]), np.concatenate([pairs[1], y])
    edges = [overflow, overflow + math.log(2), underflow, info.maxexp, info.minexp - info.nmant, 3200, 6.5e6]
    parts += [specials(dtype), neighbours([*edges, 86, 125, 707, 1021, 0.5**0.5, 2**0.5, math.pi / 4], dtype, 8)]
    if name in ("erfc", "gamma", "lgamma"):
        whole = np.arange(200)
        parts += [uniform(12), uniform(29), uniform(190), neighbours([*whole, *(whole + 0.5), 0.4], dtype, 2)]
    if name in ("sin", "cos", "tan"):
        parts += [nearest_to_quadrants(dtype), np.rint(signed_powers(0, 23)) * (math.pi / 2)]
    return (np.concatenate(parts, dtype=dtype),)


@functools.cache
def _libm_loops():
    """A C library that maps each function over an array of long doubles."""
    folder = new_folder()
    loops = (
        f"void map_{name}(long double *x, long n) {{ while (n--) x[n] = {name}(x[n]); }}" for name in _IN_C.values()
    )
    (folder / "loops.c").write_text("\n".join(["#include <math.h>", *loops]))
    subprocess.run(["cc", "-shared", "-fPIC", "loops.c", "-lm", "-o", "loops.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "loops.so"))


def _from_libm(name, x):
    wide = x.astype(np.longdouble)
    getattr(_libm_loops(), f"map_{name}")(ctypes.c_void_p(wide.ctypes.data), ctypes.c_long(len(wide)))
    return wide


def reference(name, arguments):
    """NumPy's answer, in a wider type."""
    with np.errstate(all="ignore"):
        if name in _IN_C:
            return _from_libm(_IN_C[name], arguments[0])
        return getattr(np, name)(*(each.astype(_WIDER[each.dtype.type]) for each in arguments))


def least_scale(name, x):
    """lgamma crosses zero twice between each pair of negative integers, so there its error is measured against 1."""
    return 1.0 * (x < 0) if name == "lgamma" else 0.0


def rough_errors(results, wanted, least=0.0):
    """In ULP. A wrong NaN, infinity or sign counts as an infinite error."""
    info = np.finfo(results.dtype)
    with np.errstate(all="ignore"):
        rounded = wanted.astype(results.dtype)
        exponents = np.clip(np.frexp(scale := np.maximum(abs(wanted), least))[1] - 1, info.minexp, info.maxexp - 1)
        errors = np.ldexp(np.abs(results - wanted), info.nmant - np.where(scale == 0, info.minexp, exponents))
    errors = np.where(
        np.isfinite(rounded) & ((np.signbit(results) == np.signbit(wanted)) | (least > 0)), errors, math.inf
    )
    errors[np.isnan(errors)] = math.inf
    errors[(np.isinf(rounded) & (results == rounded)) | (np.isnan(results) & np.isnan(wanted))] = 0
    return errors


def exact_error(name, result, arguments):
    info = np.finfo(result.dtype)
    with mp.workprec(150):
        wanted = (_IN_MPMATH.get(name) or getattr(mp, name))(*(mp.mpf(float(each)) for each in arguments))
        scale = max(abs(wanted), least_scale(name, float(arguments[0])))
        exponent = max(mp.frexp(scale)[1] - 1, info.minexp) if scale else info.minexp
        return float(mp.ldexp(abs(float(result) - wanted), int(info.nmant - exponent)))


def worst_error(name, results, arguments, fastmath=False, suspects=40):
    """The largest error in ULP, and its arguments. NumPy picks the suspects, and mpmath measures them."""
    wanted = reference(name, arguments)
    errors = rough_errors(results, wanted, least_scale(name, arguments[0]))
    if fastmath:
        errors[np.isnan(wanted) | np.isnan(arguments).any(axis=0)] = 0
        if name in ("exp", "exp2"):
            errors[(results == 0) & (wanted < 2 * np.finfo(results.dtype).smallest_normal)] = 0

    def measured(i):
        at = tuple(each[i] for each in arguments)
        is_ordinary = 0 < errors[i] < math.inf and all(0 < abs(each) < math.inf for each in at)
        return exact_error(name, results[i], at) if is_ordinary else float(errors[i]), at

    return max(map(measured, np.argpartition(errors, -suspects)[-suspects:]), key=lambda pair: pair[0])


def assert_same_bits(results, wanted, arguments):
    """Any NaN is as good as another."""
    same = (results == wanted) & (np.signbit(results) == np.signbit(wanted)) | np.isnan(results) & np.isnan(wanted)
    i = np.argmin(same)
    assert same.all(), f"{[each[i] for each in arguments]} gave {results[i]!r}, not {wanted[i]!r}; {sum(~same)} differ"
