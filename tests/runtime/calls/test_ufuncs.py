"""Ufuncs are NumPy's own objects, and give the answer of a plain loop for any operands that NumPy hands them."""

import functools
import itertools
import pickle
import random
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.layouts import LAYOUTS


def plain_mix(a, b):
    return a - 3 * b if a > b else b - a + 1


MIX = np.frompyfunc(plain_mix, 2, 1)


def numbers(*shape, dtype=np.float64):
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(dtype)


def test_it_is_a_ufunc(ufuncs, monkeypatch):
    assert type(ufuncs.logit) is np.ufunc
    assert (ufuncs.logit.__name__, ufuncs.logit.types, ufuncs.logit.identity) == ("logit", ["f->f", "d->d"], None)
    assert "The logarithm of the odds." in ufuncs.logit.__doc__
    assert (ufuncs.divided.nin, ufuncs.divided.nout, ufuncs.product.signature) == (2, 2, "(m,n),(n)->(m),()")
    monkeypatch.setitem(sys.modules, "ufuncs", ufuncs)
    assert pickle.loads(pickle.dumps(ufuncs.logit)) is ufuncs.logit


def test_numpy_casts_and_broadcasts(ufuncs):
    p = np.linspace(0.01, 0.99, 99)
    assert_allclose(ufuncs.logit(p), np.log(p / (1 - p)), atol=1e-15)
    for given in (np.int8([0]), np.float16([0.5]), np.float32([0.5]), np.int32([0]), [0.5], 0.5):
        assert ufuncs.logit(given).dtype == np.result_type(np.asarray(given).dtype, np.float32)
    out = np.full((2, 3), 7.0)
    ufuncs.mix([[1], [5]], [1, 2, 3], out=out, where=[True, False, True])
    assert out.tolist() == [[1, 7, 3], [2, 7, -4]]
    assert_array_equal(ufuncs.divided([7, 8], 2), [[3, 4], [False, True]])
    assert ufuncs.triangle(np.uint8([0, 4, 255])).tolist() == [0, 10, 32640]
    with pytest.raises(TypeError, match="not supported for the input types"):
        ufuncs.logit(1j)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_bits(ufuncs, layout):
    for shape in [(3, 1500), (700, 3), (1, 1), (0, 2)]:
        a, b = numbers(*shape), numbers(*shape)[::-1] + 0.5
        for function in (ufuncs.mix, ufuncs.minus, ufuncs.hypotenuse):
            for other in (b, b[:, :1], b[:1], np.float64(2)):
                expected = function(a, np.broadcast_to(other, shape).copy())
                out = layout(np.zeros(shape))
                function(layout(a), layout(other) if other.ndim else other, out=out)
                assert_array_equal(out, expected)
        assert_array_equal(ufuncs.mix(a, b), MIX(a, b).astype(float))


def test_overlapping_operands_are_read_as_they_were(ufuncs):
    choose = random.Random(1)
    for _ in range(400):
        memory, count = numbers(4000), choose.choice([2, 17, 600])
        starts = [choose.choice([1900, 1900, 1901, 1899, 1908, 2500]) for _ in range(3)]
        a, b, out = (memory[start :: choose.choice([1, 1, 1, 2, -1])][:count] for start in starts)
        function = choose.choice([ufuncs.mix, ufuncs.minus, ufuncs.hypotenuse])
        expected = function(a.copy(), b.copy())
        assert_array_equal(function(a, b, out=out), expected)


@pytest.mark.parametrize("layout", ["plain", "fortran", "strided", "reversed", "byte-swapped"])
def test_reduce_and_its_relatives_go_in_order(ufuncs, layout):
    for shape, axis in itertools.product([(2, 1300), (40, 3), (1, 2)], [0, 1]):
        a = LAYOUTS[layout](numbers(*shape))
        assert_array_equal(ufuncs.mix.reduce(a, axis), MIX.reduce(a.astype(object), axis).astype(float))
        assert_array_equal(ufuncs.mix.accumulate(a, axis), MIX.accumulate(a.astype(object), axis).astype(float))
        assert_array_equal(ufuncs.minus.reduce(a, axis), np.subtract.reduce(a, axis))
        assert_array_equal(ufuncs.minus.accumulate(a, axis), np.subtract.accumulate(a, axis))
        assert_allclose(ufuncs.hypotenuse.accumulate(abs(a), axis), np.hypot.accumulate(abs(a), axis), rtol=1e-12)
        assert_allclose(ufuncs.hypotenuse.reduce(a[::-1], None), np.linalg.norm(a), rtol=1e-12)
    x = numbers(50)
    parts = [functools.reduce(plain_mix, part) for part in (x[:7], x[7:])]
    assert ufuncs.mix.reduceat(x, [0, 7]).tolist() == parts
    assert_array_equal(ufuncs.mix.outer(x, x), MIX.outer(x, x).astype(float))
    expected = plain_mix(plain_mix(x[3], 1), 2)
    ufuncs.mix.at(x, [3, 3], [1, 2])
    assert x[3] == expected
    expected = ufuncs.mix.accumulate(x)
    assert_array_equal(ufuncs.mix.accumulate(x, out=x), expected)


def test_identity(ufuncs):
    assert ufuncs.hypotenuse.reduce([]) == ufuncs.hypotenuse.identity == 0
    with pytest.raises(ValueError, match="no identity"):
        ufuncs.mix.reduce([])


@pytest.mark.parametrize("size", [3, 50_000])
def test_an_exception_reaches_the_caller_with_or_without_the_gil(ufuncs, size):
    divisors = np.arange(size)[::-1]
    for call in (
        lambda: ufuncs.divided(1, divisors),
        lambda: ufuncs.divided(np.ones((3, 1), np.int8), divisors.astype(np.int32)),
        lambda: ufuncs.divided(1, divisors, where=divisors < 2, out=(None, None)),
    ):
        with pytest.raises(ZeroDivisionError, match=r"divided\(\): integer division by zero"):
            call()
    with pytest.raises(ValueError, match=r"^the lag is negative$"):
        ufuncs.lagged(np.zeros((size, 2)), divisors - 1)


def test_no_floating_point_warning_is_given(ufuncs):
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        assert_array_equal(ufuncs.logit(np.tile([0, 1, 2.0], 20)), [-np.inf, np.inf, np.nan] * 20)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_gufuncs_on_every_layout(ufuncs, layout):
    for shape in [(300, 5), (2, 3, 900), (4, 0), (0, 4), (1, 1)]:
        x, y = numbers(*shape), numbers(shape[-1])
        assert_array_equal(ufuncs.distance(layout(x), layout(y)), abs(x - y).sum(-1))
        assert_array_equal(ufuncs.distance(layout(x), layout(2 * x), axis=0), abs(x).sum(0))
        out, expected = layout(np.ones(shape)), np.zeros(shape)
        expected[..., 1:] = x[..., :-1]
        assert_array_equal(ufuncs.lagged(layout(x), 1, out=out), expected)
        image, count = ufuncs.product(layout(x), layout(y))
        assert_array_equal(image, x @ y)
        assert_array_equal(count, np.full(shape[:-2], len(y), np.int32), strict=True)
    a, b = numbers(50, 3), numbers(4, 1, 3)
    assert_array_equal(ufuncs.cross(layout(a), layout(b)), np.cross(a, b))


def test_a_gufunc_s_input_may_be_its_output(ufuncs):
    x = numbers(300, 300)
    expected = ufuncs.lagged(x, 2)
    for source, target, axes in [(np.s_[:], np.s_[:], -1), (np.s_[:], np.s_[::-1], -1), (np.s_[:], np.s_[:], 0)]:
        memory = x.copy()
        ufuncs.lagged(memory[source], 2, out=memory[target], axes=[-1, (), axes])
        assert_array_equal(memory[target] if axes else memory.T, expected)


def test_a_gufunc_in_numba_s_style(ufuncs):
    bins = np.ones((2, 6))
    _, counts = ufuncs.add_bins([[0, 0, 2], [1, 2, 2]], [0.5, 2], bins[:, ::2], np.zeros(2, np.int64))
    assert (bins.tolist(), counts.tolist()) == ([[2, 1, 1, 1, 1.5, 1], [1, 1, 3, 1, 5, 1]], [3, 3])
    with pytest.raises(IndexError, match="index 9 is out of bounds for 'bins' of length 6"):
        ufuncs.add_bins([9], 1, bins[0], np.zeros((), np.int64))
    with pytest.raises(ValueError, match="mismatch in its core dimension"):
        ufuncs.cross([1, 2], [3, 4])


def test_kernels_call_them_as_python_does(ufuncs):
    x, k, out = np.random.default_rng(0).random((2, 40), np.float32), np.arange(40, dtype=np.uint8), np.zeros((2, 40))
    expected = ufuncs.logit(x), ufuncs.logit(x[0, 0]), ufuncs.mix(k, 2), ufuncs.divided(k, 3)[1], ufuncs.mix(k[0], 0.5)
    for actual, wanted in zip(ufuncs.elementwise_calls(x, k, out), expected, strict=True):
        assert_array_equal(actual, wanted, strict=bool(wanted.ndim))
    assert_array_equal(out, ufuncs.mix(x, k))

    a = numbers(3, 40)
    b = ufuncs.lagged(a, 1)
    expected = ufuncs.distance(b, k), ufuncs.distance(b[0], b[1]), ufuncs.lagged(b[0], k[:2]), a @ k, 40
    for actual, wanted in zip(ufuncs.general_calls(a, k), expected, strict=True):
        assert_array_equal(actual, wanted)
    with pytest.raises(ValueError, match=r"the axis n of product\(\) has the lengths 40 and 3"):
        ufuncs.general_calls(a, k[:3])


def test_an_output_of_another_type_is_read_as_it_was(ufuncs):
    bins = np.float32([10, 20, 30])
    ufuncs.add_bins([0, 0, 2], 0.5, bins)
    assert bins.tolist() == [11, 20, 30.5]
