"""Printing, messages, and the limits of recursion and memory."""

from typing import NamedTuple

import numpy as np

from msimd_build.lang import Array, f32, f64, foreach, helper, kernel, parallel, u64, ufunc, zeros


class Point(NamedTuple):
    x: float
    label: str


class SolverError(RuntimeError):
    pass


class Diverged(SolverError):
    """It derives from a class of the module."""


@kernel
def report(x: Array[f64], n: int):
    print()
    print("100% é", n, x[0], x[0] > 1, u64(2**64 - 1), None, 2.5, (n,), Point(float(x[0]), "a"))
    print(f"{x[0]:8.3f}|{n:+05d}|{n:#x}|{'ab':>4}|{n!r}|{x[0]:.1%}", "n is " + str(n), sep="%d", end="!", flush=True)
    print("best", x[0] if n > 0 else None, "high" if n > 1 else "low")
    for i in parallel(len(x)):
        print(i, end=",")
    for i in foreach(len(x)):
        x[i] += 1
        print(x[i], end=";")


@kernel
def print_after_long_work(x: Array[f64]):
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    print(total)
    x[0] = 1


@ufunc
def traced(x: f64) -> f64:
    print("saw", x)
    return x


@kernel
def check_range(x: Array[f32], low: float, high: float):
    assert low <= high, f"{low} > {high}, with {len(x)} items from {x[0]:g}"
    for i in foreach(len(x)):
        if not low <= x[i] <= high:
            message = f"x[{i}] is {x[i]:.2f}, which is 100% outside [{low}, {high}]"
            raise ValueError(message)


@kernel
def give_up(steps: int):
    if steps:
        raise Diverged(f"after {steps} steps")
    raise np.linalg.LinAlgError("singular")


@helper
def descend(n):
    return 1 if n == 1 else descend(n - 1) + 1


@kernel
def depth(n: int):
    return descend(n)


@kernel
def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@kernel
def collect(x: Array[f64]):
    kept, out = [], zeros(len(x))
    for i in parallel(len(x)):
        if x[i] > 0:
            kept.append(x[i:])
    for k, row in enumerate(kept):
        out[k] = len(row)
    return out


@kernel
def churn(rounds: int, size: int):
    """It makes very much, and keeps very little."""
    recent, total = [], 0.0
    for k in range(rounds):
        row = zeros(size)
        row[:] = k
        recent.append([row, row[1:]])
        if len(recent) > 3:
            total += recent.pop(0)[1][-1] + len([k] * size)
    return total
