from msimd_build.lang import Array, f32, helper, i64, kernel, parallel, u64


@helper
def churn(state: u64, steps: i64) -> u64:
    for _ in range(steps):
        state = (state ^ (state >> 7)) * 6364136223846793005 + 1
    return state


@kernel
def checksum(count: i64, steps: i64) -> u64:
    total = u64(0)
    for i in parallel(count):
        total += churn(u64(i), steps)
    return total


@kernel
def fill(out: Array[u64], steps: i64) -> None:
    for i in parallel(len(out)):
        out[i] = churn(u64(i), steps)


@kernel
def harmonic(count: i64) -> f32:
    total = f32(0)
    for i in parallel(count):
        total += 1 / f32(i + 1)
    return total


@kernel
def look_up(table: Array[u64], indices: Array[i64], out: Array[u64]) -> None:
    for i in parallel(len(out)):
        out[i] = churn(table[indices[i]], 1000)


@kernel
def first_least(x: Array[f32]) -> tuple[i64, i64]:
    least, where, negatives = f32(0), -1, 0
    for i in parallel(len(x)):
        if x[i] < least:
            least = x[i]
            where = i
        if x[i] < 0:
            negatives += 1
    return where, negatives


@kernel
def nested(rows: i64, columns: i64) -> u64:
    total = u64(0)
    for r in parallel(rows):
        total += checksum(columns, 100 + r)
        for c in parallel(columns):
            total += u64(c)
    return total
