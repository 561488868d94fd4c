"""Some of this must stay on Numba."""

from typing import NamedTuple

import numpy as np
from numba import njit


@njit
def shared(x):
    return x + 1


def _square(x):
    return x[0] * x[0]


square = njit(_square)


@njit
def calls_square(x):
    return square(x) >> 8


@njit
def with_a_dict(x):
    seen = {}
    seen[x] = shared(x) + square(np.ones(1, np.uint32))
    return len(seen)


@njit
def calls_shared(x):
    return 2 * shared(x)


class Span(NamedTuple):
    start: int
    stop: int


@njit
def smear(source, target):
    for i in range(len(source)):
        target[i] = source[i]
    return Span(0, len(source))


@njit
def unused(x):
    return np.sqrt(x)


@njit
def inspected(x):
    return -x


@njit
def for_a_test(x):
    return x - 1
