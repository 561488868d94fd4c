import numpy as np
import pytest
from lookalike import search

rng = np.random.default_rng(0)


def test_a_row_is_its_own_best_match():
    rows = rng.normal(size=(500, 97)).astype(np.float32)
    scores = np.empty(len(rows), np.float32)
    search.cosine_scores(rows, rows[42], scores)
    lengths = np.linalg.norm(rows, axis=1)
    np.testing.assert_allclose(scores, rows @ rows[42] / lengths / lengths[42], atol=1e-6)
    assert search.best_match(scores) == (42, pytest.approx(1))


def test_a_query_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="as long as a row"):
        search.cosine_scores(np.ones((2, 3), np.float32), np.ones(2, np.float32), np.empty(2, np.float32))


def test_the_first_best_score_wins():
    assert search.best_match(np.float32([1, 3, 2] * 50)) == (1, 3)
    assert search.best_match(np.float32([])) == (-1, -np.inf)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normalised_rows_keep_their_dtype(dtype):
    unit = search.normalised(np.array([[3, 4], [0, 0]], dtype))
    assert unit.dtype == dtype
    np.testing.assert_allclose(unit, [[0.6, 0.8], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize("length", [0, 1, 63, 64, 65, 1000])
def test_quantised_dot(length):
    x, y = rng.integers(0, 256, length, np.uint8), rng.integers(-128, 128, length, np.int8)
    assert search.quantised_dot(x, y) == x.astype(int) @ y


def test_binary_codes():
    codes = [(2**64 - 1) >> shift for shift in range(65)]
    out = bytearray(len(codes))
    search.hamming_distances(np.array(codes, np.uint64), 5, out)
    assert list(out) == [(code ^ 5).bit_count() for code in codes]
    search.common_prefixes(np.array(codes, np.uint64), 0, out)
    assert list(out) == list(range(65))
