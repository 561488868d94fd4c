"""One kernel for each thing that differs between instruction sets, object formats or calling conventions."""

import math
from typing import TypeVar

from msimd_build.lang import (
    Array,
    barrier,
    clz,
    ctz,
    extern,
    f32,
    f64,
    fma,
    foreach,
    i8,
    i16,
    i32,
    i64,
    kernel,
    lane_scan,
    local,
    parallel,
    popcount,
    shuffle,
    u8,
    u16,
    u32,
    u64,
    workgroup,
)

T = TypeVar("T", f32, f64)
PRIMES: Array[i32] = (2, 3, 5, 7, 11, 13, 17, 19)


@kernel
def maths(x: Array[T], out: Array[T]) -> None:
    for i in foreach(len(x)):
        out[i] = math.exp(x[i] / 8) + math.sin(x[i]) * math.log(math.sqrt(abs(x[i])))


@kernel
def rounding(x: Array[T], out: Array[T], whole: Array[i32]) -> None:
    for i in foreach(len(x)):
        out[i] = max(min(fma(x[i], x[i], math.floor(x[i])), 1e6), math.trunc(x[i] * 3)) + x[i] % 3
        whole[i] = i32(x[i] * 1e8)


@kernel
def reductions(x: Array[f32]) -> tuple[f32, f32, i64]:
    total = f32(0)
    best = f32(math.inf)
    where = -1
    for i in foreach(len(x)):
        total += x[i] * x[i]
        if x[i] < best:
            best = x[i]
            where = i
    return total, best, where


@kernel
def dots(x: Array[u8], y: Array[i8]) -> tuple[i32, i32]:
    mixed = i32(0)
    signed = i32(0)
    for i in foreach(len(x)):
        mixed += x[i] * y[i]
        signed += y[i] * y[i]
    return mixed, signed


@kernel
def bits(x: Array[u64], out: Array[i64]) -> None:
    for i in foreach(len(x)):
        counts = i64(popcount(x[i])) + 100 * i64(clz(x[i])) + 10000 * i64(ctz(u32(x[i])))
        distance = i % 70 | 1  # never 64, for which Bochs 2.7 gets vpsravq wrong
        out[i] = counts + (i64(x[i]) >> distance) // PRIMES[i % 8] + i64(f64(x[i]) / 1024)


@kernel
def histogram(x: Array[u8], weights: Array[f32], out: Array[f32]) -> None:
    for i in foreach(len(x)):
        out[x[i] & 15] += weights[x[i]]


@kernel
def halve(x: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(out)):
        out[i] = min((3 * x[2 * i] + 2 * x[2 * i + 1]) // 3, 255)


@kernel
def collatz(out: Array[i32], block: i64) -> None:
    for b in parallel(len(out) // block):
        for i in foreach(b * block, (b + 1) * block):
            n = i + 1
            steps = i32(0)
            while n != 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                steps += 1
            out[i] = steps


@kernel
def mirror(x: Array[f32], out: Array[f32]) -> None:
    """Its stack frame is several pages long, so Windows wants it probed."""
    tile = local(4096, f32)
    for t in workgroup(256):
        tile[16 * t] = x[t]
        barrier()
        out[t] = tile[16 * (255 - t)]


@kernel(width=8)
def lanes(x: Array[u8], out: Array[i32]) -> None:
    for i in foreach(len(x)):
        out[i] = lane_scan(i32(x[i])) + shuffle(i32(x[i]), 7 - i % 8)


@extern("weigh.c")
def weigh(x: Array[u8], a: f32, b: i32, c: f64, d: i8, e: f32, f: u16, g: i64, h: f64, i: i8, j: i16, k: u8) -> f64:
    raise NotImplementedError
