"""Nine small programs, as a numerical programmer would write them."""

import math

from msimd_build.lang import (
    Array,
    Array2D,
    empty,
    empty_like,
    f32,
    f64,
    foreach,
    helper,
    i32,
    i64,
    kernel,
    parallel,
    u8,
    u32,
    u64,
    zeros,
)

# One entry for each four bits.
CRC_TABLE: Array[u32] = (
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
)  # fmt: skip


@kernel
def kmeans_step(points: Array2D[f64], centres: Array2D[f64]) -> tuple[Array[i32], Array2D[f64], f64]:
    n, dimensions = points.shape
    labels = empty(n, i32)
    inertia = 0.0
    for i in foreach(n):
        best, label = math.inf, 0
        for c in range(len(centres)):
            distance = 0.0
            for d in range(dimensions):
                distance += (points[i, d] - centres[c, d]) ** 2
            if distance < best:
                best, label = distance, c
        labels[i] = label
        inertia += best

    moved = zeros(centres.shape, f64)
    counts = zeros(len(centres), i64)
    for point, label in zip(points, labels, strict=True):
        counts[label] += 1
        for d in foreach(dimensions):
            moved[label, d] += point[d]
    for c, count in enumerate(counts):
        for d in foreach(dimensions):
            moved[c, d] = moved[c, d] / count if count else centres[c, d]
    return labels, moved, inertia


@kernel
def csr_matvec(indptr: Array[i32], indices: Array[i32], data: Array[f64], x: Array[f64]) -> Array[f64]:
    y = empty(len(indptr) - 1, f64)
    for row in parallel(len(y)):
        total = 0.0
        for j in foreach(indptr[row], indptr[row + 1]):
            total += data[j] * x[indices[j]]
        y[row] = total
    return y


@helper
def bisect_left(haystack: Array[f32], needle: f32) -> int:
    low, high = 0, len(haystack)
    while low < high:
        middle = (low + high) // 2
        if haystack[middle] < needle:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def searchsorted(haystack: Array[f32], needles: Array[f32]) -> Array[i64]:
    out = empty(len(needles), i64)
    for i in foreach(len(needles)):
        out[i] = bisect_left(haystack, needles[i])
    return out


@kernel
def histogram(x: Array[f64], bins: int, low: float, high: float) -> Array[i64]:
    counts = zeros(bins, i64)
    for i in foreach(len(x)):
        if low <= x[i] <= high:
            counts[min(int((x[i] - low) / (high - low) * bins), bins - 1)] += 1
    return counts


@kernel
def edit_distance(a: Array[u8], b: Array[u8]) -> i32:
    previous, current = empty(len(b) + 1, i32), empty(len(b) + 1, i32)
    for j in foreach(len(b) + 1):
        previous[j] = j
    for i, letter in enumerate(a, 1):
        current[0] = i
        for j in foreach(1, len(b) + 1):
            current[j] = min(previous[j] + 1, previous[j - 1] + (letter != b[j - 1]))
        for j in range(1, len(b) + 1):
            current[j] = min(current[j], current[j - 1] + 1)
        previous, current = current, previous
    return previous[-1]


@kernel
def convolve2d(image: Array2D[f32], weights: Array2D[f32]) -> Array2D[f32]:
    """Zeros lie beyond the edges."""
    height, width = image.shape
    rows, columns = weights.shape
    out = empty_like(image)
    for y in range(height):
        for x in foreach(width):
            total = f32(0)
            for r in range(rows):
                for c in range(columns):
                    v, u = y + rows // 2 - r, x + columns // 2 - c
                    if 0 <= v < height and 0 <= u < width:
                        total += weights[r, c] * image[v, u]
            out[y, x] = total
    return out


@kernel
def layer_norm(x: Array2D[f32], gain: Array[f32], bias: Array[f32], eps: f32 = 1e-5) -> Array2D[f32]:
    out = empty_like(x)
    for r in parallel(len(x)):
        row = x[r]
        mean = variance = f32(0)
        for c in foreach(len(row)):
            mean += row[c]
        mean /= len(row)
        for c in foreach(len(row)):
            variance += (row[c] - mean) ** 2
        scale = 1 / math.sqrt(variance / len(row) + eps)
        for c in foreach(len(row)):
            out[r, c] = (row[c] - mean) * scale * gain[c] + bias[c]
    return out


@kernel
def crc32(data: Array[u8]) -> u32:
    crc = u32(0xFFFFFFFF)
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 15] ^ (crc >> 4)
        crc = CRC_TABLE[(crc ^ (byte >> 4)) & 15] ^ (crc >> 4)
    return ~crc


@kernel
def crc32_of_rows(messages: Array2D[u8]) -> Array[u32]:
    out = empty(len(messages), u32)
    for i in foreach(len(messages)):
        out[i] = crc32(messages[i])
    return out


@helper
def uniform(seed: u64, counter: int) -> f64:
    """SplitMix64."""
    z = seed + u64(counter + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return ((z ^ (z >> 31)) >> 11) * 2.0**-53


@kernel
def gaussian_integral(samples: int, seed: u64) -> f64:
    """Of exp(-x² - y²) over the unit square."""
    total = 0.0
    for i in foreach(samples):
        x, y = uniform(seed, 2 * i), uniform(seed, 2 * i + 1)
        total += math.exp(-x * x - y * y)
    return total / samples
