"""Python's built-in functions of an array, a list, a tuple or a range."""

from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import require

__all__ = ["all_", "any_", "list_", "sorted_", "sum_"]


def sum_(iterable: Any, /, start: Any = 0) -> Any:
    if isinstance(iterable, tuple) and len(iterable) <= 8:  # its items may differ in type
        return sum_(iterable[1:], start + iterable[0]) if iterable else start
    total = start
    for item in iterable:
        total = total + item
    return total


def any_(iterable: Any, /) -> Any:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


def all_(iterable: Any, /) -> Any:
    return not any_(not item for item in iterable)


def list_(iterable: Any = None, /) -> Any:
    items: Any = []
    if iterable is not None:
        items.extend(iterable)
    return items


def sorted_(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    items = list_(iterable)
    items.sort(key=key, reverse=reverse)
    return items


def kept(function: Any, item: Any) -> Any:
    """One step of `filter`."""
    return (item,) if (item if function is None else function(item)) else None


def extreme(is_max: bool, iterable: Any, key: Any, defaults: Any) -> Any:
    """`min` or `max`: the first item, unless a later one compares less, or greater."""
    if isinstance(iterable, np.ndarray) and key is None and not defaults:
        require(len(iterable) > 0, "ValueError", "there are no items to compare")
        top = iterable[0]
        for item in iterable:
            top = max(top, item) if is_max else min(top, item)
        return top
    best = None
    for item in iterable:
        rank = item if key is None else key(item)
        if best is None or (rank > best[0] if is_max else rank < best[0]):
            best = rank, item
    if best is not None:
        return best[1]
    if defaults:
        return defaults[0]
    raise ValueError("there are no items to compare")
