"""Each kernel of samples/ports.py does what its source does when Python runs it on NumPy's arrays."""

import ast
import functools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

rng = np.random.default_rng(0)


def real(*shape):
    return rng.normal(size=shape)


def unit(*shape):
    return rng.random(shape)


def below(limit, *shape):
    return rng.integers(0, limit, shape)


ARGUMENTS = {
    "pairwise": (real(37, 3),),
    "matmul": (real(4, 5), real(5, 71)),
    "jacobi": (real(6, 71), 3),
    "nbody": (real(37, 3), unit(37), real(37, 3)),
    "life": (unit(5, 71) < 0.4,),
    "flood_fill": (unit(9, 11) < 0.2,),
    "positives": (real(71),),
    "moving_average": (real(77), 5),
    "ewma": (real(71), 0.1),
    "welford": (real(71),),
    "nan_statistics": (np.where(unit(171) < 0.3, np.nan, real(171)),),
    "horner": (real(5), real(71)),
    "thomas": (real(9), 9 + real(9), real(9), real(9)),
    "lu": (real(21, 21),),
    "floyd_warshall": (unit(19, 19),),
    "dynamic_time_warping": (real(9), real(13)),
    "knapsack": (np.array([3, 1, 70, 17, 40, 9, 130]), unit(7), 200),
    "sieve": (1000,),
    "totient": (360,),
    "longest_collatz": (300,),
    "insertion_sort": (real(30),),
    "quickselect": (real(31), 15),
    "components": (30, below(30, 20, 2)),
    "group_means": (below(5, 171), real(171), 6),
    "bilinear": (real(9, 9), 8 * unit(71), 8 * unit(71)),
    "point_in_polygon": (real(71, 2), real(7, 2)),
    "grey": (unit(3, 71, 3),),
    "softmax": (real(3, 71),),
    "integrate": (unit(71),),
    "newton": (20 * unit(71),),
    "covariance": (real(71, 4),),
    "column_sums": (real(4, 71),),
    "transpose_in_place": (real(41, 41),),
    "walsh_hadamard": (real(256),),
    "run_lengths": (below(2, 40),),
    "is_sorted": (np.append(np.arange(70.0), 3),),
    "any_above": (real(71), 1.5),
}


@functools.cache
def as_python():
    tree = ast.parse((Path(__file__).parent / "samples" / "ports.py").read_bytes())
    tree.body = [node for node in tree.body if not isinstance(node, ast.ImportFrom)]
    names = {"f64": float, "i64": int, "foreach": range, "parallel": range}
    names |= {name: getattr(np, name) for name in ("empty", "empty_like", "zeros")}
    names |= dict.fromkeys(["kernel", "helper"], lambda function: function)
    names |= {name: defaultdict(str) for name in ("Array", "Array2D", "Array3D")}
    exec(compile(tree, "ports.py", "exec"), names)
    return names


def with_loose_rows(array):
    """The rows have gaps between them and run backwards. The runtime passes that on with no copy."""
    return (
        np.concatenate([array, array], -1)[::-1].copy()[::-1, ..., : array.shape[-1]]
        if array.ndim > 1
        else array.copy()
    )


def outcome(function, arguments, layout=np.copy):
    arguments = [layout(each) if isinstance(each, np.ndarray) else each for each in arguments]
    result = function(*arguments)
    return [*arguments, *(result if isinstance(result, tuple) else [] if result is None else [result])]


@functools.cache
def expected(name):
    return outcome(as_python()[name], ARGUMENTS[name])


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_port_does_what_python_does(k, name):
    for ours, theirs in zip(outcome(getattr(k, name), ARGUMENTS[name]), expected(name), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-11, strict=True)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_bits_depend_on_neither_the_variant_nor_the_layout(k, baseline, name):
    ours = outcome(getattr(k, name), ARGUMENTS[name], with_loose_rows)
    np.testing.assert_equal(ours, outcome(getattr(baseline, name), ARGUMENTS[name]))


def test_every_port_is_tried(k):
    assert {name for name, value in vars(k).items() if callable(value) and name[0] != "_"} == set(ARGUMENTS)
