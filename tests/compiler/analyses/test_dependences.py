"""Dependence analysis gives distances and directions for any loop of any nest."""

import textwrap

import pytest
from support.ir import first_half

from msimd_build.compiler.analyses.dependences import dependences
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.walk import find

NEST = """
@kernel
def f(a: Array2D[f64], keys: Array[i64], n: int):
    for i in range(1, n):
        for j in range(1, n):
"""


def carried(body, depth):
    loop = find(first_half(NEST + textwrap.indent(body, " " * 12)).body, s.For)[depth]
    return sorted((each.directions, each.distances) for each in dependences(loop).carried)


@pytest.mark.parametrize(
    ("body", "by_outer", "by_inner"),
    [
        ("a[i, j] += 1", [], []),
        ("a[i, j] = a[i - 1, j + 2]", [("><", (-1, 2))], []),
        ("a[i, j] = a[i, j - 3]", [], [(">", (-3,))]),
        ("a[2 * i, j] = a[2 * i + 4, j]", [("<=", (2, 0))], []),
        ("a[2 * i, j] = a[2 * i + 1, j - 1]", [], []),
        ("a[0, j] = 1", [("*=", (None, 0))], []),
        ("a[i, keys[j]] = 1", [], [("*", (None,))]),
    ],
)
def test_what_each_loop_carries(body, by_outer, by_inner):
    assert (carried(body, 0), carried(body, 1)) == (by_outer, by_inner)
