"""Lists. Each kernel takes an array and a count, and is compared with CPython."""

import heapq

import numpy as np

from msimd_build.lang import Array, f64, foreach, helper, kernel, parallel, zeros


@helper
def packed(items):
    out = zeros(len(items))
    for i, item in enumerate(items):
        out[i] = item
    return out


@kernel
def typed_by_later_use(x: Array[f64], n: int):
    kept = []
    for v in x:
        if not kept or v > kept[-1]:
            kept.append(v)
    return packed(kept)


@kernel
def widened(x: Array[f64], n: int):
    items = [0] * (n + 1)
    items[0] += 1
    items[-1] = x[0]
    return packed(items)


@kernel
def never_filled(x: Array[f64], n: int):
    items = []
    return sum(items), len(items), packed(items)


@kernel
def methods(x: Array[f64], n: int):
    items = list(x)
    items.insert(n - 2, 7)
    items.extend(items)
    items += [1, 2]
    items.remove(7)
    items.reverse()
    other = items.copy()
    taken = items.pop(), items.pop(0), items.pop(-2)
    found = items.count(1), other.index(7), 2 in items, items == other
    other.clear()
    return packed(items), taken, found, len(other)


@kernel
def errors(x: Array[f64], n: int):
    items = [*x]
    if n == 0:
        return items.pop()
    if n == 1:
        return float(items.index(99))
    a, b = items[:n]
    return a + b + items[n]


@kernel
def slices(x: Array[f64], n: int):
    items = [*range(10), n]
    parts = packed(items[n:-1]), packed(items[::-3]), packed(2 * items[:n] + items[8:])
    items[1:n] = [20, 30]
    items[::4] = [0] * len(items[::4])
    del items[n % 2]
    del items[n::-2]
    del items[1::3]
    items *= 2
    return parts, packed(items)


@kernel
def aliases(x: Array[f64], n: int):
    first, second = [1], [2]
    chosen = first if n % 2 else second
    for _ in range(n):
        chosen += [n]
        first, second = second, first
    return packed(first), packed(second)


@kernel
def comprehensions(x: Array[f64], n: int):
    i = 100
    squares = [v * v for v in x if v != n]
    pairs = [(i, j) for i in range(n) for j in range(i) if (i + j) % 2]
    return packed(squares), packed([a * 10 + b for a, b in pairs]), i


@kernel
def grows_while_it_is_walked(x: Array[f64], n: int):
    queue, total = [n], 0
    for position, item in enumerate(queue):
        total += position * item
        if item > 0:
            queue.extend((item - 1, item // 2 - 1))
    for item in reversed(queue):
        total += item
        queue.pop()
        if len(queue) % 3 == 1:
            queue.pop(0)
    return total, len(queue)


@kernel
def nested(x: Array[f64], n: int):
    buckets = [[] for _ in range(n + 1)]
    for i, v in enumerate(x):
        buckets[i % (n + 1)].append(v)
    shared = [[0]] * 2
    shared[0][0] += 5
    return packed([sum(bucket) for bucket in buckets]), shared[1][0]


@kernel
def of_arrays(x: Array[f64], n: int):
    rows = [x, x[1:]]
    for k in range(40 * n):
        row = zeros(k % 5 + 1)
        row[0] = k + len(rows[-1])
        rows.append(row)
        if k % 3 == 0:
            rows.pop(2)
    for row in rows:
        row[:1] = 1 + sum(row)
    return packed([sum(row) for row in rows])


@kernel
def of_optional_items(x: Array[f64], n: int):
    slots = [None] * 4
    slots[n % 4] = (n, x)
    return packed([-1 if slot is None else slot[0] + len(slot[1]) for slot in slots])


@kernel
def sorting(x: Array[f64], n: int):
    by_size = sorted(range(len(x)), key=lambda i: abs(x[i]), reverse=n > 2)
    pairs = [(v % 2, -v) for v in x]
    pairs.sort()
    return packed(sorted(x)), packed(by_size), packed([v for _, v in pairs])


@kernel
def heaps(x: Array[f64], n: int):
    heap = [(v, i) for i, v in enumerate(x)]
    heapq.heapify(heap)
    heapq.heappush(heap, (0.5, n))
    seen = [heapq.heappushpop(heap, (1.0, 0)), heapq.heapreplace(heap, (2.0, 0))]
    layout = packed([i for _, i in heap])
    while heap:
        seen.append(heapq.heappop(heap))
    return layout, packed([i for _, i in seen]), packed(heapq.nsmallest(n, x)), packed(heapq.nlargest(2, x))


@helper
def push_divisors(found, number):
    for k in range(1, number + 1):
        if number % k == 0:
            found.append(k)
    return found


@kernel
def through_helpers(x: Array[f64], n: int):
    found = []
    push_divisors(push_divisors(found, 6 * n), n).append(0)
    return packed(found)


@kernel
def in_loops_of_every_kind(x: Array[f64], n: int):
    weights, rows = [0.5 * k for k in range(n + 1)], [x[k:] for k in range(3)]
    out = zeros(len(x))
    for i in foreach(len(x)):
        out[i] = weights[i % len(weights)] + len(rows[i % 3]) + rows[i % 3 * (i > 3)][0]
    for j in parallel(len(x)):
        own = []
        for k in range(j):
            own.append(x[k] + weights[0])
        out[j] += sum(own)
    return out


@kernel
def one_array_held_twice(x: Array[f64], n: int):
    rows, counts = [x, x, x[::-1]] * 20, [0.0] * 50
    for i in range(len(rows) if len(x) else 0):
        rows[i][0] = rows[i][-1] / 2 + i
    for i in foreach(len(rows) if len(x) else 0):
        rows[i][0] += 1
        counts[i % (n + 1)] += i
    for i in parallel(len(rows) if len(x) else 0):
        rows[i][0] = rows[i][0] / 2 + 1
        counts[i * n % 50] += 1
    for i in range(1, len(counts)):
        counts[i] += counts[i - 1]
    rows[0][1:] = rows[1][:-1]
    return counts


@kernel
def returned(x: Array[f64], n: int):
    path = [(n, 0)]
    while path[-1][0] > 0:
        path.append((path[-1][0] - 1, len(path)))
    return path[::-1], [1, 2, 3][n:], [[k] * k for k in range(n)], [x[k:] for k in range(n)]


@kernel
def copies_have_their_own_types(x: Array[f64], n: int):
    ids = [2**60 + i for i in range(n + 1)]
    for other in (ids.copy(), ids[:], ids * 2):
        other[0] = 0.5
    return ids


@kernel
def empty_lists_add_no_type(x: Array[f64], n: int):
    ids, arrays = [2**60 + n] + [], [] + [x]  # noqa: RUF005
    arrays.extend([])
    for each in []:
        ids.append(each)
    return ids, arrays, sum([]), np.array([]), sorted([]), [][:n]


@helper
def started():
    return [0]


@kernel
def each_call_gives_a_list_of_its_own_type(x: Array[f64], n: int):
    ids, shares = started(), started()
    ids.append(2**60 + n)
    shares[0] = 0.5
    return ids, shares
