"""The numbers at which arithmetic goes wrong."""

import math

import numpy as np
from differential.reference.arithmetic import DTYPES, FLOATS, INTEGERS, LIMITS, fitting

_POWERS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 28, 29, 30, 31, 32, 52, 53, 62, 63, 64)
_WHOLE = sorted({sign * (2**power + step) for power in _POWERS for step in (-1, 0, 1) for sign in (1, -1)})


def _float_edges(type):
    limits = np.finfo(DTYPES[type])
    sizes = [0.0, 0.5, 1.5, 2.5, 0.1, 254.5, 255.5, 2**31 - 64, 2**31 - 0.5, 1 + limits.eps, 0.5 - limits.eps / 4]
    sizes += [limits.smallest_subnormal, limits.smallest_normal, limits.max, math.inf]
    return [fitting(type)(float(x)) for x in [*_WHOLE[::3], *sizes, *(-float(size) for size in sizes), math.nan]]


EDGES = {
    **{type: [x for x in _WHOLE if LIMITS[type][0] <= x <= LIMITS[type][1]] for type in INTEGERS},
    **{type: _float_edges(type) for type in FLOATS},
    "bool": [False, True],
}


def edge(random, type):
    return random.choice(EDGES[type])


def extreme(random, type):
    return random.choice((0.0, -0.0, math.inf, -math.inf, math.nan) if type in FLOATS else LIMITS[type])


def small(random, type):
    return fitting(type)(random.randint(0 if type[0] in "ub" else -4, 1 if type == "bool" else 9))


def ordinary(random, type):
    """For a float, one that makes sums round."""
    return fitting(type)(random.gauss(0, 10)) if type in FLOATS else random.randint(*LIMITS[type])


def any_size(random, type):
    if type in FLOATS:
        return fitting(type)(random.gauss(0, 1) * 2.0 ** random.randint(-70, 70))
    return ordinary(random, type) >> random.randrange(LIMITS[type][1].bit_length())


def positive(random, type):
    return fitting(type)(abs(random.gauss(0, 100)) + 1 if type in FLOATS else random.randint(1, 100_000))


def mixed(random, type):
    return random.choice((edge, extreme, small, ordinary, any_size))(random, type)
