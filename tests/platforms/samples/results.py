"""Prints what the sample `portable` chose, and its results. It needs only the standard library."""

import json
import math
import random
import sys
import zlib
from array import array

from portable import kernels, plain

rng = random.Random(0)
COUNT = 1003


def canonical(value):
    """Equal where the bits are, in any byte order. A NaN's sign and payload are no part of the promise."""
    return zlib.crc32(repr(list(value) if isinstance(value, array) else value).encode())


def floats(letter):
    special = [0.0, -0.0, 1e-40, 2.5, -1e30, math.inf, math.nan]
    return array(letter, [*special, *(rng.random() * 100 - 50 for _ in range(COUNT - len(special)))])


def zeros(letter, count=COUNT):
    return array(letter, [0] * count)


def outputs(kernel, inputs, *outs):
    kernel(*inputs, *outs)
    return [list(out) for out in outs]


def raised(kernel, *arguments):
    try:
        kernel(*arguments)
    except IndexError as error:
        return type(error).__name__


data, finite = rng.randbytes(COUNT), floats("f")[7:]
words = array("Q", (rng.getrandbits(64) >> rng.randrange(65) for _ in range(COUNT)))
steps = zeros("i", 20_000)
kernels.collatz(steps, 100)
results = {
    **{f"maths {t}": outputs(kernels.maths, [floats(t)], zeros(t)) for t in "fd"},
    **{f"rounding {t}": outputs(kernels.rounding, [floats(t)], zeros(t), zeros("i")) for t in "fd"},
    "reductions": [kernels.reductions(finite[:length]) for length in (0, 1, 63, 64, 65, 996)],
    "strided": kernels.reductions(memoryview(finite)[::-3]),
    "dots": kernels.dots(data, array("b", rng.randbytes(COUNT))),
    "bits": outputs(kernels.bits, [words], zeros("q")),
    "histogram": outputs(kernels.histogram, [data, finite], zeros("f", 16)),
    "out of range": raised(kernels.histogram, data, finite[:100], zeros("f", 16)),
    "halve": outputs(kernels.halve, [data], zeros("B", COUNT // 2)),
    "collatz": steps,
    "mirror": outputs(kernels.mirror, [finite], zeros("f", 256)),
    "lanes": outputs(kernels.lanes, [data], zeros("i")),
    "weigh": kernels.weigh(data, 1.5, -2, 3.25, -4, 5.5, 60_000, -(2**40), 8.125, -9, -300, 250),
    "polynomial": plain.polynomial(data),
}
widest, vendored = plain.describe()
report = {
    "target": kernels.__msimd_target__,
    "plain": widest,
    "vendored": vendored,
    "gil": getattr(sys, "_is_gil_enabled", lambda: True)(),
    "digests": {name: canonical(result) for name, result in results.items()},
}
print(json.dumps(report))
