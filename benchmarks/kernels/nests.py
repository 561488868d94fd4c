"""Kernels as one would first write them: at most one obvious foreach, no tiling, default mode, one thread.

Numba compiles this same text. Float literals are wrapped in f32() so that Numba stays in 32 bits too.
"""

import math

from msimd_build.lang import Array, Array2D, empty, f32, f64, foreach, i32, i64, kernel, popcount, u8, u16


@kernel
def matmul_ikj(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(a.shape[0]):
        out[i, :] = 0
        for k in range(a.shape[1]):
            for j in foreach(b.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


@kernel
def matmul_ijk(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(a.shape[0]):
        for j in foreach(b.shape[1]):
            total = f32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@kernel
def matmul_nt(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            total = f32(0)
            for k in foreach(a.shape[1]):
                total += a[i, k] * b[j, k]
            out[i, j] = total


@kernel
def matvec(a: Array2D[f32], x: Array[f32], out: Array[f32]) -> None:
    for i in range(a.shape[0]):
        total = f32(0)
        for j in foreach(a.shape[1]):
            total += a[i, j] * x[j]
        out[i] = total


@kernel
def lu(a: Array2D[f64], out: Array2D[f64]) -> None:
    n = a.shape[0]
    for i in range(n):
        out[i, :] = a[i]
    for k in range(n):
        for i in range(k + 1, n):
            factor = out[i, k] / out[k, k]
            out[i, k] = factor
            for j in foreach(k + 1, n):
                out[i, j] -= factor * out[k, j]


@kernel
def cdist_dims(a: Array2D[f64], b: Array2D[f64], out: Array2D[f64]) -> None:
    """Lanes over dimensions."""
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for d in foreach(a.shape[1]):
                total += (a[i, d] - b[j, d]) ** 2
            out[i, j] = math.sqrt(total)


@kernel
def cosine_f32(rows: Array2D[f32], query: Array[f32], out: Array[f32]) -> None:
    for r in range(rows.shape[0]):
        dot = aa = bb = f32(0)
        for c in foreach(len(query)):
            dot += rows[r, c] * query[c]
            aa += rows[r, c] * rows[r, c]
            bb += query[c] * query[c]
        out[r] = 1 - dot / math.sqrt(aa * bb)


@kernel
def conv2d(image: Array2D[f32], taps: Array2D[f32], out: Array2D[f32]) -> None:
    for y in range(out.shape[0]):
        for x in foreach(out.shape[1]):
            total = f32(0)
            for dy in range(taps.shape[0]):
                for dx in range(taps.shape[1]):
                    total += image[y + dy, x + dx] * taps[dy, dx]
            out[y, x] = total


@kernel
def blur_u8(image: Array2D[u8], out: Array2D[u8]) -> None:
    h, w = out.shape
    rows = empty((h + 4, w), u16)
    for y in range(h + 4):
        p = image[y]
        for x in foreach(w):
            rows[y, x] = p[x] + 4 * p[x + 1] + 6 * p[x + 2] + 4 * p[x + 3] + p[x + 4]
    for y in range(h):
        for x in foreach(w):
            total = rows[y, x] + 4 * rows[y + 1, x] + 6 * rows[y + 2, x] + 4 * rows[y + 3, x] + rows[y + 4, x]
            out[y, x] = (total + 128) >> 8


@kernel
def transpose(a: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(out.shape[0]):
        for j in foreach(out.shape[1]):
            out[i, j] = a[j, i]


@kernel
def resize(image: Array2D[u8], out: Array2D[u8]) -> None:
    h, w = image.shape
    scale_y, scale_x = f32(h / out.shape[0]), f32(w / out.shape[1])
    for y in range(out.shape[0]):
        fy = max((f32(y) + f32(0.5)) * scale_y - f32(0.5), f32(0))
        y0 = int(fy)
        y1, wy = min(y0 + 1, h - 1), fy - f32(y0)
        for x in foreach(out.shape[1]):
            fx = max((f32(x) + f32(0.5)) * scale_x - f32(0.5), f32(0))
            x0 = int(fx)
            x1, wx = min(x0 + 1, w - 1), fx - f32(x0)
            top = f32(image[y0, x0]) * (f32(1) - wx) + f32(image[y0, x1]) * wx
            bottom = f32(image[y1, x0]) * (f32(1) - wx) + f32(image[y1, x1]) * wx
            out[y, x] = u8(top * (f32(1) - wy) + bottom * wy + f32(0.5))


@kernel
def sum_rows(a: Array2D[f32], out: Array[f32]) -> None:
    for i in range(a.shape[0]):
        total = f32(0)
        for j in foreach(a.shape[1]):
            total += a[i, j]
        out[i] = total


@kernel
def csr_matvec(starts: Array[i32], columns: Array[i32], values: Array[f64], x: Array[f64], out: Array[f64]) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in foreach(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        out[i] = total


@kernel
def total(x: Array[f64]) -> f64:
    result = 0.0
    for i in foreach(len(x)):
        result += x[i]
    return result


@kernel
def chain(a: Array[f64], b: Array[f64], c: Array[f64]) -> Array[f64]:
    out = empty(len(a), f64)
    for i in foreach(len(a)):
        out[i] = 2 * a[i] + b[i] * c[i]
    return out


@kernel
def compact(x: Array[f32], threshold: f32) -> Array[f32]:
    out, count = empty(len(x), f32), 0
    for i in range(len(x)):
        if x[i] > threshold:
            out[count] = x[i]
            count += 1
    return out[:count]


@kernel
def find_byte(text: Array[u8], byte: u8) -> int:
    for i in range(len(text)):
        if text[i] == byte:
            return i
    return -1


@kernel
def prefix_sum(x: Array[i32], out: Array[i32]) -> None:
    running = i32(0)
    for i in range(len(x)):
        running += x[i]
        out[i] = running


@kernel
def dtw(a: Array[f64], b: Array[f64]) -> f64:
    cost = empty((len(a) + 1, len(b) + 1), f64)
    cost[0, :] = math.inf
    cost[:, 0] = math.inf
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
    return cost[len(a), len(b)]


@kernel
def bincount(x: Array[u8], out: Array[int]) -> None:
    out[:] = 0
    for i in foreach(len(x)):
        out[x[i]] += 1


@kernel
def base64_encode(data: Array[u8], alphabet: Array[u8], out: Array[u8]) -> None:
    for i in foreach(len(data) // 3):
        word = data[3 * i] << 16 | data[3 * i + 1] << 8 | data[3 * i + 2]
        out[4 * i] = alphabet[word >> 18]
        out[4 * i + 1] = alphabet[word >> 12 & 63]
        out[4 * i + 2] = alphabet[word >> 6 & 63]
        out[4 * i + 3] = alphabet[word & 63]


@kernel
def range_matmul(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(a.shape[0]):
        out[i, :] = 0
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


@kernel
def range_exp(x: Array[f32], out: Array[f32]) -> None:
    for i in range(len(x)):
        out[i] = math.exp(x[i])


@kernel
def range_conv2d(image: Array2D[f32], taps: Array2D[f32], out: Array2D[f32]) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            total = f32(0)
            for dy in range(taps.shape[0]):
                for dx in range(taps.shape[1]):
                    total += image[y + dy, x + dx] * taps[dy, dx]
            out[y, x] = total


@kernel
def range_product(a: Array2D[f64], b: Array2D[f64], out: Array2D[f64]) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@kernel
def vecmat(x: Array[f64], a: Array2D[f64], out: Array[f64]) -> None:
    out[:] = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j] += x[i] * a[i, j]


@kernel
def range_matvec(a: Array2D[f64], x: Array[f64], out: Array[f64]) -> None:
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j] * x[j]
        out[i] = total


@kernel
def column_means(a: Array2D[f32], out: Array[f32]) -> None:
    for j in range(a.shape[1]):
        total = f32(0)
        for i in range(a.shape[0]):
            total += a[i, j]
        out[j] = total / f32(a.shape[0])


@kernel
def nearest_centre(points: Array2D[f64], centres: Array2D[f64], out: Array[i32]) -> None:
    for i in range(points.shape[0]):
        best, where = math.inf, -1
        for c in range(centres.shape[0]):
            distance = 0.0
            for d in range(points.shape[1]):
                distance += (points[i, d] - centres[c, d]) ** 2
            if distance < best:
                best, where = distance, c
        out[i] = where


@kernel
def manhattan(a: Array2D[f64], b: Array2D[f64], out: Array2D[f64]) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for d in range(a.shape[1]):
                total += abs(a[i, d] - b[j, d])
            out[i, j] = total


@kernel
def row_norms(a: Array2D[f64], out: Array[f64]) -> None:
    for i in range(a.shape[0]):
        total = 0.0
        for j in foreach(a.shape[1]):
            total += a[i, j] * a[i, j]
        out[i] = math.sqrt(total)


@kernel
def first_beyond(x: Array[f64], limit: float) -> int:
    for i, value in enumerate(x):
        if abs(value) > limit:
            return i
    return -1


@kernel
def common_prefix(a: Array[u8], b: Array[u8]) -> int:
    n, i = min(len(a), len(b)), 0
    while i < n and a[i] == b[i]:
        i += 1
    return i


@kernel
def nan_argmax(x: Array[f64]) -> int:
    best, where = x[0], 0
    for i in range(len(x)):
        if x[i] > best or (math.isnan(x[i]) and not math.isnan(best)):
            best, where = x[i], i
    return where


@kernel
def where_positive(x: Array[f64]) -> Array[i64]:
    out, count = empty(len(x), i64), 0
    for i in range(len(x)):
        if x[i] > 0.7:
            out[count] = i
            count += 1
    return out[:count]


@kernel
def without_vowel(text: Array[u8]) -> Array[u8]:
    out, count = empty(len(text), u8), 0
    for letter in text:
        if letter != 101 and letter != 97:
            out[count] = letter
            count += 1
    return out[:count]


@kernel
def running_max(x: Array[i32], out: Array[i32]) -> None:
    top = x[0]
    for i in range(len(x)):
        top = max(top, x[i])
        out[i] = top


@kernel
def log_likelihood(x: Array[f64]) -> f64:
    total = 0.0
    for i in range(len(x)):
        total += math.log(x[i])
    return total


@kernel
def feedback(x: Array[f64], out: Array[f64]) -> None:
    level = 0.5
    for i in range(len(x)):
        level = math.log(1.5 + x[i] * math.exp(-level))
        out[i] = level


@kernel
def edit_distance(a: Array[u8], b: Array[u8]) -> int:
    table = empty((len(a) + 1, len(b) + 1), i32)
    for j in range(len(b) + 1):
        table[0, j] = j
    for i in range(1, len(a) + 1):
        table[i, 0] = i
        for j in range(1, len(b) + 1):
            change = table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            table[i, j] = min(change, table[i - 1, j] + 1, table[i, j - 1] + 1)
    return table[len(a), len(b)]


@kernel
def gauss_seidel(u: Array2D[f64]) -> None:
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j + 1] + u[i, j - 1])


@kernel
def symmetrise(a: Array2D[f64], out: Array2D[f64]) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[0]):
            out[i, j] = a[i, j] + a[j, i]


@kernel
def transpose_bytes(a: Array2D[u8], out: Array2D[u8]) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


@kernel
def add(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    for i in range(a.shape[0]):
        for j in foreach(a.shape[1]):
            out[i, j] = a[i, j] + b[i, j]


@kernel
def scale(x: Array[f64], out: Array[f64]) -> None:
    for i in foreach(len(x)):
        out[i] = 3 * x[i]


@kernel
def hamming_bytes(a: Array[u8], b: Array[u8]) -> int:
    count = 0
    for i in foreach(len(a)):
        count += popcount(a[i] ^ b[i])
    return count


@kernel
def histogram(x: Array[f64], out: Array[int]) -> None:
    out[:] = 0
    for i in range(len(x)):
        out[int(x[i] * len(out))] += 1
