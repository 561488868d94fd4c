"""Python's own idioms. Each kernel takes an array and a count, and is compared with CPython."""

import math
from collections import namedtuple
from typing import NamedTuple

import numpy as np

from msimd_build.lang import Array, f64, foreach, helper, i64, kernel, parallel, zeros

SQUARES = tuple(k * k for k in range(12) if k != 3)
GRID = [[row * column for column in range(3)] for row in range(4)]
Span = namedtuple("Span", "low high", defaults=[9])
Limits = namedtuple("Limits", ["least", "most"], defaults=[1])
Limits.__new__.__defaults__ = (-2, 2)
cube = lambda v: v * v * v  # noqa: E731


class Body(NamedTuple):
    mass: float
    place: np.ndarray
    name: str = "rock"


@helper
def integrate(f, low, high, *args, steps=4):
    width, total = (high - low) / steps, 0.0
    for k in range(steps):
        total += f(low + (k + 0.5) * width, *args)
    return total * width


@helper
def line(t, slope, offset=0.5):
    return slope * t + offset


@helper
def adder(amount):
    twice = 2 * amount
    return lambda v: v + twice


@helper
def compose(f, g):
    def both(v):
        return f(g(v))

    return both


@kernel
def functions_as_arguments(x: Array[f64], n: int):
    return (
        integrate(line, 0, n, 2.0),
        integrate(line, 0, n, 2.0, len(x), steps=8),
        integrate(lambda t: t * n + x[0], 0, 1),
        integrate(math.sqrt, 0, 16),
        compose(adder(n), cube)(x[0]),
        integrate(lambda a: integrate(lambda b: a * b, 0, a), 0, n),
    )


@kernel
def closures_bind_late(x: Array[f64], n: int):
    def scaled(v, by=n):
        if v < 0:
            return gain
        return v * gain + by

    gain, total = 1.0, 0.0
    for v in x:
        total += scaled(v)
        gain = v
    n += 100
    return total, scaled(1.0), scaled(1.0, by=n)


@kernel
def closures_in_lanes(x: Array[f64], n: int):
    def larger(a, b):
        return a if a > b else b

    top = -math.inf
    for i in foreach(len(x)):
        shift = x[i] + n
        x[i] = (lambda v: v * shift)(2)
        top = larger(x[i], top)
    return top


@kernel
def closure_from_an_earlier_iteration(x: Array[f64], n: int):
    last, total = -1.0, 0.0
    for i in range(len(x)):
        if i:
            total += previous()  # noqa: F821
        last = x[i]

        def previous():
            return last  # noqa: B023

    return total


@kernel
def chosen_function(x: Array[f64], n: int):
    f = cube if n > 2 else abs if n else adder(1)
    return f(x[0])


@kernel
def tuple_operations(x: Array[f64], n: int):
    first, *middle, last = (n, *(1, 2), x[0]) + (7,) * 2
    rows = (x, x[1:], x[::2])
    return (
        first,
        len(middle),
        middle[2],
        last,
        len(rows[n % 3]),
        (1, 5, 7).index(5),
        (n, 1, n).count(1),
        tuple(range(3)),
    )


@kernel
def tuple_index_out_of_range(x: Array[f64], n: int):
    return (x[0], n, 2.5)[n] + (n, 7)[n > 1]


@kernel
def tuple_order(x: Array[f64], n: int):
    a, b = (n, x[0]), (2, x[-1])
    return a < b, a <= b, a > b, a == b, a != b, a < (*b, 0), max(a, b), min((b, a, (1, 1.0)))


@kernel
def unrolled_loops(x: Array[f64], n: int):
    total = 0
    for position, (row, weight) in enumerate(zip((x, x[1:], x[:0]), (n, 0.5, 1), strict=True)):
        if position == n:
            continue
        if len(row) == 1:
            break
        total += len(row) * weight
    else:
        total += 100
    for offset in [-1, 0, n]:
        total += offset
    return total


@kernel
def named_tuples(x: Array[f64], n: int):
    body, span = Body(2.0, place=x), Span(n)
    for _ in range(n):
        body = body._replace(mass=body.mass + body.place[0])
    low, high = span
    body.place[0] = span.high - low + Limits().most
    return body.mass, body.name == "rock", span[1] + high, isinstance(span, Span), isinstance(body, (Span, list))


@kernel
def constants(x: Array[f64], n: int):
    return SQUARES[n], GRID[n % 4][2], sum(SQUARES), n in [1, 2], n in range(2, 5), n not in range(0, 9, 3)


@helper
def weighted(x, weights=None, mode="sum"):
    if mode not in ("sum", "mean"):
        raise ValueError("unknown mode: " + mode)
    total = 0.0
    for i in range(len(x)):
        total += x[i] if weights is None else x[i] * weights[i]
    return total / len(x) if mode == "mean" and len(x) else total


@kernel
def none_and_strings(x: Array[f64], n: int):
    mode = "mean" if n % 2 else "sum" if n else "median"
    return weighted(x), weighted(x, x, " Mean".strip().lower()), weighted(x, x if n > 2 else None, mode)


@helper
def first_above(x, limit):
    for i, v in enumerate(x):
        if v > limit:
            return i


@kernel
def optional_results(x: Array[f64], n: int):
    found = first_above(x, n)
    if found is None:
        return -1, first_above(x, -n) or 0
    return found, 0


@kernel
def none_used_as_a_number(x: Array[f64], n: int):
    return first_above(x, n) + 1


@kernel
def none_until_the_first(x: Array[f64], n: int):
    best = low = None
    for i in range(len(x)):
        if best is None or x[i] > best[0]:
            best = x[i:]
        low = x[0] if i == 0 else min(low, x[i])
    return (len(best), low + 0) if best is not None else (0, 0.0)


@kernel
def unset_on_one_path(x: Array[f64], n: int):
    if n > 1:
        sign = 1
    elif n < 1:
        sign, row = -1, x[1:]
    return sign * (len(row) if n < 3 else 2)


@kernel
def read_after_a_loop(x: Array[f64], n: int):
    for i in range(n):
        if i > 0 and previous < x[0]:  # noqa: F821
            break
        previous = x[i]
    return i, previous


@kernel
def set_on_the_first_trip(x: Array[f64], n: int):
    for i in range(len(x)):
        total = x[0] if i == 0 else total + x[i]  # noqa: F821
    for k in range(3):
        part = total * k
    return part


@kernel
def set_and_read_in_one_iteration(x: Array[f64], n: int):
    for i in parallel(len(x)):
        if x[i] > 0:
            double = 2 * x[i]
        if x[i] > 1:
            x[i] = double
    for j in foreach(len(x)):
        if x[j] < 0:
            half = x[j] / 2
        if x[j] < -1:
            x[j] = half


@kernel
def rebound(x: Array[f64], n: int):
    held = n
    held = zeros((2, held), i64)
    held = held[0]
    x = len(held)
    for _ in range(2):
        held = (x, 1.5)
        x = held[0] * held[1]
    return x


@kernel
def deleted(x: Array[f64], n: int):
    if n > 2:
        del x
    return len(x)


@kernel
def walrus(x: Array[f64], n: int):
    steps, size = 0, -1
    while (n := n // 2) > 0 and (size := len(x) + n):
        steps += 1
    return steps, size


@kernel
def generators(x: Array[f64], n: int):
    return (
        sum(v * v for v in x),
        sum(1 for v in x if v > 0 if v < 4),
        sum(i * j for i in range(n) for j in range(i)),
        any(v > n for v in x),
        all(a <= b for a, b in zip(x, x[2:], strict=False)),
        max((v for v in x if v < n), default=-99.0),
        min(range(len(x)), key=lambda i: abs(x[i] - n), default=-1),
        sum(map(cube, filter(lambda v: v > 0, x))),
    )


@kernel
def extremes(x: Array[f64], n: int):
    return min(x), max(x), max(abs(v) for v in x[n:])


@kernel
def ranges_as_values(x: Array[f64], n: int):
    order = range(len(x)) if n % 2 else range(len(x) - 1, -1, -1)
    total = 0.0
    for i in order:
        total = 2 * total + x[i]
    return total, len(order), bool(order), x[slice(1, n)]


@kernel
def grids(x: Array[f64], n: int):
    table, total = zeros((n, 3)), 0.0
    for i, j in np.ndindex(n, 3):
        table[i, j] = i - 2 * j
    for (i, j), v in np.ndenumerate(table):
        total += i * v + j
    for k, v in enumerate(table.flat):
        total += k * v
    for v in table.flat:
        if v > 1:
            break
        total += v
    return total


@kernel
def classes(x: Array[f64], n: int):
    return isinstance(x, np.ndarray), isinstance(n, (float, str)), isinstance((), tuple), isinstance(n + 0.5, float)


@kernel
def more_of_math(x: Array[f64], n: int):
    v = x[0] / 7
    return (
        (math.fmod(v * 1e20, n + 0.7), math.degrees(v), math.radians(v), math.gcd(6 * n, -len(x), 12)),
        (math.nextafter(v, n), math.nextafter(n * 0.0, v), math.nextafter(float(n), 2)),
        (math.frexp(v), math.frexp(n * 5e-324), math.ldexp(v, -1070 - n), math.ldexp(v * 1e-310, 2000 + n)),
        (round(v * 1000, n - 2), round(25 * n * len(x), -1), round(v, ndigits=2)),
    )
