"""Loops as people write them for Numba and Cython, with types and `foreach` added. They also run as plain Python."""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls

import math

from msimd_build.lang import (
    Array,
    Array2D,
    Array3D,
    empty,
    empty_like,
    f64,
    foreach,
    helper,
    i64,
    kernel,
    parallel,
    zeros,
)

Vector = Array[f64]
Matrix = Array2D[f64]
NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0))


@kernel
def pairwise(points: Matrix):
    m, n = points.shape
    out = empty((m, m), dtype=f64)
    for i in parallel(m):
        for j in foreach(m):
            d = 0.0
            for k in range(n):
                tmp = points[i, k] - points[j, k]
                d += tmp * tmp
            out[i, j] = math.sqrt(d)
    return out


@kernel
def matmul(a: Matrix, b: Matrix):
    assert a.shape[1] == b.shape[0], "shapes do not match"
    c = zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in foreach(b.shape[1]):
                c[i][j] += a[i][k] * b[k][j]
    return c


@kernel
def jacobi(u: Matrix, steps: int):
    new = empty_like(u)
    new[:] = u
    error = 0.0
    for _ in range(steps):
        error = 0.0
        for i in range(1, u.shape[0] - 1):
            for j in foreach(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1])
                error = max(error, abs(new[i, j] - u[i, j]))
        u, new = new, u
    return error


@kernel
def nbody(position: Matrix, mass: Vector, acceleration: Matrix):
    if position.shape != acceleration.shape:
        raise ValueError("shapes differ")
    acceleration[:, :] = 0
    for i in range(len(mass)):
        x, y, z = position[i]
        ax = ay = az = 0.0
        for j in foreach(len(mass)):
            if i == j:
                continue
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            r2 = dx**2 + dy**2 + dz**2
            pull = mass[j] / (r2 * math.sqrt(r2))
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az


@kernel
def life(board: Array2D[bool]):
    rows, columns = board.shape
    out = zeros(board.shape, bool)
    for r in range(rows):
        for c in foreach(columns):
            count = 0
            for dr in (-1, 0, 1):
                for dc in (-1, 0, 1):
                    if (dr, dc) != (0, 0):
                        count += board[(r + dr) % rows, (c + dc) % columns]
            out[r, c] = count in (2, 3) if board[r, c] else count == 3
    return out


@kernel
def flood_fill(walls: Array2D[bool]):
    height, width = walls.shape
    distance = empty((height, width), i64)
    distance[:] = -1
    queue = zeros(walls.size, i64)
    distance[0, 0] = 0
    head, tail = 0, 1
    while head < tail:
        y, x = divmod(queue[head], width)
        head += 1
        for dy, dx in NEIGHBOURS:
            v, u = y + dy, x + dx
            if not (0 <= v < height and 0 <= u < width) or walls[v, u] or distance[v, u] >= 0:
                continue
            distance[v, u] = distance[y, x] + 1
            queue[tail] = v * width + u
            tail += 1
    return distance


@kernel
def positives(x: Vector):
    out = empty_like(x)
    count = 0
    for value in x:
        if value > 0:
            out[count] = value
            count += 1
    return out[:count]


@kernel
def moving_average(x: Vector, window: int):
    if window > len(x):
        return zeros(0)
    out = empty(len(x) - window + 1)
    for i in foreach(len(out)):
        total = 0.0
        for value in x[i : i + window]:
            total += value
        out[i] = total / window
    return out


@kernel
def ewma(x: Vector, alpha: float):
    out = empty_like(x)
    out[0] = x[0]
    for i in range(1, x.shape[0]):
        out[i] = alpha * x[i] + (1 - alpha) * out[i - 1]
    return out


@kernel
def welford(x: Vector):
    mean = m2 = 0.0
    for n, value in enumerate(x, start=1):
        delta = value - mean
        mean += delta / n
        m2 += delta * (value - mean)
    return mean, m2 / len(x)


@kernel
def nan_statistics(x: Vector):
    total, count, low, high = 0.0, 0, float("inf"), -float("inf")
    for i in foreach(x.size):
        v = x[i]
        if not math.isnan(v):
            total = total + v
            count += 1
            if v < low:
                low = v
            if v > high:
                high = v
    return total / count if count > 0 else math.nan, low, high


@kernel
def horner(coefficients: Vector, x: Vector):
    out = empty_like(x)
    y = 0.0  # as Cython programmers declare their temporaries
    for i in foreach(len(x)):
        y = 0.0
        for c in reversed(coefficients):
            y = y * x[i] + c
        out[i] = y
    return out


@kernel
def thomas(lower: Vector, diagonal: Vector, upper: Vector, rhs: Vector):
    n = len(rhs)
    for i in range(1, n):
        w = lower[i] / diagonal[i - 1]
        diagonal[i] -= w * upper[i - 1]
        rhs[i] -= w * rhs[i - 1]
    rhs[-1] /= diagonal[-1]
    for i in reversed(range(n - 1)):
        rhs[i] = (rhs[i] - upper[i] * rhs[i + 1]) / diagonal[i]


@kernel
def lu(a: Matrix):
    n = len(a)
    spare = empty(n)
    for k in range(n):
        pivot, largest = k, 0.0
        for i in foreach(k, n):
            if abs(a[i, k]) > largest:
                largest = abs(a[i, k])
                pivot = i
        spare[:] = a[k]
        a[k] = a[pivot]
        a[pivot, :] = spare
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            for j in foreach(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


@kernel
def floyd_warshall(d: Matrix):
    for k in range(len(d)):
        for i in range(len(d)):
            for j in foreach(len(d)):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


@kernel
def dynamic_time_warping(a: Vector, b: Vector):
    cost = empty((len(a) + 1, len(b) + 1))
    cost[0, :] = math.inf
    cost[:, 0] = math.inf
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return cost[-1, -1]


@kernel
def knapsack(weights: Array[i64], values: Vector, capacity: int):
    best = zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        for room in foreach(capacity, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)
    return best[capacity]


@kernel
def sieve(n: int):
    is_prime = empty(n + 1, bool)
    is_prime[:] = True
    is_prime[:2] = False
    for p in range(2, int(n**0.5) + 1):
        if is_prime[p]:
            for multiple in foreach(p * p, n + 1, p):
                is_prime[multiple] = False
    return is_prime


@helper
def gcd(a, b):
    while b:
        a, b = b, a % b
    return a


@kernel
def totient(n: int):
    count = 0
    for i in foreach(1, n + 1):
        count += gcd(n, i) == 1
    return count


@kernel
def longest_collatz(limit: int):
    longest = winner = 0
    for start in foreach(1, limit):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        if steps > longest:
            longest, winner = steps, start
    return winner, longest


@kernel
def insertion_sort(x: Vector):
    for i in range(1, len(x)):
        key = x[i]
        j = i - 1
        while j >= 0 and x[j] > key:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = key


@kernel
def quickselect(x: Vector, k: int):
    low, high = 0, len(x) - 1
    while True:
        pivot, store = x[high], low
        for i in range(low, high):
            if x[i] < pivot:
                x[i], x[store] = x[store], x[i]
                store += 1
        x[store], x[high] = x[high], x[store]
        if store == k:
            return x[k]
        elif store < k:
            low = store + 1
        else:
            high = store - 1


@helper
def find(parent, i):
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def components(n: int, edges: Array2D[i64]):
    parent = empty(n, int)
    for i in foreach(n):
        parent[i] = i
    for a, b in edges:
        parent[find(parent, a)] = find(parent, b)
    return parent


@kernel
def group_means(labels: Array[i64], values: Vector, groups: int):
    sums, counts = zeros(groups), zeros(groups, int)
    for i in foreach(len(values)):
        sums[labels[i]] += values[i]
        counts[labels[i]] += 1
    for g in foreach(groups):
        sums[g] = sums[g] / counts[g] if counts[g] else math.nan
    return sums


@kernel
def bilinear(image: Matrix, ys: Vector, xs: Vector):
    out = empty_like(xs)
    for i in foreach(len(xs)):
        y0, x0 = int(math.floor(ys[i])), int(math.floor(xs[i]))  # noqa: RUF046
        fy, fx = ys[i] - y0, xs[i] - x0
        top = image[y0, x0] * (1 - fx) + image[y0, x0 + 1] * fx
        bottom = image[y0 + 1, x0] * (1 - fx) + image[y0 + 1, x0 + 1] * fx
        out[i] = top * (1 - fy) + bottom * fy
    return out


@kernel
def point_in_polygon(points: Matrix, polygon: Matrix):
    out = empty(len(points), bool)
    for p in foreach(len(points)):
        x, y = points[p]
        inside = False
        x1, y1 = polygon[-1]
        for x2, y2 in polygon:
            if (y1 > y) != (y2 > y) and x < (x2 - x1) * (y - y1) / (y2 - y1) + x1:
                inside = not inside
            x1, y1 = x2, y2
        out[p] = inside
    return out


@kernel
def grey(image: Array3D[f64]):
    out = empty(image.shape[:2], image.dtype)
    for y in range(image.shape[0]):
        for x in foreach(image.shape[1]):
            r, g, b = image[y, x]
            out[y, x] = 0.299 * r + 0.587 * g + 0.114 * b
    return out


@kernel
def softmax(x: Matrix):
    for row in x:
        top = row[0]
        for j in foreach(len(row)):
            top = max(top, row[j])
        total = 0.0
        for j in foreach(len(row)):
            row[j] = math.exp(row[j] - top)
            total += row[j]
        for j in foreach(len(row)):
            row[j] /= total


@helper
def slope(y, t):
    return t - y * y


@helper
def runge_kutta(f, y, t, h):
    k1 = f(y, t)
    k2 = f(y + h / 2 * k1, t + h / 2)
    return y + h * k2


@kernel
def integrate(starts: Vector, steps: int = 20):
    for i in foreach(len(starts)):
        y, t = starts[i], 0.0
        for _ in range(steps):
            y = runge_kutta(slope, y, t, h=0.01)
            t += 0.01
        starts[i] = y


@kernel
def newton(x: Vector):
    out = empty_like(x)
    for i in foreach(len(x)):
        guess = x[i]
        for _ in range(6):
            step = (pow(guess, 2) - x[i]) / (2 * guess)
            guess -= step
            if abs(step) < 1e-9:
                break
        else:
            guess = -1
        out[i] = guess
    return out


@kernel
def covariance(x: Matrix):
    n, d = x.shape
    out = empty((d, d))
    for i in parallel(d):
        for j in range(i + 1):
            total = 0.0
            for k in foreach(n):
                total += x[k, i] * x[k, j]
            out[i, j] = out[j, i] = total / (n - 1)
    return out


@kernel
def column_sums(x: Matrix):
    out = zeros(x.shape[1])
    for j in foreach(x.shape[1]):
        for value in x[:, j]:
            out[j] += value
    return out


@kernel
def transpose_in_place(a: Matrix):
    for i in range(len(a)):
        for j in foreach(i):
            a[i, j], a[j, i] = a[j, i], a[i, j]


@kernel
def walsh_hadamard(x: Vector):
    h = 1
    while h < len(x):
        for i in range(0, len(x), h * 2):
            for j in foreach(i, i + h):
                a, b = x[j], x[j + h]
                x[j], x[j + h] = a + b, a - b
        h *= 2


@kernel
def run_lengths(x: Array[i64]):
    values, lengths = empty_like(x), zeros(len(x), i64)
    n = -1
    for i, value in enumerate(x):
        if i == 0 or value != x[i - 1]:
            n += 1
            values[n] = value
        lengths[n] += 1
    return values[: n + 1], lengths[: n + 1]


@kernel
def is_sorted(x: Vector):
    ok = True
    for i in foreach(len(x) - 1):
        ok &= x[i] <= x[i + 1]
    return ok


@kernel
def any_above(x: Vector, limit: float):
    found = False
    for i in foreach(len(x)):
        if x[i] > limit:
            found |= True
    return found
