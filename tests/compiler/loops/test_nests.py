"""Each way to run a plain loop is chosen where it should be, and leaves what the same text leaves in Python."""

import ast
import math

import numpy as np
import pytest
from differential.reference.arithmetic import DTYPES
from support.kernels import kernel_source, variant, variants
from support.loops import TARGETS, V3

from msimd_build.compiler import llvm
from msimd_build.targets import parse_target

SOURCE = """
@kernel
def product(a: Array2D[f32], b: Array2D[f32], out: Array2D[f32]):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = f32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total

@kernel
def flip(a: Array2D[f32], out: Array2D[f32]):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]

@kernel
def smooth(u: Array2D[f32], columns: int):
    for i in range(1, u.shape[0]):
        for j in range(1, columns):
            u[i, j] = u[i - 1, j] * f32(0.5) - u[i, j - 1] * u[i - 1, j - 1]

@kernel(wraparound=True)
def smooth_from(u: Array2D[f32], first: int, columns: int):
    for i in range(first, u.shape[0]):
        for j in range(first, columns):
            u[i, j] = u[i - 1, j] * f32(0.5) - u[i, j - 1] * u[i - 1, j - 1]

@kernel(wraparound=True)
def taps(x: Array[f32], starts: Array[f32], step: int, out: Array[f32]):
    for i in range(len(out)):
        first = int(starts[i])
        for k in range(len(x) // 8):
            out[i] += x[first + k * step] * x[first + k * step + 1]

@kernel
def records(x: Array[f32], limit: f32, n: int):
    best, where = x[0], 0
    for i in range(n):
        if x[i] > limit:
            break
        if x[i] > best:
            best, where = x[i], i
    return where

@kernel
def two_in_a_branch(a: Array2D[f32], last: Array[f32]):
    totals, places = zeros(len(last), f32), zeros(len(last), i64)
    for j in range(len(last)):
        for i in range(a.shape[1]):
            if a[j, i] > 0.5:
                totals[j] += a[j, i]
                places[j] = i + 1
    for j in range(len(last)):
        last[j] = totals[j] + f32(places[j])

@kernel
def keep(x: Array[f32], out: Array[f32]):
    count = 0
    for i in range(len(x)):
        if x[i] > 0.5:
            out[count] = x[i]
            count += 1
    return count

@kernel
def running(x: Array[i32], out: Array[i32]):
    total = i32(0)
    for i in range(len(x)):
        total += x[i]
        out[i] = total

@kernel
def resample(x: Array[f32], step: f32, out: Array[f32]):
    for i in range(len(out)):
        out[i] = x[min(int(f32(i) * step), len(x) - 1)]

@kernel
def add_rows(a: Array2D[f32], rows: int, out: Array[f32]):
    for i in range(a.shape[1]):
        for j in range(rows):
            if j != i:
                out[i] += a[j, i]

@kernel
def rises(x: Array[f32]):
    count, previous = 0, f32(2)
    for each in x:
        count += each > previous
        previous = each
    return count, previous

@kernel
def last_below(x: Array[f32], limit: f32):
    i = len(x) - 1
    while x[i] > limit:
        i -= 1
    return i

@kernel
def scale_rows(a: Array2D[f32], d: Array2D[f32]):
    for i in range(len(a)):
        for j in foreach(a.shape[1] - 1):
            d[i, j] = a[i, j + 1] - a[i, j]
        level = f32(0)
        for j in range(a.shape[1] - 1):
            level = level * f32(0.5) + d[i, j]
        d[i, 0] = level

@kernel
def halve(x: Array[i32], out: Array[i32]):
    for i in range(len(x)):
        left, steps = x[i], 0
        while left != 1:
            left, steps = left >> 1, steps + 1
        if steps > 9:
            raise IndexError
        out[i] = steps

@kernel
def toggled(n: int, flag: bool):
    i = total = 0
    while True:
        if (i < n) ^ flag:
            break
        total, i = total + i, i + 1
    return total

@kernel
def unsigned_top(x: Array[i32]):
    top = i32(0)
    for each in x:
        top = i32(max(i64(u32(top)), i64(each & 255)))
    return top

@kernel
def rounded_top(x: Array[f64], out: Array[f32]):
    top = f32(-1)
    for each in x:
        top = f32(max(f64(top), each))
    out[0] = top

@kernel
def chained(x: Array[f32]):
    level = f32(0)
    for i in range(len(x)):
        level = level * level - x[i]
    return level
"""


def real(*shape):
    return np.random.default_rng(math.prod(shape)).random(shape, np.float32)


def rising(n):
    return np.sort(real(n))


# Each list ends with calls that raise, where there are any.
CALLS = {
    "product": [
        (real(7, 5), real(5, 131), real(7, 131)),
        (real(3, 2100), real(2100, 9), real(3, 9)),  # too long for a panel
        (real(5, 9).T, real(70, 5).T, real(9, 70)),
        (real(9, 5), real(5, 70), real(8, 70)),
        (real(9, 5), real(5, 70), real(9, 69)),
    ],
    "flip": [(real(67, 35), real(35, 67)), (real(35, 67).T, real(35, 67)), (real(67, 35), real(35, 66))],
    "smooth": [(real(14, 23), 23), (real(23, 14).T, 23), (real(14, 23), 24)],
    "smooth_from": [(real(14, 23), first, columns) for first in (1, 3, 0, -5, -14) for columns in (23, 24)],
    "taps": [
        (real(400), real(9) * np.float32(spread), step, real(9))
        for spread in (40, -40)
        for step in (3, 0, -3, 9, -9, 2**32)
    ],
    "records": [
        *((x, np.float32(limit), 9000) for x in (real(9000), rising(9000), real(27000)[::3]) for limit in (0.9995, 2)),
        (real(9000), np.float32(0.9995), 10**9),
        (real(9000), np.float32(2), 9001),
    ],
    "two_in_a_branch": [(real(40, 7), real(40)), (real(40, 7), real(41))],
    "keep": [(real(1000), real(1000)), (real(2000)[::2], real(1000)), (rising(1000), real(301))],
    "running": [(np.arange(1000, dtype="i4"), np.zeros(n, "i4")) for n in (1000, 777)],
    "add_rows": [
        (real(3, 70), 3, real(70)),
        (real(0, 70), 0, real(9)),
        (real(33, 70), 33, real(69)),
        (real(9, 70), 10, real(70)),
    ],
    "rises": [(real(n),) for n in (0, 1, 77, 1001)],
    "last_below": [(real(9000), np.float32(limit)) for limit in (0.5, 0.001)],
    "scale_rows": [(real(9, 40), real(9, 40))],
    "halve": [(np.array(x, "i4"), np.zeros(70, "i4")) for x in (range(1, 71), [5000] + [0] * 69)],
    "toggled": [(10, False), (10, True)],
    "unsigned_top": [(np.arange(100, dtype="i4"),)],
    "rounded_top": [(np.array([-1e-60, 1e-60] * 50), real(1))],
    "resample": [(real(n), np.float32(step), real(1000)) for n in (5, 700) for step in (0.3, 0.7, 1.9, 9, 1e7)],
}


@pytest.fixture(scope="module")
def modules():
    return variants(SOURCE, dict.fromkeys([*TARGETS[:1], *TARGETS[2:3], TARGETS[-1]]))


def in_python(name):
    (function,) = (each for each in ast.parse(SOURCE).body if each.name == name)
    function.decorator_list, names = (
        [],
        {"foreach": range, "zeros": np.zeros, **{name: dtype.type for name, dtype in DTYPES.items()}},
    )
    exec(f"from __future__ import annotations\n{ast.unparse(function)}", names)
    return names[name]


def with_same_strides(array):
    copy = np.lib.stride_tricks.as_strided(np.empty(3 * array.size, array.dtype), array.shape, array.strides)
    copy[...] = array
    return copy


def outcome(function, arguments):
    arguments = [with_same_strides(each) if isinstance(each, np.ndarray) else each for each in arguments]
    try:
        result = function(*arguments)
    except IndexError:
        result = IndexError
    return result, [each.tobytes() for each in arguments if isinstance(each, np.ndarray)]


@pytest.mark.parametrize("name", CALLS)
def test_it_leaves_what_python_leaves_even_if_it_raises(modules, name):
    for number, arguments in enumerate(CALLS[name]):
        expected = outcome(in_python(name), arguments)
        for target, module in modules.items():
            assert outcome(getattr(module, name), arguments) == expected, f"call {number} on {target}"


def test_a_row_that_is_read_first_may_also_be_the_output():
    module = variant("""
        @kernel
        def relative(a: Array2D[f32], out: Array2D[f32]):
            for j in range(a.shape[1]):
                first = a[0, j]
                for i in range(a.shape[0]):
                    out[i, j] = a[i, j] - first
    """)
    a = real(9, 20)
    module.relative(same := a.copy(), same)
    assert np.array_equal(same, a - a[0])


def test_a_sum_that_is_made_once_stops_where_its_array_does():
    module = variant("""
        @kernel
        def shares(a: Array2D[f32], q: Array[f32], n: int, out: Array[f32]):
            for r in range(len(a)):
                dot = whole = f32(0)
                for c in foreach(n):
                    dot += a[r, c] * q[c]
                    whole += q[c]
                out[r] = dot / whole
    """)
    with pytest.raises(IndexError, match="index 8 "):
        module.shares(real(4, 8), real(8), 2**60, real(4))


def test_each_gets_its_way():
    loops, remarks = llvm.explain(kernel_source(SOURCE), parse_target(V3), "x86_64-unknown-linux-gnu")
    said = [(each.kernel, each.text) for each in remarks]
    said += [(each.kernel, access.pattern) for each in loops for access in each.accesses]
    wanted = [
        ("product", "outside the loop around it"),
        ("product", "packs what it reuses of 'b'"),
        ("product", "which share what they load"),
        ("flip", "to follow memory"),
        ("flip", "transposed"),
        ("smooth", "each works while the others wait"),
        ("smooth_from", "each works while the others wait"),
        ("taps", "runs without lanes"),
        ("records", "neither leave it nor take a rare branch"),
        ("keep", "apart from what must go in order"),
        ("running", "with a scan"),
        ("resample", "window in registers"),
        ("add_rows", "with the loops inside it in order"),
        ("rises", "with a scan"),
        ("last_below", "neither leave it nor take a rare branch"),
        ("keep", "compressed"),
        ("chained", "runs without lanes: each iteration needs 'level' from the one before"),
    ]
    assert [(name, words) for name, words in wanted if not any(name == a and words in b for a, b in said)] == []
