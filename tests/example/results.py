"""Prints the example's chosen variants and a digest of each kernel's results. It needs only the standard library."""

import hashlib
import json
import random
import sys
from array import array

from lookalike import filters, search

rng = random.Random(0)


def floats(count):
    return array("f", (rng.random() for _ in range(count)))


def grid(buffer, letter, *shape):
    return memoryview(buffer).cast("B").cast(letter, shape)


def filled(out, kernel, *inputs):
    kernel(*inputs, out)
    return bytes(out)


codes = array("Q", (rng.getrandbits(64) >> rng.randrange(65) for _ in range(301)))
results = {
    "cosine_scores": filled(floats(40), search.cosine_scores, grid(floats(40 * 131), "f", 40, 131), floats(131)),
    "best_match": search.best_match(floats(1001)),
    "quantised_dot": search.quantised_dot(rng.randbytes(1001), array("b", rng.randbytes(1001))),
    "hamming_distances": filled(bytearray(301), search.hamming_distances, codes, 12345),
    "common_prefixes": filled(bytearray(301), search.common_prefixes, codes, 0),
    "grayscale": filled(bytearray(333), filters.grayscale, rng.randbytes(999)),
    "blur": filled(grid(bytearray(7 * 75), "B", 7, 75), filters.blur, grid(rng.randbytes(9 * 77), "B", 9, 77)),
    "srgb_to_linear": filled(floats(1001), filters.srgb_to_linear, floats(1001)),
}
report = {
    "targets": [search.__msimd_target__, filters.__msimd_target__],
    "digests": {name: hashlib.sha256(repr(result).encode()).hexdigest() for name, result in results.items()},
}
json.dump(report, sys.stdout)
