"""How much the compiler takes on. Anything larger is refused at once."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from msimd_build.errors import Location, UserError, error
from msimd_build.targets import WIDTHS

SOURCE_BYTES = 4_000_000
NESTING = 250  # levels of syntax; each `elif`, and each operator of a chain, is a level
CALL_DEPTH = 50
EXPANSIONS = 8  # of a nested function, or of a helper that takes one, within itself
IMPORT_DEPTH = 50
KERNEL_SIZE = 100_000  # expressions in one kernel, with its helpers written out in full
SPECIALISATIONS = 256
RANK = 8
LITERAL_BITS = 4096
TUPLE_ITEMS = 100_000  # at any depth
MISTAKES = 50  # in one kernel, or at the top of one module; checking stops there
WIDTH = max(WIDTHS)


def tuple_too_large(location: Location | None = None) -> UserError:
    cause = f"a tuple holds at most {TUPLE_ITEMS:,} items, {NESTING} levels deep"
    return error(cause, "pass a larger table as an array", location)


@contextmanager
def room_to_compile() -> Iterator[None]:
    """The passes recurse as deep as the source nests, and make too many objects to look for garbage so often."""
    depth, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(depth, 100_000))
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(depth)
        gc.set_threshold(*thresholds)
