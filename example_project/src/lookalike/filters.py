"""Image filters. Each stores into `out`, so that a video pipeline need not allocate for every frame."""

import math

from msimd_build.lang import Array, Array2D, ArrayND, f32, foreach, helper, i32, kernel, u8


@kernel
def grayscale(rgb: ArrayND[u8], out: ArrayND[u8]) -> None:
    """Stores the luma (BT.601) of an image whose last axis is red, green and blue."""
    if rgb.size != 3 * out.size:
        raise ValueError("rgb must have three values for each one of out")
    for i in foreach(out.size):
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8


@helper
def smooth(row: Array[u8], left: int) -> i32:
    return row[left] + 2 * row[left + 1] + row[left + 2]


@kernel
def blur(image: Array2D[u8], out: Array2D[u8]) -> None:
    """A 3 x 3 Gaussian blur. `out` has no border, so it is two smaller than the image each way."""
    for r in range(out.shape[0]):
        for c in foreach(out.shape[1]):
            out[r, c] = (smooth(image[r], c) + 2 * smooth(image[r + 1], c) + smooth(image[r + 2], c) + 8) >> 4


@kernel
def srgb_to_linear(values: ArrayND[f32], out: ArrayND[f32]) -> None:
    """Decodes sRGB values between 0 and 1 to linear light. `out` may be `values` itself."""
    for i in foreach(values.size):
        v = values[i]
        out[i] = v / 12.92 if v <= 0.04045 else math.pow((v + 0.055) / 1.055, 2.4)
