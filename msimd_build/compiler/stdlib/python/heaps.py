"""`heapq`. A heap's items end up in the places that CPython gives them, since a kernel may look at the list."""

from typing import Any

from msimd_build.compiler.stdlib.intrinsics import require

__all__ = ["heapify", "heappop", "heappush", "heappushpop", "heapreplace", "nlargest", "nsmallest"]


def _rise(heap: Any, item: Any, place: int, top: int) -> None:
    """Puts the item into the hole at `place`, or further up if it is less than those above, as far as `top`."""
    while place > top and item < heap[(place - 1) >> 1]:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = item


def _sink(heap: Any, item: Any, top: int) -> None:
    """Takes the hole at `top` down to a leaf, which needs one comparison at each level, and then lets the item rise."""
    place, end = top, len(heap)
    while 2 * place + 1 < end:
        child = 2 * place + 1
        if child + 1 < end:
            child += not heap[child] < heap[child + 1]
        heap[place] = heap[child]
        place = child
    _rise(heap, item, place, top)


def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _rise(heap, item, len(heap) - 1, 0)


def heapreplace(heap: Any, item: Any, /) -> Any:
    require(len(heap) > 0, "IndexError", "the heap is empty")
    least = heap[0]
    _sink(heap, item, 0)
    return least


def heappop(heap: Any, /) -> Any:
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


def heapify(heap: Any, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, heap[top], top)


def nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


def nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]
