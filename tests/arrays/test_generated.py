"""Generated array programs do what NumPy does. `python -m arrays` runs the same test at length."""

import pytest
from arrays.generator import generate
from arrays.oracle import faults
from support.levels import RUNNABLE


def test_every_variant_agrees_with_numpy_and_with_the_others():
    found = faults([generate(seed) for seed in range(3)], RUNNABLE)
    assert not found, "\n\n".join(found.values())


@pytest.mark.rig
def test_more_programs():
    found = faults([generate(seed) for seed in range(100, 130)], RUNNABLE[-1:])
    assert not found, "\n\n".join(found.values())


def test_a_seed_gives_one_program():
    assert generate(5).text == generate(5).text != generate(6).text
