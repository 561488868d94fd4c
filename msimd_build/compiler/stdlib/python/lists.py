"""The methods of a list, which is each one's first argument, and what its operators do."""

from typing import Any

from msimd_build.compiler.stdlib.intrinsics import admit, lengthen, require, shorten
from msimd_build.lang import bitcast, f64, u64

__all__ = ["append", "clear", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse", "sort"]


def append(items: Any, item: Any, /) -> None:
    admit(items, item)
    end = len(items)
    lengthen(items, end + 1)
    items[end] = item


def extend(items: Any, others: Any, /) -> None:
    if isinstance(others, list):  # it may be the same list
        for i in range(len(others)):
            append(items, others[i])
    else:
        for item in others:
            append(items, item)


def insert(items: Any, position: int, item: Any, /) -> None:
    end = len(items)
    place = max(position + end, 0) if position < 0 else min(position, end)
    append(items, item)
    for i in range(end, place, -1):
        items[i] = items[i - 1]
    items[place] = item


def pop(items: Any, position: int = -1, /) -> Any:
    end = len(items)
    require(-end <= position < end, "IndexError", "item %d cannot be popped from a list of %d", position, end)
    place = position + end if position < 0 else position
    item = items[place]
    if position != -1:
        for i in range(place + 1, end):
            items[i - 1] = items[i]
    shorten(items, end - 1)
    return item


def clear(items: Any, /) -> None:
    shorten(items, 0)


def copy(items: Any, /) -> Any:
    return sliced(items, 0, len(items), 1)


def _find(items: Any, wanted: Any) -> Any:
    for i, item in enumerate(items):
        if item == wanted:
            return i
    return -1


def index(items: Any, wanted: Any, /) -> Any:
    found = _find(items, wanted)
    require(found >= 0, "ValueError", "the value is not among the items")
    return found


def remove(items: Any, wanted: Any, /) -> None:
    pop(items, index(items, wanted))


def count(items: Any, wanted: Any, /) -> Any:
    return sum(1 for item in items if item == wanted)


def reverse(items: Any, /) -> None:
    last = len(items) - 1
    for i in range(len(items) // 2):
        items[i], items[last - i] = items[last - i], items[i]


def _merged(items: Any, precedes: Any) -> Any:
    """A merge sort from the bottom up. It gives either the list itself or another."""
    source, target, width, end = items, copy(items), 1, len(items)
    while width < end:
        for low in range(0, end, 2 * width):
            middle, high = min(low + width, end), min(low + 2 * width, end)
            left, right = low, middle
            while left < middle and right < high:
                takes_right = bool(precedes(source[right], source[left]))
                target[left + right - middle] = source[right if takes_right else left]
                left, right = left + 1 - takes_right, right + takes_right
            for place in range(left + right - middle, high):
                target[place] = source[place if left == middle else place - high + middle]
        source, target, width = target, source, 2 * width
    return source


def sort(items: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    if key is None:
        ordered = _merged(items, lambda a, b: b < a if reverse else a < b)
    else:
        pairs = _merged([(key(item), item) for item in items], lambda a, b: b[0] < a[0] if reverse else a[0] < b[0])
        ordered = [item for _, item in pairs]
    for i in range(len(items)):
        items[i] = ordered[i]


def contains(items: Any, wanted: Any) -> Any:
    return _find(items, wanted) >= 0


def are_equal(items: Any, others: Any) -> Any:
    return len(items) == len(others) and all(items[i] == others[i] for i in range(len(items)))


def sliced(items: Any, start: int, count: int, step: int) -> Any:
    result: Any = []
    lengthen(result, count)
    for i in range(count):
        result[i] = items[start + i * step]
    return result


def assign(items: Any, others: Any) -> None:
    shorten(items, 0)
    extend(items, others)


def store_slice(items: Any, start: int, count: int, step: int, source: Any) -> None:
    new = list(source)
    if step == 1:
        first = min(start, len(items))
        rest = sliced(items, first + count, len(items) - first - count, 1)
        shorten(items, first)
        extend(items, new)
        extend(items, rest)
    else:
        require(len(new) == count, "ValueError", "%d items cannot replace a slice of %d with a step", len(new), count)
        for i in range(count):
            items[start + i * step] = new[i]


def delete_slice(items: Any, start: int, count: int, step: int) -> None:
    first, gap = min(start, start + (count - 1) * step), abs(step)
    for i in range(first, len(items) if count else first):
        gone = min((i - first) // gap + 1, count)
        if i != first + (gone - 1) * gap:
            items[i - gone] = items[i]
    shorten(items, len(items) - count)


def concatenated(items: Any, others: Any) -> Any:
    result: Any = []
    extend(result, items)
    extend(result, others)
    return result


def repeated(items: Any, times: int) -> Any:
    require(float(times) * len(items) < 2.0**50, "MemoryError", "the list is too large")
    result: Any = []
    lengthen(result, max(times, 0) * len(items))
    for i in range(len(result)):
        result[i] = items[i] if i < len(items) else result[i - len(items)]
    return result


def if_changed(items: Any, before: Any) -> Any:
    """The list, unless it holds just what the array does."""
    if len(items) != len(before):
        return items
    for i in range(len(before)):
        old, new = before[i], items[i]
        if (bitcast(old, u64) != bitcast(new, u64)) if before.dtype == f64 else old != new:
            return items
    return None
