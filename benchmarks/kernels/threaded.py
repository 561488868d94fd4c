"""Kernels that use threads. The benchmark makes their serial twins from this same text."""

import math

from msimd_build.lang import Array, Array2D, barrier, f32, foreach, i32, kernel, local, parallel, workgroup

BLOCK = 256
TILE = 32


@kernel
def mandelbrot(cr: Array2D[f32], ci: Array2D[f32], out: Array2D[i32]) -> None:
    for r in parallel(out.shape[0]):
        for c in foreach(out.shape[1]):
            x = f32(0)
            y = f32(0)
            n = i32(0)
            while n < 200 and x * x + y * y <= 4:
                x, y = x * x - y * y + cr[r, c], 2 * x * y + ci[r, c]
                n += 1
            out[r, c] = n


@kernel
def nbody(x: Array[f32], y: Array[f32], z: Array[f32], out: Array[f32]) -> None:
    for block in parallel((len(x) + BLOCK - 1) // BLOCK):
        for i in foreach(block * BLOCK, min(block * BLOCK + BLOCK, len(x))):
            acc = f32(0)
            for j in range(len(x)):
                dx = x[j] - x[i]
                dy = y[j] - y[i]
                dz = z[j] - z[i]
                r2 = dx * dx + dy * dy + dz * dz + 0.01
                acc += dx / (r2 * math.sqrt(r2))
            out[i] = acc


@kernel
def double(a: Array2D[f32], out: Array2D[f32]) -> None:
    for r in parallel(a.shape[0]):
        for c in foreach(a.shape[1]):
            out[r, c] = 2 * a[r, c]


@kernel
def transpose(a: Array2D[f32], out: Array2D[f32]) -> None:
    rows = a.shape[0]
    columns = a.shape[1]
    for band in parallel((rows + TILE - 1) // TILE):
        top = band * TILE
        for left in range(0, columns, TILE):
            tile = local(TILE * TILE, f32)
            for t in workgroup(TILE):
                for r in range(min(TILE, rows - top)):
                    if left + t < columns:
                        tile[r * TILE + t] = a[top + r, left + t]
                barrier()
                for c in range(min(TILE, columns - left)):
                    if top + t < rows:
                        out[left + c, top + t] = tile[t * TILE + c]
