from functools import partial

import numba

fast = partial(numba.njit, fastmath=True)
