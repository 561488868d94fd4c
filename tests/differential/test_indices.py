"""Random loop nests with awkward bounds and indices, against the same text run as Python.

Hoisted checks and the bets on a loop's interior turn on index arithmetic, of which general programs have too little.
"""

import os
from random import Random

import numpy as np
import pytest
from support.kernels import variants
from support.loops import TARGETS

FIRST_SEED, KERNELS = map(int, os.environ.get("MSIMD_TEST_INDICES", "0,24").split(","))
BATCH = 12


class Strict(list):
    """Without `wraparound=True`, a computed index does not count from the end."""

    def __getitem__(self, index):
        return super().__getitem__(index if index >= 0 else len(self))

    def __setitem__(self, index, value):
        super().__setitem__(index if index >= 0 else len(self), value)


def wraps(seed):
    return seed % 4 > 1


def bounds(random, long):
    start = random.choice(["0", "0", "1", "-3", "p", "-p", "q"])
    stop = random.choice(["n", "n", "n - 2", "n - p", "n // 2", "n + q"] if long else ["3", "p", "p + 1", "q", "20"])
    step = random.choice([1, 1, 1, 2, 3, -1, -2])
    return f"{start}, {stop}, {step}" if step > 0 else f"{stop} - 1, {start} - 1, {step}"


def index(random, counters):
    terms = [f"{random.choice([1, 1, 1, 1, 2, -1, 'q'])} * {name}" for name in counters if random.random() < 0.85]
    linear = " + ".join([*terms, random.choice(["0", "1", "-1", "3", "p", "-p", "q", "n - 1"]), "0 * i"])
    return random.choice(
        [
            *[linear] * 3,
            f"min(max({linear}, 0), len(x) - 1)",
            f"max({linear}, 0)",
            f"min({linear}, n)",
            f"({linear}) % len(x)",
            f"({linear}) % n",
            f"abs({linear})",
            f"abs({linear}) // {random.choice([2, 3, 32])}",
            f"({linear}) & 15",
            f"{linear} if {linear} >= 0 else n - 1",
        ]
    )


def kernel_text(seed):
    random = Random(seed)
    lines = [f"def k{seed}(x: Array[T], out: Array[T], n: i64, p: i64, q: i64) -> i64:", "    total = 0"]
    kind = random.choice(["foreach", "range", *["range" if wraps(seed) else "foreach"] * 2])
    lines += [f"    for i in {kind}({bounds(random, True)}):", "        own = 0"]
    for _ in range(random.choice([1, 2])):
        counters, indent = ["i"], " " * 8
        if random.random() < 0.5:
            reach = random.choice([bounds(random, False)] * 3 + ["i - 2, i + p", "i % 4"])
            lines.append(f"{indent}for j in range({reach}):")
            counters, indent = ["i", "j"], indent + "    "
        lines.append(f"{indent}at = {index(random, counters)}")
        if guard := random.choice([None, None, "0 <= at < len(x)", "at > 0", "i != n - 1", "i >= p and at < n"]):
            lines.append(f"{indent}if {guard}:")
            indent += "    "
        lines.append(f"{indent}own += x[at]")
    ending = random.choice(["total += own", "out[i + 8] = own & 127", f"out[{index(random, ['i'])}] = own & 127"])
    text = "\n".join([*lines, f"        {ending}", "    return total", ""])
    return text.replace("[T]", "[u8]" if seed % 2 else "[i32]")


def outcome(function, x, out, *numbers):
    try:
        return function(x, out, *numbers), list(out)
    except (IndexError, ZeroDivisionError):
        return "raises"


@pytest.mark.parametrize("first", range(FIRST_SEED, FIRST_SEED + KERNELS, BATCH))
def test_a_kernel_does_what_python_does(first):
    texts = {seed: kernel_text(seed) for seed in range(first, first + BATCH)}
    source = "".join(f"@kernel(wraparound={wraps(seed)})\n{text}" for seed, text in texts.items())
    modules, finished = variants(source, TARGETS[::2]), 0
    for seed, text in texts.items():
        exec(f"from __future__ import annotations\n{text}", names := {"foreach": range})
        random, dtype, items = Random(seed), "u1" if seed % 2 else "i4", list if wraps(seed) else Strict
        for _ in range(30):
            n = random.choice([0, 1, 5, 17, 70, 150, 300])
            numbers = n, random.choice([0, 1, 2, 5]), random.choice([-4, -1, 0, 3, 9])
            x, room = list(random.randbytes(random.choice([n, n + 1, 3 * n + 60]))), random.choice([n + 8, 3 * n + 60])
            expected = outcome(names[f"k{seed}"], items(x), items([0] * room), *numbers)
            finished += expected != "raises"
            for target, module in modules.items():
                found = outcome(getattr(module, f"k{seed}"), np.array(x, dtype), np.zeros(room, dtype), *numbers)
                assert found == expected, f"{target}, n, p, q = {numbers}, lengths {len(x)} and {room}\n{text}"
    assert finished > 60
