from msimd_build.lang import Array, barrier, f32, f64, helper, i32, i64, kernel, local, parallel, u8, workgroup


@helper
def from_next(shared, t, value):
    """The value of work-item t + 1, or of the first for the last."""
    shared[t] = value
    barrier()
    value = shared[t + 1 if t + 1 < len(shared) else 0]
    barrier()
    return value


@helper
def from_second_next(shared, t, value):
    return from_next(shared, t, from_next(shared, t, value))


@helper
def from_next_if(wanted, shared, t, value):
    if not wanted:
        return value
    value = from_next(shared, t, value)
    if value < 0:
        return 0
    return value


@kernel
def reverse(x: Array[i32]) -> None:
    shared = local(len(x), i32)
    for t in workgroup(len(x)):
        shared[t] = x[t]
        barrier()
        x[t] = shared[len(x) - 1 - t]


@kernel
def reverse_37(x: Array[i32]) -> None:
    for t in workgroup(37):
        held = x[36 - t]
        barrier()
        x[t] = held


@kernel
def branches(x: Array[i32], mode: int) -> None:
    shared = local(len(x), i32)
    for t in workgroup(len(x)):
        value = x[t]
        if mode == 1:
            value = from_second_next(shared, t, value)
        elif mode == 2:
            value = from_next(shared, t, value) + value
        x[t] = from_next_if(mode != 1, shared, t, value)


@kernel
def loops(x: Array[i32], rounds: int) -> None:
    shared = local(len(x), i32)
    for t in workgroup(len(x)):
        value = x[t]
        for turn in range(rounds):
            if turn == 1:
                continue
            if turn == 5:
                break
            for _ in range(turn):
                value = from_next(shared, t, value)
            barrier()
            if value % 2 == 0:
                continue
            value += i32(turn)
        x[t] = value


@kernel
def spread_largest(x: Array[i32]) -> i64:
    """Loops until a flag in local memory stays down. Returns the number of changes."""
    changed = local(1, u8)
    changes = 0
    for t in workgroup(len(x)):
        while True:
            before = x[max(t - 1, 0)]
            barrier()
            if t == 0:
                changed[0] = 0
            barrier()
            if before > x[t]:
                x[t] = before
                changed[0] = 1
                changes += 1
            barrier()
            if not changed[0]:
                break
    return changes


@kernel
def privates(x: Array[i32], out: Array[f64]) -> None:
    for t in workgroup(len(x)):
        is_odd, byte, half, first = x[t] % 2 == 1, u8(x[t]), f32(x[t]) / 2, x[0]
        rest = out[t:]
        steps = 0
        while steps < x[t] % 5:
            steps += 1
        barrier()
        x[t] = 0
        barrier()
        rest[0] = (half if is_odd else f32(byte)) + steps + first


@kernel
def reductions(x: Array[f32]) -> tuple[f32, f32, i64]:
    total, least, where = f32(1), f32(1e9), -1
    for t in workgroup(len(x)):
        total += x[t]
        other = x[len(x) - 1 - t]
        barrier()
        total += 2 * other
        if other < least:
            least = other
            where = t
    return total, least, where


@kernel
def large(out: Array[i64], size: int) -> None:
    for g in parallel(len(out)):
        fixed = local(2_000_000, i64)
        sized = local(size, i64)
        total = 0
        for t in workgroup(size):
            held = fixed[t] + sized[t] + g
            fixed[t] = t
            sized[t] = 1
            barrier()
            total += held + fixed[size - 1 - t] + sized[size - 1 - t]
        out[g] = total


@kernel
def fresh(out: Array[i32]) -> None:
    for g in range(len(out)):
        shared = local(5, i32)
        for t in workgroup(5):
            shared[t] += 1
            barrier()
            if t == 4:
                out[g] = shared[0]


@kernel
def idle(size: int) -> i64:
    count = 0
    for _ in workgroup(size):
        barrier()
        count += 1
    return count


@kernel
def rows_of_twelve(x: Array[i32], first: int, only: int) -> None:
    """Its regions have the shapes that the compiler looks for: a tile, `t < n` and `t == n`."""
    tile = local((30, 12), i32)
    for t in workgroup(len(x)):
        tile[t // 12, t % 12] = x[t] + i32(t // 16)
        barrier()
        if t < first:
            x[t] = tile[t // 12, 11 - t % 12]
        barrier()
        if only == t:
            x[t] = -i32(t)
