"""The ways to add up floats. Which is taken depends on the lengths alone, so the bits are the same on every CPU.

"in order"    For a few terms, which lanes would only delay. The loop optimiser can put many such sums in lanes.
"in lanes"    As a `foreach` adds them, for up to a block of terms.
"in blocks"   Each block in lanes, and the blocks in twice the precision. The error does not grow with the length.
"in f64"      In order, for one lane's work.
"""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import in_lanes, is_constant
from msimd_build.lang import f32, f64, foreach

FEW = 32

# Each slot of a `foreach` has 64 of a block's terms to add.
_BLOCK_BYTES = 16384


def with_way(function: Any, dtype: Any, length: int, has_many: bool = False, is_one_lane: bool = False) -> Any:
    """`function(way)`, for sums along a last axis of this length. If it `has_many`, it gets a copy for one more way."""
    if dtype.kind not in ("f", "c"):
        return function("in lanes")
    if is_one_lane or in_lanes():
        return function("in f64")
    if length < FEW:
        return function("in order")
    if has_many and length * dtype.itemsize <= _BLOCK_BYTES:
        return function("in lanes")
    return function("in blocks")


def summed(way: Any, dtype: Any, shape: Any, term: Any) -> Any:
    """The sum of `term(*at)` for all the indices."""
    if dtype.kind == "c":
        part = dtype(0).real.dtype
        real = summed(way, part, shape, lambda *at: term(*at).real)
        return dtype(real, summed(way, part, shape, lambda *at: term(*at).imag))
    if dtype.kind == "f" and dtype.itemsize == 2:
        return dtype(summed(way, f32, shape, lambda *at: dtype(term(*at))))
    rows, length = shape[:-1], shape[-1]
    if way == "in f64":
        is_short = not rows and is_constant(length) and length < FEW
        return dtype(_in_order(dtype if is_short else f64, shape, lambda *at: dtype(term(*at))))
    if way == "in order":
        return _compensated(dtype, rows, lambda *at: _in_order(dtype, (length,), lambda i: term(*at, i)))
    if way == "in lanes":
        return _compensated(dtype, rows, lambda *at: _in_lanes(dtype, length, lambda i: term(*at, i)))
    size = _BLOCK_BYTES // dtype.itemsize

    def block(*at: int) -> Any:
        start = at[-1] * size
        return _in_lanes(dtype, min(length - start, size), lambda i: term(*at[:-1], start + i))

    return _compensated(dtype, (*rows, (length + size - 1) // size), block)


def _in_order(dtype: Any, shape: Any, term: Any) -> Any:
    total = dtype(0)
    for at in np.ndindex(shape):
        total = np.add(total, dtype(term(*at)))
    return total


def _in_lanes(dtype: Any, length: int, term: Any) -> Any:
    total = dtype(0)
    for i in foreach(length):
        total = np.add(total, dtype(term(i)))
    return total


def _compensated(dtype: Any, shape: Any, term: Any) -> Any:
    """Adds floats in twice the precision, by Knuth's two-sum for an f64."""
    if not shape:
        return term()
    if dtype != f64:
        return dtype(_in_order(f64 if dtype.kind == "f" else dtype, shape, term))
    total = lost = f64(0)
    for at in np.ndindex(shape):
        x, before = term(*at), total
        total = before + x
        taken = total - before
        lost += (before - (total - taken)) + (x - taken)
    return total + lost if lost == lost else total


def total_of(way: Any, dtype: Any, a: Any, term: Any) -> Any:
    """The sum of `term(x)` over the elements."""
    return summed(way, dtype, a.shape, lambda *at: term(a[at]))
