"""Whole-array programs. NumPy, Numba and Pythran run the same text, so it keeps to what Numba has too."""

import heapq

import numpy as np

from msimd_build.lang import Array, Array2D, Array3D, f32, f64, i64, kernel, u8

# Stencils by slices


@kernel
def jacobi(grid: Array2D[f64], steps: int):
    u = grid.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


@kernel
def heat_3d(u: Array3D[f64]):
    middle = u[1:-1, 1:-1, 1:-1]
    across = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
    return middle + 0.1 * (across + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * middle)


@kernel
def wave(start: Array[f64], steps: int):
    u, v = start.copy(), np.zeros_like(start)
    for _ in range(steps):
        v[1:-1] += 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u += v
    return u


@kernel
def life(cells: Array2D[u8]):
    above = cells[:-2, :-2] + cells[:-2, 1:-1] + cells[:-2, 2:]
    below = cells[2:, :-2] + cells[2:, 1:-1] + cells[2:, 2:]
    count = above + below + cells[1:-1, :-2] + cells[1:-1, 2:]
    return (count == 3) | ((count == 2) & (cells[1:-1, 1:-1] == 1))


@kernel
def edges(image: Array2D[f32]):
    dx = image[1:-1, 2:] - image[1:-1, :-2]
    dy = image[2:, 1:-1] - image[:-2, 1:-1]
    return np.sqrt(dx * dx + dy * dy)


# Normalisations and formulas


@kernel
def standardise(x: Array[f64]):
    return (x - x.mean()) / x.std()


@kernel
def standardise_columns(a: Array2D[f64]):
    centred = a - a.sum(axis=0) / len(a)
    return centred / np.sqrt((centred * centred).sum(axis=0) / len(a))


@kernel
def softmax_rows(a: Array2D[f32]):
    out = np.empty_like(a)
    for i in range(len(a)):
        e = np.exp(a[i] - a[i].max())
        out[i] = e / e.sum()
    return out


@kernel
def rescale(x: Array[f32]):
    low = x.min()
    return (x - low) / (x.max() - low)


@kernel
def arc_distance(lat_a: Array[f64], lon_a: Array[f64], lat_b: Array[f64], lon_b: Array[f64]):
    h = np.sin((lat_b - lat_a) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_b - lon_a) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


@kernel
def rosenbrock(x: Array[f64]):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@kernel
def moving_mean(x: Array[f64], window: int):
    totals = np.cumsum(x)
    return (totals[window:] - totals[:-window]) / window


# Broadcast distances


@kernel
def distances(a: Array2D[f64], b: Array2D[f64]):
    return np.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=2))


@kernel
def nearest_centre(points: Array2D[f32], centres: Array2D[f32]):
    labels = np.empty(len(points), np.int64)
    for i in range(len(points)):
        labels[i] = np.argmin(((centres - points[i]) ** 2).sum(axis=1))
    return labels


@kernel
def density(x: Array[f64], samples: Array[f64]):
    return np.exp(-0.5 * (x[:, None] - samples) ** 2).sum(axis=1) / len(samples)


# Masks and index arrays


@kernel
def without_outliers(x: Array[f64]):
    return x[np.abs(x - x.mean()) < x.std()]


@kernel
def threshold(x: Array[f32], level: f32):
    y = x.copy()
    y[y < level] = 0
    return y


@kernel
def huber(x: Array[f64], y: Array[f64]):
    gap = np.abs(x - y)
    return np.where(gap < 1, 0.5 * gap * gap, gap - 0.5).mean()


@kernel
def peaks(x: Array[f64]):
    return np.nonzero((x[1:-1] > x[:-2]) & (x[1:-1] > x[2:]))[0] + 1


@kernel
def springs(position: Array[f64], first: Array[i64], second: Array[i64]):
    return np.sum((position[first] - position[second]) ** 2)


# Iterative solvers


@kernel
def conjugate_gradients(a: Array2D[f64], b: Array[f64], steps: int):
    x, r, p = np.zeros_like(b), b.copy(), b.copy()
    size = np.dot(r, r)
    for _ in range(steps):
        q = np.dot(a, p)
        step = size / np.dot(p, q)
        x += step * p
        r -= step * q
        last, size = size, np.dot(r, r)
        p = r + size / last * p
    return x


@kernel
def logistic_regression(a: Array2D[f64], y: Array[f64], steps: int):
    w = np.zeros(a.shape[1])
    for _ in range(steps):
        w -= 0.1 * np.dot(1 / (1 + np.exp(-np.dot(a, w))) - y, a) / len(y)
    return w


@kernel
def kepler(mean: Array[f64], eccentricity: float):
    e = mean.copy()
    for _ in range(6):
        e -= (e - eccentricity * np.sin(e) - mean) / (1 - eccentricity * np.cos(e))
    return e


# Small vectors in loops


@kernel
def gravity(position: Array2D[f64]):
    force = np.zeros_like(position)
    for i in range(len(position)):
        for j in range(i):
            d = position[j] - position[i]
            pull = d / (np.sum(d * d) + 0.01) ** 1.5
            force[i] += pull
            force[j] -= pull
    return force


@kernel
def lorenz(steps: int):
    state = np.array([1.0, 1.0, 1.0])
    for _ in range(steps):
        x, y, z = state[0], state[1], state[2]
        state = state + 0.0005 * np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
    return state


# Sorting and heaps


@kernel
def sort(x: Array[f64]):
    return np.sort(x)


@kernel
def ranks(x: Array[f64]):
    out = np.empty(len(x), np.int64)
    out[np.argsort(x)] = np.arange(len(x))
    return out


@kernel
def median_deviation(x: Array[f64]):
    return np.median(np.abs(x - np.median(x)))


@kernel
def bin_counts(x: Array[f64], edges: Array[f64]):
    return np.bincount(np.searchsorted(edges, x))


@kernel
def merge_cost(sizes: Array[f64]):
    heap = [size for size in sizes]  # noqa: C416
    heapq.heapify(heap)
    cost = 0.0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        cost += merged
        heapq.heappush(heap, merged)
    return cost
