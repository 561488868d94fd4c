"""The sets of types that a ported kernel is tried with."""

import ast

from msimd_build.tools.port.recording import Typing
from msimd_build.tools.port.signatures import FLOAT, INT, NONE, choices


def test_every_choice_takes_each_kind_of_argument_that_was_seen():
    (node,) = ast.parse("def f(scale, radius): pass").body
    seen = [(FLOAT, NONE), (INT, NONE), (INT, INT)]
    found = choices(node, [Typing("m", 1, "f", each, FLOAT, {}, {}, frozenset(), True) for each in seen])
    assert found == [seen, [(FLOAT, NONE), (INT, INT)]]
