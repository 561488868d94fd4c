"""Kernels whose names a stub needs for its own use."""

from msimd_build.lang import Array, f32, i64, kernel, zeros


@kernel
def numpy(property: i64) -> Array[f32]:
    return zeros(property, f32)


@kernel
def property(typing: f32) -> f32:
    """Ends in a backslash and a quote: \\" """
    return typing


@kernel
def str(x: i64) -> tuple[i64, i64]:
    return x, x
