"""Times each variant of the installed package that this CPU can run, beside NumPy, and checks the answers."""

import json
import os
import subprocess
import sys
import timeit

import numpy as np
from lookalike import filters, search


def make_cases():
    """For each job: a call of our kernel, and the same in NumPy. Both return their answer."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 384)).astype(np.float32)
    x, y = rng.integers(0, 256, 100_000, np.uint8), rng.integers(-128, 128, 100_000, np.int8)
    codes = rng.integers(0, 2**64, 50_000, np.uint64)
    rgb = rng.integers(0, 256, (360, 640, 3), np.uint8)
    image, light = rgb[..., 0].copy(), rng.random((360, 640), np.float32)

    def into(shape, dtype, kernel, *inputs):
        out = np.empty(shape, dtype)
        return lambda: (kernel(*inputs, out), out)[1]

    def numpy_grayscale():
        red, green, blue = (rgb[..., channel].astype(np.uint16) for channel in range(3))
        return (77 * red + 150 * green + 29 * blue + 128) >> 8

    def numpy_blur():
        wide = image.astype(np.uint16)
        across = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
        return (across[:-2] + 2 * across[1:-1] + across[2:] + 8) >> 4

    return {
        "cosine_scores": (
            into(len(rows), np.float32, search.cosine_scores, rows, rows[0]),
            lambda: rows @ rows[0] / np.sqrt(np.einsum("ij,ij->i", rows, rows) * (rows[0] @ rows[0])),
        ),
        "quantised_dot": (lambda: search.quantised_dot(x, y), lambda: np.einsum("i,i", x, y, dtype=np.int32)),
        "hamming_distances": (
            into(len(codes), np.uint8, search.hamming_distances, codes, codes[0]),
            lambda: np.bitwise_count(codes ^ codes[0]),
        ),
        "grayscale": (into(image.shape, np.uint8, filters.grayscale, rgb), numpy_grayscale),
        "blur": (into((358, 638), np.uint8, filters.blur, image), numpy_blur),
        "srgb_to_linear": (
            into(light.shape, np.float32, filters.srgb_to_linear, light),
            lambda: np.where(light <= 0.04045, light / 12.92, ((light + 0.055) / 1.055) ** 2.4),
        ),
    }


def microseconds(function):
    return min(timeit.repeat(function, number=5, repeat=20)) / 5 * 1e6


def measure_this_variant():
    times = {}
    for name, (ours, numpy) in make_cases().items():
        tolerance = 1e-5 if np.asarray(ours()).dtype.kind == "f" else 0
        np.testing.assert_allclose(ours(), numpy(), rtol=tolerance, atol=tolerance, err_msg=name)
        times[name] = microseconds(ours)
    print(json.dumps([search.__msimd_target__, times]))


def measure(target):
    """A variant is chosen at import, so each needs a process of its own. None if this CPU cannot run it."""
    command = [sys.executable, __file__, "--this-variant"]
    chosen, times = json.loads(subprocess.check_output(command, env={**os.environ, "MSIMD_TARGET": target}))
    return times if chosen == target else None


def main():
    print("Variants in the wheel:", ", ".join(search.__msimd_targets__))
    print("Chosen for this CPU:  ", search.__msimd_target__)
    measured = {target: measure(target) for target in reversed(search.__msimd_targets__)}
    runnable = {target: times for target, times in measured.items() if times}

    print("\nMicroseconds per call, and the speed-up over NumPy:\n")
    width = max(18, *(len(target) + 2 for target in runnable))
    print(f"{'':18}{'NumPy':>8}" + "".join(f"{target:>{width}}" for target in runnable))
    for name, (_, numpy) in make_cases().items():
        reference = microseconds(numpy)
        cells = (f"{times[name]:.1f} {reference / times[name]:6.1f}x" for times in runnable.values())
        print(f"{name:18}{reference:8.1f}" + "".join(f"{cell:>{width}}" for cell in cells))
    print("\nEvery variant's answers match NumPy's.")
    if skipped := [target for target in measured if target not in runnable]:
        print("Not run, since this CPU lacks their features:", ", ".join(skipped))


if __name__ == "__main__":
    measure_this_variant() if "--this-variant" in sys.argv else main()
