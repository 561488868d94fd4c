import subprocess
import sys

import numba
import numpy as np
from legacy import hidden, partly, whole


def test_whole():
    whole.differences(np.array([1.0, 4.0, 9.0]))
    whole.squares(np.uint32([1, 2]), np.zeros(2, int))
    whole.halved(5, np.zeros(1, int))
    whole.fill(np.zeros((2, 3)))
    assert (whole.counted(np.int32([1, 2])), whole.above(np.ones(3)), whole.rounded(np.ones(3))) == (3, 3, 3)
    assert (whole.product(np.ones(3), 2).sum(), whole.shifted(np.ones((2, 3)), 2).sum()) == (6, 18)
    whole.negated(np.ones(2), np.ones(2))
    assert whole.cube(2.0) == 8 and whole.positives(np.arange(-200.0, 3))[1] == 2
    assert whole.fourth_power_is_large(np.uint16([2])) and whole.is_odd(3)
    assert (whole.larger(1.0, 2.0), whole.doubled(1.3), whole.checksum(np.arange(3)), whole.view(1)) == (2, 2, 3, 2)


def test_in_another_process():
    script = "import numpy, legacy.whole; assert legacy.whole.total(numpy.arange(4.0)) == 6"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_partly():
    assert (partly.with_a_dict(1), partly.calls_shared(1), partly.inspected(1)) == (1, 4, -1)
    assert partly.calls_square(np.uint32([16])) == 1
    assert partly.inspected.py_func(1) == -1
    assert numba.njit(lambda x: partly.for_a_test(x))(1) == 0
    data = np.arange(5.0)
    partly.smear(data[:-1], data[1:])
    assert not data.any()


def test_hidden():
    assert (
        hidden.apply(hidden.passed, hidden.like_the_one_passed(-np.ones(1)))
        == hidden.listed(1.0)
        == hidden.calls_an_overload(1.0)
    )
    assert hidden.in_a_table(1.0) == hidden.configured(2.0) == hidden.chosen(9.0) == hidden.ratio_or_zero(6.0, 2.0)
