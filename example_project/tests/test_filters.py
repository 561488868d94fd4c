import numpy as np
import pytest
from lookalike import filters

rng = np.random.default_rng(0)


def test_grayscale():
    rgb = rng.integers(0, 256, (31, 45, 3), np.uint8)
    gray = np.empty(rgb.shape[:2], np.uint8)
    filters.grayscale(rgb, gray)
    np.testing.assert_allclose(gray, rgb @ [0.299, 0.587, 0.114], atol=1.2)


def test_blur_of_a_cropped_image():
    image = rng.integers(0, 256, (50, 90), np.uint8)[5:40, 7:80]
    out = np.empty((33, 71), np.uint8)
    filters.blur(image, out)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))
    np.testing.assert_array_equal(out, ((windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3)) + 8) // 16)


def test_blur_never_reads_outside_the_image():
    with pytest.raises(IndexError):
        filters.blur(np.zeros((4, 4), np.uint8), np.empty((4, 4), np.uint8))


def test_srgb_to_linear_in_place():
    values = np.float32([[0, 0.02], [0.5, 1]])
    filters.srgb_to_linear(values, values)
    np.testing.assert_allclose(values, [[0, 0.00154799], [0.21404114, 1]], rtol=1e-5)
