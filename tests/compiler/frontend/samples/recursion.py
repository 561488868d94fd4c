"""Recursion. Each kernel takes an array and a count, and is compared with CPython."""

from msimd_build.lang import Array, f64, foreach, helper, kernel, parallel, zeros


@helper
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@helper
def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, ackermann(m, n - 1) if n else 1)


@helper
def halved(n):
    """Its result is an integer until the recursive case is seen."""
    if n > 0:
        return halved(n - 1) / 2 + 1
    return 3


@kernel
def numbers(x: Array[f64], n: int):
    return fibonacci(3 * n), fibonacci(7), ackermann(2, 20 * n), halved(n)


@kernel
def calls_itself(x: Array[f64], n: int) -> f64:
    return x[0] if n == 0 else x[0] - 2 * calls_itself(x[1:], n - 1)


@helper
def is_even(x, n):
    return n == 0 or is_odd(n - 1, x)


@helper
def is_odd(n, x):
    x[n % len(x)] += 1
    return n != 0 and is_even(x, n - 1)


@kernel
def mutual(x: Array[f64], n: int):
    return (is_odd(31 * n, x), is_even(x, n)) if len(x) else (False, False)


@helper
def quicksort(a, low, high):
    if low < high:
        pivot, end = a[high], low
        for i in range(low, high):
            if a[i] < pivot:
                a[i], a[end] = a[end], a[i]
                end += 1
        a[high], a[end] = a[end], a[high]
        quicksort(a, low, end - 1)
        quicksort(a, end + 1, high)


@kernel
def in_place(x: Array[f64], n: int):
    quicksort(x, n, len(x) - 1)


@helper
def butterflies(a):
    """It keeps arrays of its own across its calls."""
    out, half = zeros(len(a)), len(a) // 2
    if half == 0:
        out[:] = a
        return out
    even, odd = butterflies(a[::2]), butterflies(a[1::2])
    for k in foreach(half):
        out[k], out[k + half] = even[k] + odd[k], even[k] - odd[k]
    return out


@helper
def chain(a, n):
    own = zeros(n % 7 + 1)
    own[0] = n + a[0]
    return own[0] if n == 0 else chain(own, n - 1) + own[0] + a[0]


@kernel
def with_arrays(x: Array[f64], n: int):
    return butterflies(x), chain(zeros(1), 40 * n)


@helper
def subsets(x, start, limit, chosen, found):
    found.append(sum(chosen))
    for i in range(start, min(len(x), 7)):
        if x[i] == 0:
            continue
        if len(chosen) == limit:
            break
        chosen.append(x[i])
        subsets(x, i + 1, limit, chosen, found)
        chosen.pop()


@helper
def reversed_by_halves(items):
    middle = len(items) // 2
    return reversed_by_halves(items[middle:]) + reversed_by_halves(items[:middle]) if middle else items


@kernel
def with_lists(x: Array[f64], n: int):
    found = []
    subsets(x, 0, n, [], found)
    return sum(k * v for k, v in enumerate(reversed_by_halves(found))), len(found)


@helper
def find(x, wanted, low, high):
    if low >= high:
        return None
    middle = (low + high) // 2
    if x[middle] == wanted:
        return middle, x[middle]
    return find(x, wanted, low, middle) or find(x, wanted, middle + 1, high)


@kernel
def on_threads(x: Array[f64], n: int):
    out = zeros(len(x))
    for i in parallel(len(x)):
        found = find(x, i - n, 0, len(x))
        out[i] = fibonacci(i % 15) + (found[0] if found else 0.5)
    return out
