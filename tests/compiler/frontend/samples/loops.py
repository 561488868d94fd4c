"""Reductions, and loops whose iterations may touch the same element."""

import math
from typing import TypeVar

from msimd_build.lang import Array, Array2D, f32, f64, foreach, i32, kernel, parallel, u8

Float = TypeVar("Float", f32, f64)


@kernel
def integer_reductions(x: Array[i32]):
    total = negated = union = parity = 0
    product, common, low, high = 1, -1, 999, -999
    for i in foreach(len(x)):
        total += x[i]
        product *= x[i] | 1
        parity ^= x[i]
        low = min(low, x[i])
        if x[i] % 3 == 0:
            negated -= x[i]
            union |= x[i]
            common &= x[i]
            high = max(x[i], high)
    return total, product, parity, low, negated, union, common, high


@kernel
def ordered_sum(x: Array[Float], start: Float):
    for i in foreach(len(x)):
        start += x[i]
        if x[i] > 0:
            start -= 0.125
    return start


@kernel
def ordered_product(x: Array[f32]):
    product = f32(3)
    for i in foreach(len(x)):
        product *= x[i]
    return product


@kernel
def threaded_sum(x: Array[f32], start: f32):
    for i in parallel(len(x)):
        start += x[i]
    return start


@kernel
def best(x: Array[f32]):
    low, high, first, last, unused = f32(math.inf), f32(-math.inf), -1, -1, -1
    for i in foreach(len(x)):
        if x[i] < low:
            low = x[i]
            first = i
        if x[i] >= high:
            high, last, unused = x[i], i, i  # noqa: F841
    return first, last


@kernel
def nested(a: Array2D[f32], out: Array[f32]) -> None:
    for r in foreach(len(a)):
        total = f32(0)
        for c in foreach(a.shape[1]):
            total += a[r, c]
        for c in parallel(a.shape[1]):
            total = total / 2 + a[r, c]
        out[r] = total


@kernel
def names_used_again(x: Array[i32], rounds: int):
    t = total = 0
    for j in range(2):
        t += j
    for _ in range(rounds):
        total += t
        for i in foreach(len(x)):
            t = 0
            for j in range(x[i]):
                t += j
            total += t
        t = 1000
    return total


@kernel
def echo(a: Array[i32], delay: int, start: int, stop: int) -> None:
    for i in foreach(start, stop):
        a[i] = a[i - delay] + 1


@kernel
def shift_down(a: Array[i32]) -> None:
    for i in foreach(len(a) - 1):
        a[i] = a[i + 1]


@kernel
def collide(keys: Array[u8], values: Array[f32], last: Array[i32], sums: Array[f32]) -> None:
    for i in foreach(len(keys)):
        last[keys[i]] = i
        sums[keys[i]] += values[i]


@kernel
def counting_sort(keys: Array[u8], next_slot: Array[i32], order: Array[i32]) -> None:
    for i in foreach(len(keys)):
        order[next_slot[keys[i]]] = i
        next_slot[keys[i]] += 1


@kernel
def follow(a: Array[i32]) -> None:
    for i in foreach(len(a)):
        a[i] = a[a[i]]
