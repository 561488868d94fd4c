"""One kernel for each way in which a vector loop reaches memory."""

from typing import TypeVar

from msimd_build.lang import Array, Array2D, f32, f64, foreach, i16, i32, kernel, u8

T = TypeVar("T", u8, f32)


@kernel
def dense(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x)):
        out[i] = x[i] + x[len(x) - 1 - i]


@kernel
def widening(x: Array[i16], out: Array[f64]):
    total = 0
    for i in foreach(len(x)):
        out[len(x) - 1 - i] = x[i]
        total += x[i]
    return total


@kernel(boundscheck=False)
def masked(x: Array[T], out: Array[T], before: int, count: int) -> None:
    for i in foreach(-before, count):
        if 0 <= i < len(x):
            out[i] = x[i]


@kernel
def neighbours(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x)):
        out[i] = (x[i - 1] if i > 0 else 0) + (x[i + 1] if i + 1 < len(x) else 0)


@kernel
def interleaved(x: Array[T], out: Array[T]) -> None:
    """The last group is incomplete."""
    for i in foreach((len(x) + 2) // 3):
        out[3 * i] = x[3 * i]
    for i in foreach(len(x) // 2):
        out[2 * i + 1] = x[2 * i + 1]


@kernel
def pixels(x: Array2D[u8], out: Array2D[u8]) -> None:
    for i in foreach(len(x)):
        out[i, 0], out[i, 1], out[i, 2] = x[i, 2], x[i, 1], x[i, 0]


@kernel(boundscheck=False)
def indirect(x: Array[T], index: Array[i32], out: Array[T]) -> None:
    for i in foreach(len(index)):
        if 0 <= index[i] < len(x):
            out[index[i]] = x[index[i]]


@kernel
def look_up(table: Array[T], index: Array[u8], out: Array[T]) -> None:
    for i in foreach(len(index)):
        out[i] = table[index[i] & 15]


@kernel(boundscheck=False)
def same_for_all(x: Array[f32], flags: Array[u8], out: Array[f32]) -> None:
    for i in foreach(len(flags)):
        if flags[i]:
            out[0] = x[0]


@kernel(boundscheck=False)
def suffix_sums(x: Array[i32], out: Array[i32]) -> None:
    for i in foreach(len(x)):
        total = 0
        for j in range(i, len(x)):
            total += x[j]
        out[i] = total


@kernel
def last_nonzero(x: Array[u8]):
    count = where = 0
    for i in foreach(len(x)):
        if x[i]:
            count += 1
            where = max(where, i)
    return count, where


@kernel
def far_apart(x: Array[u8], rows: Array2D[u8], index: Array[int], out: Array[u8]) -> None:
    for i in foreach(len(index)):
        out[i] = x[index[i]] + rows[i, 0]
