"""How much the compiler takes on. Anything larger is refused at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from msimd_build.targets import WIDTHS

SOURCE_BYTES = 4_000_000
NESTING = 250  # levels of syntax; each `elif`, and each operator of a chain, is a level
CALL_DEPTH = 50
IMPORT_DEPTH = 50
KERNEL_SIZE = 100_000  # expressions in one kernel, with its helpers written out in full
SPECIALISATIONS = 256
LITERAL_BITS = 4096
TUPLE_ITEMS = 100_000  # at any depth
MISTAKES = 50  # in one kernel, or at the top of one module; checking stops there
WIDTH = max(WIDTHS)


@contextmanager
def deep_recursion() -> Iterator[None]:
    """The passes recurse as deep as the source nests, through every helper that it calls."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 100_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
