"""`ravel` and its like are a view where NumPy's is, and a copy where NumPy's is, wherever that shows; or refuse."""

import numpy as np
import pytest
from support.kernels import kernel_source, variant
from support.levels import RUNNABLE

from msimd_build.compiler import describe
from msimd_build.errors import UserError

SOURCE = """
import numpy as np

@kernel
def stores(a: Array2D[f64]):
    r = a.ravel()
    r[0] = 9.0

@kernel
def stores_into_the_source(x: Array[f64]):
    r = np.ascontiguousarray(x)
    x[0] = 9.0
    return r[0]

@kernel
def through_a_new_array(a: Array2D[f64]):
    b = a + 1
    b.ravel()[0] = 9.0
    return b[0, 0]

@kernel
def returns(x: Array[f64]):
    return x.ravel()

@kernel
def reshapes(a: Array2D[f64], n: int):
    a[:, :n].reshape(-1)[0] = 9.0

@kernel
def copies_before_a_store(a: Array2D[f64]):
    whole, part = a.reshape(-1).copy(), a[:, :2].reshape(-1) * 1
    a[:] = 0
    return whole, part

@kernel
def reads_after_a_store(a: Array2D[f64], n: int):
    flat, total = a[:, :n].reshape(-1), 0.0
    for _ in range(2):
        total += flat[0]
        a[0, 0] += 1
    return total

@kernel
def does_not_show(a: Array2D[f64]):
    total = a.ravel()[1]
    for _ in range(2):
        r = (a.T + 1).ravel()
        r[0] = 9.0
        total += r[0]
    return total
"""


@pytest.fixture(scope="module")
def k():
    return variant(SOURCE, RUNNABLE[0])


def test_a_contiguous_array_gives_a_view(k):
    a, b, x = np.zeros((2, 3)), np.zeros((2, 3)), np.zeros(3)
    k.stores(a)
    k.reshapes(b, 3)
    assert a[0, 0] == b[0, 0] == k.stores_into_the_source(x) == k.through_a_new_array(np.zeros((2, 3))) == 9
    assert np.shares_memory(k.returns(x), x)


def test_another_layout_gives_a_copy(k):
    a = np.zeros((2, 3))
    k.stores(a.T)
    assert not a.any() and not np.shares_memory(k.returns(a[:, 0]), a)
    assert k.stores_into_the_source(a[:, 0]) == 0


def test_an_array_that_numpy_would_make_in_another_order_raises_where_it_would_show(k):
    with pytest.raises(ValueError, match="'a' must be C-contiguous"):
        k.through_a_new_array(np.zeros((2, 3)).T)


def test_a_reshape_that_must_copy_raises_where_it_would_show(k):
    with pytest.raises(ValueError, match=r"must be C-contiguous for reshape\(\)"):
        k.reshapes(np.zeros((2, 3)), 2)
    with pytest.raises(ValueError, match="must be C-contiguous"):
        k.reads_after_a_store(np.zeros((2, 3)), 2)
    assert k.reads_after_a_store(np.zeros((2, 3)), 3) == 1


def test_any_layout_will_do_where_it_does_not_show(k):
    assert k.does_not_show(np.arange(6.0).reshape(2, 3).T) == 3 + 18
    a = np.arange(6.0).reshape(3, 2).T
    assert [each.tolist() for each in k.copies_before_a_store(a)] == [[0, 2, 4, 1, 3, 5], [0, 2, 1, 3]] and not a.any()


@pytest.mark.parametrize(
    ("body", "message"),
    [("b = a.T * 2; b.ravel()[0] = 1; return b", "a view or a copy"), ("v = a[0, 0, ...]; v += 1", "no axes")],
)
def test_what_does_not_build(body, message):
    with pytest.raises(UserError, match=message):
        describe(kernel_source(f"@kernel\ndef f(a: Array2D[f64]):\n    {body}\n"), RUNNABLE[:1])
