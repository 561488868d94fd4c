"""Reductions in every spelling. Their text is also run by CPython with NumPy, where each loop is a `range`."""

from msimd_build.lang import Array, Array2D, f32, f64, foreach, helper, i32, i64, kernel, parallel, u8, u32, workgroup


@helper
def add(a, b):
    return a + b


@kernel
def spellings(x: Array[i32]):
    by_helper = by_name = by_choice = by_branch = chosen = 0
    any_large, all_small = False, True
    for i in foreach(len(x)):
        by_helper = add(by_helper, i64(x[i]))
        following = by_name - i64(x[i])
        by_name = following
        by_choice = x[i] if x[i] > by_choice else by_choice
        if not x[i] >= by_branch:
            by_branch = x[i]
        chosen = chosen + 3 if x[i] & 1 else chosen - 1
        if x[i] > 40:
            any_large = True
        value = x[i]
        all_small = all_small and value < 45
    return by_helper, by_name, by_choice, by_branch, chosen, any_large, all_small


@kernel
def best_with_conditions(x: Array[i32], weights: Array[f64]):
    least, where, weight = 100, -1, 0.0
    for i in foreach(len(x)):
        if x[i] >= least:
            continue
        if weights[i] > -0.5:
            least, where, weight = x[i], i, weights[i]
    return least, where, weight


@kernel
def best_in_a_nest(a: Array2D[f32]):
    top, row, column, count = f32(-9), -1, -1, 0
    for r in parallel(len(a)):
        for c in foreach(a.shape[1]):
            if a[r, c] >= top and a[r, c] != 2:
                column, top, row = c, a[r, c], r
            for _ in range(c % 3):
                count += 1
    return top, row, column, count


@kernel
def extremes(x: Array[f32], start: f32):
    low = high = last_low = last_high = chosen = start
    for i in foreach(len(x)):
        low, high = min(low, x[i]), max(high, x[i])
        last_low, last_high = min(x[i], last_low), max(x[i], last_high)
        chosen = x[i] if x[i] > chosen else chosen
    return low, high, last_low, last_high, chosen


@kernel
def extremes_of_some(x: Array[f32], start: f32):
    high = last_low = start
    for t in workgroup(len(x) // 2):
        for k in range(t % 3):
            high = max(high, x[2 * t + k])
            last_low = min(x[2 * t + k], last_low)
    return high, last_low


@kernel
def extremes_on_threads(x: Array[f32], start: f32):
    low = last_high = start
    for r in parallel((len(x) + 6) // 7):
        for i in foreach(7 * r, min(7 * r + 7, len(x))):
            if i % 11:
                low, last_high = min(low, x[i]), max(x[i], last_high)
    return low, last_high


@kernel
def wider_terms(x: Array[i32]):
    gap, least, where, spread = i32(0), x[0], -1, u32(0)
    for i in foreach(1, len(x)):
        gap = max(gap, abs(x[i] - x[i - 1]))
        spread = max(spread, u8(x[i] & 127) // 3)
        d = x[i] * x[i - 1]
        if d < least:
            least, where = d, i
    return gap, least, where, spread


@kernel
def constant_terms(x: Array[i32]):
    """The first two fold to a plain assignment."""
    least, bits, floor = u32(7), i32(5), i32(-9)
    for i in foreach(len(x)):
        if x[i] > 45:
            least = min(least, u32(0))
            bits &= 0
        if x[i] < -45 and floor < i32(3):
            floor = i32(3)
    return least, bits, floor
