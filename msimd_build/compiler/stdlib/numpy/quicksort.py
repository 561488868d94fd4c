"""Sorts and selects by a quicksort with no branch in its inner loop. Short runs of numbers are dealt into buckets.

`is_less` compares two items. It must be a strict order, so there can be no NaN.
"""

import math
from typing import Any

import numpy as np

from msimd_build.compiler.stdlib.intrinsics import reindexed, truncate
from msimd_build.lang import f64, foreach, i32, i64, u16, u32, u64

# Runs this short are finished by an insertion sort.
_SHORT = 16

# A run this long, and the room to distribute it, fit in a core's own cache.
_LONGEST_DISTRIBUTED = 16384


def _median_of_three(items: Any, low: int, high: int, is_less: Any) -> Any:
    """The places are scattered by a hash, so that no regular pattern in the items makes for bad pivots."""
    bits, third = u64(high * 0x2545F491 + low + 1) * 0x9E3779B97F4A7C15, (high - low) // 3
    i = low + i64(((bits >> 48) * u64(third)) >> 16)
    j = low + third + i64((((bits >> 32) & 0xFFFF) * u64(third)) >> 16)
    k = high - 1 - i64((((bits >> 16) & 0xFFFF) * u64(third)) >> 16)
    a, b, c = items[i], items[j], items[k]
    ab, ac, bc = is_less(a, b), is_less(a, c), is_less(b, c)
    return i if ab != ac else k if ab != bc else j


def _partition(items: Any, low: int, high: int, goes_left: Any) -> Any:
    """Gives the end of those that go left. Every item is swapped, but only theirs move the boundary on."""
    boundary = low
    for i in range(low, high):
        item = items[i]
        items[i] = items[boundary]
        items[boundary] = item
        boundary += goes_left(item)
    return boundary


def _split(items: Any, low: int, high: int, is_less: Any) -> Any:
    """Puts some items in their final places, and gives where those start and end."""
    chosen = _median_of_three(items, low, high, is_less)
    pivot = items[chosen]
    if low > 0 and not is_less(items[low - 1], pivot):  # no item here is less, and many may be equal
        return low, _partition(items, low, high, lambda item: not is_less(pivot, item))
    items[chosen] = items[high - 1]
    middle = _partition(items, low, high - 1, lambda item: is_less(item, pivot))
    items[high - 1] = items[middle]
    items[middle] = pivot
    return middle, middle + 1


def _insertion_sort(items: Any, low: int, high: int, is_less: Any) -> None:
    for i in range(low + 1, high):
        item, place = items[i], i
        while place > low and is_less(item, items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


def _distributed(run: Any, spare: Any, buckets: Any, ends: Any) -> Any:
    """Sorts numbers that are spread about evenly, as those between two pivots mostly are. False if they are not."""
    count, least, most = len(run), run[0], run[0]
    for i in foreach(count):
        least, most = min(least, run[i]), max(most, run[i])
    if least == most:
        return True
    scale = (count - 0.5) / _above(most, least)
    if not 0 < scale < math.inf:
        return False
    for i in foreach(count):
        buckets[i], ends[i] = min(u32(truncate(_above(run[i], least) * scale, i32)), u32(count - 1)), 0
    for i in range(count):
        ends[buckets[i]] += 1
    end, fullest = 0, 0
    for i in range(count):
        size = i64(ends[i])
        end, fullest = end + size, max(fullest, size)
        ends[i] = end
    if fullest > 2 * _SHORT:
        return False
    for i in range(count):
        ends[buckets[i]] = place = ends[buckets[i]] - 1
        spare[place] = run[i]
    carried = spare[0]
    for i in range(1, count):  # one round of bubble sort, with no branch, leaves few out of order
        run[i - 1], carried = min(carried, spare[i]), max(spare[i], carried)
    run[count - 1] = carried
    _insertion_sort(run, 0, count, lambda a, b: a < b)
    return True


def _above(x: Any, least: Any) -> Any:
    if x.dtype.kind == "f":
        return f64(x) - f64(least)
    return f64(u64(x) - u64(least)) if x.dtype.itemsize == 8 else f64(x - least)


def _quicksort(items: Any, first: int, last: int, is_less: Any, shortcut: Any) -> None:
    """`shortcut(run)` may sort a run by other means. Where it fails, it is next tried on much shorter ones."""
    waiting, count = np.empty((64, 3), i64), 0  # the shorter side goes first, so the others halve in length
    low, high, longest = 0, len(items), _LONGEST_DISTRIBUTED
    while True:
        is_done = (low > last) | (high <= first)
        if not is_done and high - low <= _SHORT:
            _insertion_sort(items, low, high, is_less)
            is_done = True
        elif shortcut is not None and not is_done and high - low <= longest:
            is_done, longest = shortcut(reindexed(items, high - low, lambda i, low=low: (low + i,))), (high - low) // 4
        if not is_done:
            start, end = _split(items, low, high, is_less)
            goes_left = start - low < high - end
            waiting[count] = (end, high, longest) if goes_left else (low, start, longest)
            low, high = (low, start) if goes_left else (end, high)
            count += 1
        elif count > 0:
            count -= 1
            low, high, longest = waiting[count, 0], waiting[count, 1], waiting[count, 2]
        else:
            break


def sort_numbers(numbers: Any) -> None:
    room = min(len(numbers), _LONGEST_DISTRIBUTED)
    spare, buckets, ends = np.empty(room, numbers.dtype), np.empty(room, u16), np.empty(room, u16)
    _quicksort(numbers, 0, len(numbers), lambda a, b: a < b, lambda run: _distributed(run, spare, buckets, ends))


def arrange(items: Any, first: int, last: int, is_less: Any) -> None:
    """Gives the places from `first` to `last` the items that a sort would, with the rest on the right sides."""
    _quicksort(items, first, last, is_less, None)


def select_numbers(numbers: Any, first: int, last: int) -> None:
    arrange(numbers, first, last, lambda a, b: a < b)
