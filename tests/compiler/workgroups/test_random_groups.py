"""Random nests of barriers, loops and branches agree with Python generators that take turns at each barrier."""

import random
import textwrap

import numpy as np
import pytest
from support.kernels import variant
from support.levels import RUNNABLE

SIZE = 43
PROGRAM = """
@kernel
def group(x: Array[i64], n: int) -> None:
    tile = local(len(x), i64)
    for t in workgroup(len(x)):
        a, b, i, u = x[t], t, t, n
{body}
        x[t] = a + 3 * b + 5 * i + 7 * u
"""
SHARED_TESTS = ("u % 2 == 0", "u % 3 != 1", "n > 2")
OWN_TESTS = ("a % 2 == 0", "b < a", "t < u % 50", "t == u % 50", "t >= 9", "t % 8 < 3", "i % 3 == 0")
OWN_STEPS = (
    "a = (3 * a + b) % 101",
    "b = (b + u + t // 8) % 53",
    "a, b = b, a",
    "i += n",
    "b = t",
    "a = u",
    "i = t + u",
)
SOURCES = ("len(x) - 1 - t", "t // 8 * 8", "t % 8", "u % len(x)", "i % len(x)", "a % len(x)")


def statements(rng, depth, together, may_leave):
    """`together` is whether all the work-items get here."""
    for _ in range(rng.randint(1, 3)):
        match rng.choice(["step", "step", "meet", "leave", *["branch", "loop"] * (depth > 0)]):
            case "meet" if together:
                exchange = ["tile[t] = a", "barrier()", f"b = tile[{rng.choice(SOURCES)}]", "barrier()"]
                yield from rng.choice([exchange, exchange, ["barrier()"], ["u = (5 * u + 1) % 64"]])
            case "leave" if may_leave:
                yield f"if {rng.choice(SHARED_TESTS if together else OWN_TESTS)}: {rng.choice(['break', 'continue'])}"
            case "branch":
                stays = together and rng.random() < 0.6
                for head in [f"if {rng.choice(SHARED_TESTS if stays else OWN_TESTS)}:", "else:"][: rng.randint(1, 2)]:
                    yield from under(head, statements(rng, depth - 1, stays, may_leave and stays == together))
            case "loop":
                stays = together and rng.random() < 0.7
                trips = rng.choice(["2", "n", "u % 3"] if stays else ["a % 3", "t % 4"])
                yield from under(f"for _ in range({trips}):", statements(rng, depth - 1, stays, True))
            case _:
                yield rng.choice(OWN_STEPS)


def under(head, lines):
    return [head, *(f"    {line}" for line in lines)]


def random_body(seed):
    rng = random.Random(seed)
    return "\n".join([*statements(rng, 3, True, False), "barrier()", *statements(rng, 2, True, False)])


def in_python(body, x, n):
    text = f"a, b, i, u = x[t], t, t, n\n{body.replace('barrier()', 'yield')}\nx[t] = a + 3 * b + 5 * i + 7 * u"
    names = {"x": x.tolist(), "n": n, "tile": [0] * len(x)}
    exec(f"def item(t):\n{textwrap.indent(text, '    ')}", names)
    items = [names["item"](t) for t in range(len(x))]
    while not all([next(item, True) for item in items]):  # noqa: C419  # each must take its turn
        pass
    return names["x"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_group(seed):
    body = random_body(seed)
    text = PROGRAM.format(body=textwrap.indent(body, " " * 8))
    module = variant(text, RUNNABLE[seed % len(RUNNABLE)])
    for n in range(4):
        x = np.random.default_rng(n).integers(0, 100, SIZE)
        wanted = in_python(body, x, n)
        module.group(x, n)
        assert x.tolist() == wanted, text
