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
