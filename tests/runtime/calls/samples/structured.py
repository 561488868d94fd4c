"""Kernels that take and return more than scalars and new arrays."""

from collections import namedtuple
from typing import Annotated, Literal, NamedTuple, Optional, TypeVar

import numpy as np

from msimd_build.lang import Array, Array2D, Array3D, Array4D, ArrayND, f32, f64, i16, i32, i64, kernel, u8, u64, zeros

Real = TypeVar("Real", f32, f64)
Wide = TypeVar("Wide", i16, u64, f32, f64)
Shaped = TypeVar("Shaped", Array[f64], Array2D[f64])

PRIMES: Array[u8] = (2, 3, 5, 7)

Span = namedtuple("interval", "low high", defaults=[10])  # type: ignore[name-match]
WHOLE = Span(0)
GRID = np.array([[1, 2, 3], [4, 5, 6]], np.int16).T
NOTHING = np.zeros(0)


class Weighted(NamedTuple):
    values: Array[f64]
    gain: float | None = None


@kernel
def nested(
    pair: tuple[Array[Real], tuple[int, Real]], shift: tuple[int, float] = (1, 0.5)
) -> tuple[tuple[Real, int], float]:
    x, (index, gain) = pair
    x[index] *= gain
    return (x[index], index + shift[0]), shift[1]


@kernel
def echoed(
    mode: Literal["linear", "größe"] = "linear", axis: Literal[0, -1, True] | None = None
) -> tuple[Literal["linear", "größe"], int | bool | None]:
    return mode, axis


@kernel
def either(x: int | float | Array[f32] | Array2D[u8] | tuple[int, int]):  # type: ignore[no-untyped-def]
    return x


@kernel
def optional(out: Optional[Array[np.float32]] = None, limit: i16 | None = 3):  # type: ignore[no-untyped-def]  # noqa: UP045
    return out, limit


@kernel
def ranks(a: Shaped, b: Shaped) -> int:
    return 10 * a.ndim + b.ndim


@kernel
def last_of_four(a: Array4D[np.int32]) -> np.int32:
    return a[-1, -1, -1, -1]


@kernel
def tail(x: Array[i32]) -> Array[i32]:
    return x[1:]


@kernel
def pieces(a: Array3D[i32], step: int) -> tuple[Array3D[i32], Array2D[i32], Array[i32], Array3D[i32], Array2D[i32]]:
    return a, a[-1], a[:, 0, -1], a[::-1, 1:, ::step], a[0].T


@kernel
def as_rows(x: Array[i32], width: int) -> Array2D[i32]:
    return x.reshape(-1, width)


@kernel
def flat(x: ArrayND[i32]) -> tuple[ArrayND[i32], Array[i32]]:
    return x, x[1:]


@kernel
def shifted_into(x: Array[i32], out: Array[i32]) -> tuple[Array[i32], Array[i32]]:
    for i in range(len(out)):
        out[i] = x[len(x) - 1 - i] + 1
    return x[:2], out


@kernel
def longer(x: Array[i32], y: Array[i32]) -> Array[i32]:
    return x if len(x) > len(y) else y


@kernel
def parts_of_new(n: int) -> tuple[Array[f64], Array[f64], Array[f64]]:
    made = zeros((n, 3))
    made[-1, 1] = 5
    return made[:, 1], made[-1], made[0, 7:]


@kernel
def primes() -> Array[u8]:
    return PRIMES[::-1]


@kernel(casting="safe")
def cast(x: ArrayND[Wide]) -> ArrayND[Wide]:
    return x


@kernel(casting="safe")
def scaled(x: Array[Real], gain: Real | Array[Real], out: Array[Real]) -> None:
    out[:] = x * gain


@kernel(casting="safe")
def first(x: Array[i64] | Array[f64], fallback: i64 = 0) -> float:
    return x[0] if len(x) else fallback


@kernel
def weigh(data: Weighted, span: Annotated[Span, tuple[int, int]] = WHOLE) -> tuple[Weighted, Span]:
    values = data.values[span.low : span.high]
    return Weighted(values if data.gain is None else values * data.gain), Span(span.high, len(values))


@kernel
def runs(x: Array[i32]) -> list[tuple[Array[i32], Array[f64], list[bool], f32]]:
    found = []
    start = 0
    for end in range(1, len(x) + 1):
        if end == len(x) or x[end] != x[start]:
            found.append(
                (x[start:end], np.ones(end - start), [i % 2 == 0 for i in range(start, end)], f32(x[start] / 4))
            )
            start = end
    return found


@kernel
def maybe(n: int) -> tuple[list[u64] | None, Array[f64] | None, Literal["odd", "even"], list[Array[f64]]]:
    items: list[u64] = []
    for i in range(n):
        items.append(u64(-1 - i))
    return items if n > 0 else None, None if n > 0 else zeros(2), "odd" if n % 2 else "even", []


@kernel
def summed(items: list[int] | list[float] | list[bool]) -> tuple[int | float, int | float | bool | None]:
    return sum(items), items[0] if items else None


@kernel
def moved(source: list[float], target: tuple[int, list[float]]) -> int:
    for _ in range(target[0]):
        target[1].append(-source.pop())
    return len(source)


@kernel
def defaults(grid: Array2D[i16] = GRID, x: Array[Real] | None = NOTHING) -> tuple[Array2D[i16], int]:
    return grid, -1 if x is None else len(x)


@kernel
def flatten_and_set(a: Array[f64] | Array2D[f64], way: Literal["ravel", "row", "transposed", "reshape"]) -> None:
    if way == "reshape":
        a.reshape(-1)[0] = 9
    elif way == "transposed":
        a.T.ravel()[0] = 9
    else:
        np.ascontiguousarray(a[:1] if way == "row" else a).ravel()[0] = 9


@kernel
def flatten_any_and_set(a: ArrayND[f64]) -> None:
    a.ravel()[0] = 9


@kernel
def contiguous(a: Shaped) -> Shaped:
    return np.ascontiguousarray(a)  # type: ignore[return-value]
