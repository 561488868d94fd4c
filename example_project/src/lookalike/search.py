"""Similarity search over float, quantised and binary embeddings."""

import math
from typing import TypeVar

from msimd_build.lang import (
    Array,
    Array2D,
    clz,
    empty_like,
    extern,
    f32,
    f64,
    foreach,
    i8,
    i32,
    i64,
    kernel,
    parallel,
    popcount,
    u8,
    u64,
)

Real = TypeVar("Real", f32, f64)

EPSILON = 1e-12


@kernel
def cosine_scores(rows: Array2D[f32], query: Array[f32], out: Array[f32]) -> None:
    """Stores the cosine of the angle between the query and each row."""
    if rows.shape[1] != len(query):
        raise ValueError("the query must be as long as a row")
    query_norm = f32(0)
    for c in foreach(len(query)):
        query_norm += query[c] * query[c]
    for r in parallel(len(rows)):
        dot = f32(0)
        norm = f32(0)
        for c in foreach(len(query)):
            dot += rows[r, c] * query[c]
            norm += rows[r, c] * rows[r, c]
        out[r] = dot / math.sqrt(norm * query_norm + EPSILON)


@kernel
def best_match(scores: Array[f32]) -> tuple[i64, f32]:
    """The position and value of the first highest score, or (-1, -inf) if there is none."""
    best = f32(-math.inf)
    where = -1
    for i in foreach(len(scores)):
        if scores[i] > best:
            best = scores[i]
            where = i
    return where, best


@kernel
def normalised(rows: Array2D[Real]) -> Array2D[Real]:
    """A new NumPy array of the rows, scaled to unit length."""
    out = empty_like(rows)
    for r in range(len(rows)):
        norm = rows.dtype(0)
        for c in foreach(rows.shape[1]):
            norm += rows[r, c] * rows[r, c]
        scale = 1 / math.sqrt(norm + EPSILON)
        for c in foreach(rows.shape[1]):
            out[r, c] = rows[r, c] * scale
    return out


@kernel
def quantised_dot(x: Array[u8], y: Array[i8]) -> i32:
    """The dot product of 8-bit embeddings, over the length of the shorter."""
    total = i32(0)
    for i in foreach(min(len(x), len(y))):
        total += x[i] * y[i]
    return total


@quantised_dot.when("avx512vnni")
@extern("dot_vnni.c")
def quantised_dot_vnni(x: Array[u8], y: Array[i8]) -> i32:
    raise NotImplementedError


@kernel
def hamming_distances(codes: Array[u64], query: u64, out: Array[u8]) -> None:
    """Stores the number of bits in which each binary code differs from the query."""
    for i in foreach(len(codes)):
        out[i] = popcount(codes[i] ^ query)


@kernel
def common_prefixes(codes: Array[u64], query: u64, out: Array[u8]) -> None:
    """Stores how many leading bits each code shares with the query: the depth at which they part in an LSH tree."""
    for i in foreach(len(codes)):
        out[i] = clz(codes[i] ^ query)
