"""Whole programs, against NumPy, SciPy and zlib."""

import math
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, sparse
from scipy.cluster.vq import kmeans2, vq
from scipy.sparse.csgraph import dijkstra


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_kmeans_step(k, rng):
    points = rng.normal(size=(1003, 5))
    labels, moved, inertia = k.kmeans_step(points, points[:7])
    expected_centres, expected_labels = kmeans2(points, points[:7], iter=1, minit="matrix")
    assert_array_equal(labels, expected_labels)
    assert_allclose(moved, expected_centres)
    assert inertia == pytest.approx((vq(points, points[:7])[1] ** 2).sum())


def test_csr_matvec(k, rng):
    dense = rng.normal(size=(200, 300)) * (rng.random((200, 300)) < np.linspace(0, 1, 200)[:, None])
    matrix, x = sparse.csr_array(dense), rng.normal(size=300)
    assert_allclose(k.csr_matvec(matrix.indptr, matrix.indices, matrix.data, x), matrix @ x)


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_binary_search(k, rng, size):
    haystack, needles = np.sort(rng.integers(0, 500, size)).astype("f4"), rng.integers(-5, 505, 333).astype("f4")
    assert_array_equal(k.searchsorted(haystack, needles), np.searchsorted(haystack, needles))


def test_histogram(k, rng):
    x = np.append(rng.normal(size=10_001), [-2, 2, np.nan])
    assert_array_equal(k.histogram(x, 16, -2, 2), np.histogram(x, 16, (-2, 2))[0])


def shortest_edit_path(a, b):
    node = np.arange((len(a) + 1) * (len(b) + 1)).reshape(len(a) + 1, -1)
    steps = [(node[:-1], node[1:], 1), (node[:, :-1], node[:, 1:], 1), (node[:-1, :-1], node[1:, 1:], a[:, None] != b)]
    start, end, cost = np.hstack([np.reshape(np.broadcast_arrays(*step), (3, -1)) for step in steps]).astype("i4")
    return dijkstra(sparse.csr_array((cost.astype(float), (start, end)), (node.size,) * 2), indices=0)[-1]


def test_edit_distance(k, rng):
    assert k.edit_distance(b"kitten", b"sitting") == 3
    for lengths in [(0, 5), (5, 0), (40, 150), (90, 33)]:
        a, b = (rng.integers(0, 4, length, np.uint8) for length in lengths)
        assert k.edit_distance(a, b) == shortest_edit_path(a, b)


def test_convolution(k, rng):
    image, weights = rng.random((13, 151), np.float32), rng.random((3, 5), np.float32)
    assert_allclose(k.convolve2d(image, weights), signal.convolve2d(image, weights, "same"), rtol=1e-5)


def test_layer_normalisation(k, rng):
    x, (gain, bias) = rng.random((9, 301), np.float32), rng.random((2, 301), np.float32)
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias
    assert_allclose(k.layer_norm(x, gain, bias), expected, atol=1e-5)


def test_crc(k, rng):
    messages = rng.integers(0, 256, (77, 41), np.uint8)
    assert k.crc32(messages.tobytes()) == zlib.crc32(messages)
    assert k.crc32_of_rows(messages).tolist() == [zlib.crc32(message) for message in messages]


def test_monte_carlo_integral(k):
    samples, seed = 100_003, 2**63 + 42
    z = seed + np.arange(1, 2 * samples + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    x, y = (((z ^ (z >> 31)) >> 11) * 2.0**-53).reshape(-1, 2).T
    estimate = k.gaussian_integral(samples, seed)
    assert estimate == pytest.approx(np.exp(-x * x - y * y).mean(), rel=1e-13)
    assert estimate == pytest.approx(math.pi / 4 * math.erf(1) ** 2, rel=0.01)
