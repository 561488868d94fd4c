"""All of this can be ported."""

# Third party
import numba as nb
import numpy as np
from numba import guvectorize, prange
from numba import jit as compiled

from ._compat import fast

kernel = "a name that is taken"


@compiled(nopython=True)  # stays here
def _previous(x, i):
    return x[i - 1]  # wraps round


@nb.njit(parallel=True)
def differences(x, scale=1.0):
    """Größe."""
    out = np.empty(len(x), x.dtype)
    for i in prange(len(x)):
        out[i] = (x[i] - _previous(x, i)) * scale * 0.5
    return out


@fast
def total(x):
    result = 0.0
    for i in prange(len(x)):
        result += x[i]
    return result


@nb.njit("void(u4[:], i8[:])", cache=True)
def squares(x, out):
    for i in range(len(x)):
        out[i] = x[i] * x[i] >> 8


@nb.njit
def counted(x):
    count = nb.int32(0)
    for i in range(len(x)):
        count += x[i]
    return count


@nb.njit
def above(x):
    count = 0
    for i in range(len(x)):
        count += x[i] > 0.1
    return count


@nb.njit(locals={"result": nb.float32})
def rounded(x):
    result = 0.0
    for i in range(len(x)):
        result += x[i]
    return result


@nb.njit
def halved(n, out):
    n /= 2
    out[0] = n


@nb.vectorize(["f4(f4, f4)", "f8(f8, f8)"])
def product(a, b):
    return a * b


@guvectorize(["void(f8[:], f8, f8[:])"], "(n),()->(n)")
def shifted(x, by, out):
    for i in range(len(x)):
        out[i] = x[i] + by


@guvectorize(["void(f8[:], f8[:])"], "(n), (n)")
def negated(x, out):
    out[:] = -x


def _fill(out):
    for i, j in nb.pndindex(out.shape):
        out[i, j] = i + j


fill = nb.njit(parallel=True)(_fill)  # on threads


def _make_power(exponent):
    def power(x):
        return x**exponent

    return nb.njit(power)


cube = _make_power(3)


def _documented(function):
    function.__doc__ = f'{function.__name__} is "documented".\n\nA \\ stays.'
    return function


@nb.njit
@_documented
def fourth_power_is_large(x):
    power = x[0] * x[0] * x[0] * x[0]
    return power > 5


@nb.vectorize(["f8(f8, f8)", "f4(f4, f4)"], identity="reorderable")
def larger(a, b):
    return max(a, b)


@nb.vectorize(["i4(f8)"])
def doubled(a):
    return a * 2


@_documented
@nb.njit("b1(i8)")
def is_odd(n):
    return n % 2


@nb.njit(locals={"check": nb.uint8})
def checksum(x):
    check = 0
    for each in x:
        check += each
    return check


checksum.__doc__ = f"The sum modulo {2**8}."


@nb.njit
def view(x):
    return x + 1


@nb.njit
def positives(x):
    """The rest of the array is never set."""
    out, count = np.empty(len(x)), 0
    for each in x:
        if each > 0:
            out[count] = each
            count += 1
    return out, count
