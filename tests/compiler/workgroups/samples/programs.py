"""The programs that every OpenCL and CUDA course starts with."""

from msimd_build.lang import Array, Array2D, barrier, f32, helper, i32, kernel, local, parallel, workgroup

GROUP = 256
TILE = 16


@kernel
def block_sums(x: Array[f32], out: Array[f32]) -> None:
    for g in parallel(len(out)):
        tile = local(GROUP, f32)
        for t in workgroup(GROUP):
            if g * GROUP + t < len(x):
                tile[t] = x[g * GROUP + t]
            barrier()
            step = GROUP // 2
            while step > 0:
                if t < step:
                    tile[t] += tile[t + step]
                barrier()
                step //= 2
            if t == 0:
                out[g] = tile[0]


@helper
def scan_group(tile, t, value):
    tile[t] = value
    barrier()
    distance = 1
    while distance < len(tile):
        if t >= distance:
            value += tile[t - distance]
        barrier()
        tile[t] = value
        barrier()
        distance *= 2
    return value


@kernel
def prefix_sum(x: Array[i32], out: Array[i32], size: int) -> None:
    tile = local(size, i32)
    for t in workgroup(size):
        carry = i32(0)
        for start in range(0, len(x), size):
            i = start + t
            total = scan_group(tile, t, x[i] if i < len(x) else 0)
            if i < len(x):
                out[i] = carry + total
            carry += tile[size - 1]
            barrier()


@kernel
def transpose(a: Array2D[f32], out: Array2D[f32]) -> None:
    rows, columns = a.shape[0], a.shape[1]
    for top in parallel(0, rows, TILE):
        for left in range(0, columns, TILE):
            tile = local(TILE * TILE, f32)
            for t in workgroup(TILE * TILE):
                y, x = t // TILE, t % TILE
                if top + y < rows and left + x < columns:
                    tile[y * TILE + x] = a[top + y, left + x]
                barrier()
                if left + y < columns and top + x < rows:
                    out[left + y, top + x] = tile[x * TILE + y]


@kernel
def matrix_product(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]) -> None:
    rows, depth, columns = a.shape[0], a.shape[1], b.shape[1]
    for top in parallel(0, rows, TILE):
        for left in range(0, columns, TILE):
            a_tile = local((TILE, TILE), f32)
            b_tile = local((TILE, TILE), f32)
            for t in workgroup(TILE * TILE):
                y, x = t // TILE, t % TILE
                total = f32(0)
                for k in range(0, depth, TILE):
                    a_tile[y, x] = a[top + y, k + x] if top + y < rows and k + x < depth else 0
                    b_tile[y, x] = b[k + y, left + x] if k + y < depth and left + x < columns else 0
                    barrier()
                    for j in range(TILE):
                        total += a_tile[y, j] * b_tile[j, x]
                    barrier()
                if top + y < rows and left + x < columns:
                    out[top + y, left + x] = total
