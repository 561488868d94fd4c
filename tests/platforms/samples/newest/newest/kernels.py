from msimd_build.lang import kernel

FACTOR = 3


@kernel
def thrice(x: int) -> int:
    return FACTOR * x
