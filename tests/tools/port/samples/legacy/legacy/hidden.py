"""A replay would pass for each of these, and yet its kernel would behave otherwise."""

import os

import numba
from numba.extending import overload

NAMES = []
Real = numba.float32 if os.environ.get("LEGACY_SINGLE") else numba.float64


@numba.njit
def apply(function, x):
    return function(x.view(x.dtype))


@numba.njit
def in_a_table(x):
    return 3 * x


TABLE = {"triple": in_a_table}


def _listed(function):
    NAMES.append(function.__name__)
    return numba.njit(function)


@_listed
def listed(x):
    return x


def _make_offset(offset):
    def shift(x):
        return x + offset

    return numba.njit(shift)


configured = _make_offset(float(os.environ.get("LEGACY_OFFSET", "1")))


@numba.njit(Real(Real))
def chosen(x):
    return x / 3


def limited(x):
    return x


@overload(limited)
def _limited(x):
    return lambda x: min(x, 10.0)


@numba.njit
def calls_an_overload(x):
    return limited(x)


@numba.njit
def ratio(a, b):
    return a / b


def ratio_or_zero(a, b):
    try:
        return ratio(a, b)
    except ZeroDivisionError:
        return 0.0


@numba.njit
def passed(values):
    return values


@numba.njit
def like_the_one_passed(values):
    return -values
