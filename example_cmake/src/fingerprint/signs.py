"""Turns a vector into a fingerprint."""

from msimd_build.lang import Array, f32, foreach, kernel, u8


@kernel
def pack_signs(vector: Array[f32], out: Array[u8]) -> None:
    """Sets one bit of `out` for each positive number, starting from the lowest."""
    for i in foreach(len(out)):
        byte = 0
        for bit in range(8):
            if vector[8 * i + bit] > 0:
                byte |= 1 << bit
        out[i] = u8(byte)
