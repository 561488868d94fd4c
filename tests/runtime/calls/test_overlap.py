import random
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from support.kernels import kernel_source
from support.levels import RUNNABLE

from msimd_build.compiler import describe


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:100], np.s_[:100]),
        (np.s_[:100], np.s_[1:101]),
        (np.s_[1:101], np.s_[:100]),
        (np.s_[99::-1], np.s_[:100]),
        (np.s_[:100], np.s_[::2]),
        (np.s_[::2], np.s_[::2]),
    ],
)
def test_an_input_is_read_as_it_was_before_the_call(callee, source, target):
    for call, reference in [
        (lambda x, out: callee.add(x, x, out), lambda x: x + x),
        (callee.reverse, lambda x: x[::-1].copy()),
    ]:
        actual, expected = np.arange(200, dtype=np.float32), np.arange(200, dtype=np.float32)
        expected[target] = reference(expected[source])
        call(actual[source], actual[target])
        np.testing.assert_array_equal(actual, expected)


def test_a_transpose_of_the_output_is_not_the_same_view(callee):
    x = np.arange(400, dtype=np.int32).reshape(20, 20)
    expected = (x + x.T)[:, 1:]
    callee.accumulate_2d(x.T, x)
    np.testing.assert_array_equal(x[:, 1:], expected)


def test_interleaved_outputs_are_welcome(callee):
    x = np.zeros((4, 10), np.uint16)
    callee.fill_both_2d(x[:, :5], x[:, 5:])
    assert x.tolist() == [[1] * 5 + [2] * 5] * 4
    callee.fill_both(x[:, ::2], x[:, 1::2])
    assert x.tolist() == [[1, 2] * 5] * 4


def test_outputs_are_refused_exactly_when_numpy_says_that_they_share_memory(callee):
    rng = random.Random(0)
    whole = np.zeros((6, 7, 8), np.uint16)

    def random_view():
        index = [slice(*sorted(rng.sample(range(n + 1), 2)), rng.randint(1, 3)) for n in whole.shape]
        return whole[tuple(index)][:: rng.choice([1, -1])].transpose(rng.sample(range(3), 3))

    refused = 0
    for _ in range(1000):
        a, b = random_view(), random_view()
        whole[...] = 0
        if np.shares_memory(a, b):
            refused += 1
            with pytest.raises(ValueError, match=r"fill_both\(\) argument 'b' overlaps argument 'a'"):
                callee.fill_both(a, b)
        else:
            callee.fill_both(a, b)
            assert (a == 1).all()
            assert (b == 2).all()
            assert whole.sum() == a.size + 2 * b.size
    assert 100 < refused < 900


def test_outputs_that_share_one_byte(callee):
    memory = np.zeros(8, np.uint8)
    with pytest.raises(ValueError, match="overlaps argument"):
        callee.fill_both(memory[:4].view(np.uint16), memory[3:7].view(np.uint16))


def test_an_output_that_overlaps_itself(callee):
    x, other = np.zeros(20, np.uint16), np.zeros(1, np.uint16)
    for out in (sliding_window_view(x, 3, writeable=True), as_strided(x, (2,), (0,)), as_strided(x, (2,), (1,))):
        with pytest.raises(ValueError, match="argument 'a' is written to, so its elements must not overlap"):
            callee.fill_both(out, other)
    callee.fill_both(as_strided(x, (3, 2), (4, 6)), other)  # The axes interleave, but never meet.
    assert x.sum() == 6


def test_empty_outputs_overlap_nothing(callee):
    x = np.zeros(4, np.uint16)
    callee.fill_both(x[2:2], x)
    assert x.tolist() == [2] * 4


def test_only_an_input_used_at_the_output_s_own_index_is_spared_the_copy():
    kernels = describe(kernel_source(Path(__file__).parent / "samples" / "callee.py"), RUNNABLE).kernels
    in_place = {kernel.name: kernel.specialisations[0].in_place for kernel in kernels}
    assert in_place["add"] == {(0, 2), (1, 2)}
    assert in_place["reverse"] == set()
