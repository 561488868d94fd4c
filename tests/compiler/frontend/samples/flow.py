"""Control flow, views and helpers, most of them under conditions that differ between lanes."""

from msimd_build.lang import Array, Array2D, Array3D, empty, f32, foreach, helper, i32, kernel, u8, zeros

SQUARES: Array[i32] = (0, 1, 4, 9, 16)
GRID: Array2D[i32] = ((1, 2, 3), (4, 5, 6))


@helper
def first_factor(n, start=2):
    for candidate in range(start, n):
        if candidate * candidate > n:
            break
        if n % candidate:
            continue
        return candidate, False
    return n, True


@kernel
def factors(x: Array[i32], out: Array[i32]) -> None:
    for i in foreach(len(x)):
        if x[i] < 0:
            continue
        elif 0 <= x[i] < 2:
            out[i] = 0
        else:
            factor, is_prime = first_factor(n=x[i])
            out[i] = -factor if is_prime else factor


@kernel
def short_circuits(x: Array[i32], n: int):
    both = either = chained = 0
    for i in foreach(n):
        both += i < len(x) and x[i] > 0
        either += not (i >= len(x) or x[i] > 0)
        chained += i < len(x) < x[i]
    return both, either, chained, n and 7, n or 7


@helper
def checked(value):
    assert value != 13, "unlucky"
    if value > 99:
        raise OverflowError("too large")
    assert value != 14
    return value


@kernel
def guarded_sum(x: Array[i32]):
    total = 0
    for i in foreach(len(x)):
        if i % 2:
            total += checked(x[i])
    return total


@kernel
def steps(start: int, stop: int, step: int):
    count = last = in_lanes = 0
    for i in range(start, stop, step):
        count, last = count + 1, i
    for i in foreach(start, stop, step):
        in_lanes ^= i
    return count, last, in_lanes


@kernel
def adapters(x: Array[i32], y: Array[i32], strict: bool):
    digits = 0
    for n, (a, b) in enumerate(zip(reversed(x), y, strict=strict), 1):
        digits = 1000 * digits + 100 * n + 10 * a + b
    return digits


@kernel
def tables(index: Array[u8], out: Array[i32]):
    for i in foreach(len(index)):
        out[i] = SQUARES[index[i]] + GRID[i % 2, index[i] % 3]
    return SQUARES[-1], GRID[1][0], len(SQUARES)


@kernel
def digits_of(x: Array[i32]):
    number = 0
    for digit in x:
        number = 10 * number + digit
    return number


@kernel
def slice_of(x: Array[i32], low: int, high: int):
    return digits_of(x[low:high]), digits_of(x[low:][:2]), digits_of(x[:-1])


@kernel
def views(a: Array3D[i32]):
    plane = a[1]
    plane[0][1] = 9
    return digits_of(plane[0]), digits_of(a[0, :, 2]), len(plane), plane.size, a.size, a.shape[-1], plane.ndim


@kernel
def move(x: Array[i32], source: int, target: int, count: int) -> None:
    x[target : target + count] = x[source : source + count]


@kernel
def fill_rows(a: Array2D[i32], patterns: Array2D[i32]) -> None:
    for r in foreach(len(a)):
        a[r] = r
        a[r, 1:3] = patterns[r % 2]


@kernel
def unpack(x: Array[i32]):
    a, b = x
    x[:] = b, a
    where = (0,)
    return x[where], x[1]


@kernel
def scratch_arrays(n: int):
    """Each `zeros` is a new array, even while the last is in use."""
    previous = zeros(2, f32)
    for _ in range(n):
        current = zeros(2, f32)
        current[0] += previous[1]
        current[1] += previous[0] + previous[1] + 1
        previous = current
    return previous


@kernel
def leading_rows(rows: int, kept: int):
    out = empty((rows, 2), u8)
    out[:] = 7
    return out[:kept]


@kernel
def element(a: Array2D[i32], row: int, column: int):
    return a[row, column] + a[-1, -2]


@helper
def at(x, i):
    return x[i]


@kernel
def checked_read(x: Array[i32], i: int):
    return at(x, i)


@kernel(boundscheck=False)
def unchecked_read(x: Array[i32], i: int):
    return at(x, i)


@kernel
def shifted_copy(x: Array[i32], shift: int, limit: int, out: Array[i32]) -> None:
    for i in foreach(len(out)):
        if i < limit:
            out[i] = x[i + shift]
