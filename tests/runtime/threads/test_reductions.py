"""What `parallel` reduces to. test_parallel_calls.py shows that the number of threads has no part in it."""

from pathlib import Path

import numpy as np
import pytest
from support.kernels import variant


@pytest.fixture(scope="module")
def threaded():
    return variant(Path(__file__).parent / "samples" / "threaded.py")


@pytest.mark.parametrize("count", [1, 255, 256, 257, 20_000, 3_000_001])
def test_floats_are_added_in_the_documented_order(threaded, count):
    terms = 1 / np.arange(1, count + 1, dtype=np.float32)
    size = -(-count // 256)
    chunks = np.pad(terms, (0, -count % size)).reshape(-1, size)
    assert threaded.harmonic(count) == np.cumsum(np.cumsum(chunks, axis=1)[:, -1])[-1]


@pytest.mark.parametrize("count", [0, -1, -(2**63)])
def test_an_empty_loop_leaves_the_variable_alone(threaded, count):
    assert threaded.checksum(count, 1) == 0


def test_the_first_best_wins(threaded):
    x = np.random.default_rng(0).integers(-20_000, 20_000, 1_000_000).astype(np.float32)
    assert threaded.first_least(x) == (x.argmin(), (x < 0).sum())
    assert threaded.first_least(abs(x)) == (-1, 0)


def test_loops_nest(threaded):
    wanted = sum(threaded.checksum(300, 100 + row) + sum(range(300)) for row in range(40))
    assert threaded.nested(40, 300) == wanted % 2**64
