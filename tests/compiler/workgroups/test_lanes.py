"""The lane operations, with partial final vectors and with lanes that a condition has turned off."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.arm import on_arm
from support.kernels import kernel_source, variants

# Each width has a type of its own, since compiling every pair would take minutes.
CASES = [(1, "f32"), (2, "i64"), (4, "f64"), (8, "f32"), (16, "i32"), (32, "u8"), (64, "f32")]
OPERATIONS = {
    "id": "lane_id()",
    "count": "lane_count()",
    "shuffle": "shuffle(x[i], source[i])",
    "broadcast": "broadcast(x[i], chosen)",
    "sum": "lane_sum(x[i])",
    "scan": "lane_scan(x[i])",
    "any": "lane_any(x[i] > 90)",
    "all": "lane_all(x[i] > 10)",
    "shuffled_bool": "shuffle(x[i] > 50, source[i])",
}
EVERY_OPERATION = """
@kernel(width={width})
def at_{width}(x: Array[{type}], on: Array[bool], source: Array[i32], chosen: int, out: Array2D[f64]) -> None:
    for i in foreach(len(x)):
        if on[i]:
""" + "".join(f"            out[{row}, i] = {call}\n" for row, call in enumerate(OPERATIONS.values()))
PLACES = """
@kernel(width=8)
def compact(x: Array[i32], out: Array2D[i32]) -> None:
    for i in foreach(len(x)):
        if x[i] > 0:
            out[i // 8, lane_scan(1) - 1] = x[i]

@kernel(width=8)
def stepped(out: Array[i64]) -> None:
    for i in foreach(3, len(out), 2):
        out[i] = 100 * lane_id() + lane_sum(1)

@kernel(width=8)
def in_a_loop(trips: Array[i32], out: Array[i32]) -> None:
    for i in foreach(len(trips)):
        met = i32(0)
        for _ in range(trips[i]):
            met += lane_sum(i32(1))
        out[i] = met + 1000 * lane_sum(i32(1))

@kernel(width=8)
def until_all_are_small(x: Array[i32]) -> None:
    for i in foreach(len(x)):
        while lane_any(x[i] > 9):
            x[i] //= 2

@helper
def butterfly(value):
    for step in range(3):
        value = max(value, shuffle(value, lane_id() ^ (1 << step)))
    return value

@kernel(width=8)
def group_largest(x: Array[i32], out: Array[i32]) -> None:
    shared = local((len(x) + 7) // 8, i32)
    for t in workgroup(len(x)):
        largest, count = butterfly(x[t]), lane_sum(i32(1))
        if lane_id() == 0:
            shared[t // 8] = largest
        barrier()
        out[t] = 10 * lane_sum(shared[t // 8]) + count

@kernel(width=8)
def row_sums(x: Array2D[i32], out: Array2D[i32]) -> None:
    for r in parallel(x.shape[0]):
        for c in foreach(x.shape[1]):
            out[r, c] = lane_sum(x[r, c])

@kernel(width=8)
def shifted(x: Array[i32], by: int) -> None:
    for i in foreach(by, len(x)):
        x[i] = lane_sum(x[i - by])
"""


@pytest.fixture(scope="module", params=["here", pytest.param("arm", marks=pytest.mark.rig)])
def modules(request):
    text = PLACES + "".join(EVERY_OPERATION.format(width=width, type=type) for width, type in CASES)
    if request.param == "here":
        yield variants(text).values()
    else:
        with on_arm(kernel_source(text)) as module:
            yield [module]


def vectors(values, width=8):
    """A row for each vector, the last padded with zeros."""
    return np.pad(values, (0, -len(values) % width)).reshape(-1, width)


def halving_sum(rows):
    while half := rows.shape[1] // 2:
        rows = rows[:, :half] + rows[:, half:]
    return rows


def doubling_scan(rows):
    rows = rows.copy()
    for step in range(rows.shape[1].bit_length() - 1):
        rows[:, 2**step :] = rows[:, 2**step :] + rows[:, : -(2**step)]
    return rows


def shuffled(rows, lanes):
    lanes = np.broadcast_to(lanes, rows.shape)
    return np.where((lanes >= 0) & (lanes < rows.shape[1]), np.take_along_axis(rows, lanes % rows.shape[1], 1), 0)


def expected(x, on, source, chosen, width):
    """A row for each operation. Where a lane is off, -1."""
    active, source = vectors(on, width), vectors(source, width)
    rows = vectors(x.astype(np.int32) if x.itemsize < 4 else x, width) * active
    results = {
        "id": np.arange(width),
        "count": width,
        "shuffle": shuffled(rows, source),
        "broadcast": shuffled(rows, chosen),
        "sum": halving_sum(rows),
        "scan": doubling_scan(rows),
        "any": (rows > 90).any(1, keepdims=True),
        "all": ((rows > 10) | ~active).all(1, keepdims=True),
        "shuffled_bool": shuffled(rows > 50, source),
    }
    return [np.where(active, np.float64(results[name]), -1).ravel()[: len(x)] for name in OPERATIONS]


@pytest.mark.parametrize(("width", "type"), CASES)
def test_every_operation(modules, width, type):
    rng = np.random.default_rng(width)
    for length in sorted({1, width - 1, width, width + 1, 3 * width + width // 2, 200} - {0}):
        x = rng.uniform(0, 100, length).astype(f"{type[0]}{int(type[1:]) // 8}")
        source = rng.integers(-2, width + 2, length, dtype=np.int32)
        for share, chosen in [(1, 0), (1, width - 1), (0.6, width // 2), (0.1, width), (0.6, -1)]:
            on = rng.random(length) < share
            for module in modules:
                getattr(module, f"at_{width}")(x, on, source, chosen, out := np.full((len(OPERATIONS), length), -1.0))
                for name, row, wanted in zip(OPERATIONS, out, expected(x, on, source, chosen, width), strict=True):
                    assert_array_equal(row, wanted, f"{name} of {length}")


def numbers(low, high, shape=29):
    return np.random.default_rng(0).integers(low, high, shape, dtype=np.int32)


def per_lane(values, length=29):
    return np.repeat(values, 8)[:length]


def test_a_scan_compacts(modules):
    x = numbers(-5, 5)
    for module in modules:
        module.compact(x, out := np.zeros((4, 8), np.int32))
        assert_array_equal(out, [np.pad(row[row > 0], (0, sum(row <= 0))) for row in vectors(x)])


def test_lanes_follow_the_iteration_s_number_not_its_index(modules):
    for module in modules:
        module.stepped(out := np.zeros(24, np.int64))
        assert out[3::2].tolist() == [100 * lane + 8 for lane in range(8)] + [3, 103, 203]


def test_lanes_that_leave_a_loop_are_inactive_until_it_ends(modules):
    trips = numbers(0, 6)
    rows = vectors(trips)
    met = np.minimum(rows[:, :, None], rows[:, None, :]).sum(2).ravel()[:29]
    for module in modules:
        module.in_a_loop(trips, out := np.zeros(29, np.int32))
        assert_array_equal(out, met + 1000 * per_lane([8, 8, 8, 5]))


def test_a_vote_may_decide_a_loop(modules):
    x = numbers(0, 99) << np.arange(29, dtype=np.int32) // 8
    halvings = [next(k for k in range(31) if row.max() >> k <= 9) for row in vectors(x)]
    for module in modules:
        module.until_all_are_small(out := x.copy())
        assert_array_equal(out, x >> per_lane(halvings))


def test_lane_operations_in_helpers_and_between_barriers(modules):
    x, counts = numbers(0, 1000, 28), np.array([8, 8, 8, 4])
    for module in modules:
        module.group_largest(x, out := np.zeros_like(x))
        assert_array_equal(out, per_lane(10 * vectors(x).max(1) * counts + counts, 28))


def test_the_width_holds_inside_parallel(modules):
    x = numbers(0, 1000, (5, 29))
    for module in modules:
        module.row_sums(x, out := np.zeros_like(x))
        assert_array_equal(out, [per_lane(vectors(row).sum(1)) for row in x])


def test_a_run_time_dependence_between_lanes_raises(modules):
    for module in modules:
        module.shifted(x := np.ones(24, np.int32), 8)
        assert_array_equal(x, per_lane([1, 8, 64]))
        with pytest.raises(ValueError, match="iterations depend on each other"):
            module.shifted(x, 3)


def test_an_index_is_checked_in_active_lanes_only(modules):
    for module in modules:
        module.compact(np.int32([1] * 8 + [0]), np.zeros((1, 8), np.int32))
        with pytest.raises(IndexError):
            module.compact(np.int32([1] * 9), np.zeros((1, 8), np.int32))
