"""A kernel among ordinary code means what its Python means, or says why it cannot be compiled.

These run in this process, under pytest's import hook. One kernel returns many values, since each costs a build.
"""

import builtins
import enum
import functools
import math
import pickle
import sys
import types
from collections import namedtuple
from fractions import Fraction
from typing import TypeVar

import numpy as np
import pytest

from msimd_build.lang import Array, f32, f64, helper, i64, kernel, u8
from msimd_build.on_demand.scripts.calls import PickledKernel
from msimd_build.on_demand.scripts.excerpts import Excerpt

THIRD = float(np.float32(1 / 3))
gain = 100.0
TABLE: Array[u8] = (5, 6, 7)
ROUNDED: f32 = 1 / 3
config = types.ModuleType("config")


def refusal(function, *arguments):
    with pytest.raises(RuntimeError, match="cannot be compiled") as raised:
        function(*arguments)
    return str(raised.value)


def test_the_def_fixes_defaults_annotations_and_options():
    made = []
    for Real, gain, check in ((f32, 2.0, True), (f64, 3.0, False)):

        @helper
        def third(x: "Real", by=gain + 1):
            return x / by

        @kernel(boundscheck=check)
        def first(x: Array[f64], i: int, /, y: Real = 1, *, gain: f64 = gain):
            local: Real = 1 / 3  # noqa: B023
            return x[i] * gain, y / 3, local

        made += [first, third]
    first, third = made[:2]

    @kernel
    def through_a_helper():
        return third(1)

    assert first(np.ones(2), 1) == (2, THIRD, THIRD)
    assert through_a_helper() == THIRD
    line = first.__wrapped__.__code__.co_firstlineno + 3
    with pytest.raises(IndexError, match=rf"test_meaning.py, line {line}: return x\[i\] \* gain"):
        first(np.ones(10)[:2], 5)


def test_options_may_come_from_anywhere():
    def element(x: Array[f64], i: int):
        assert i != 1, "one"
        return x[i]

    unchecked = kernel(boundscheck=np.False_, width=np.int64(4))(element)
    assert unchecked(np.arange(10.0)[:2], 5) == 5
    with pytest.raises(AssertionError, match="one"):
        unchecked(np.ones(2), 1)
    assert "a width of 3 is impossible" in refusal(kernel(width=3)(element), np.ones(1), 0)


def test_the_body_follows_its_names(monkeypatch):
    step = 1
    monkeypatch.setattr(config, "SIZE", 10, raising=False)

    @helper
    def stepped():
        return step

    @kernel
    def values():
        return stepped(), gain, config.SIZE, max(1, 2), math.sqrt(4.0), math.pi

    assert values() == (1, 100, 10, 2, 2, math.pi)
    saved = pickle.dumps(values)
    step = 2
    assert values()[0] == 2
    assert pickle.loads(saved)()[0] == 1

    @helper
    def same(x):
        return x

    def stale(owner, name, value):
        excerpt = Excerpt(values)
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value, raising=False)
            return not excerpt.readings.still_hold()

    this = sys.modules[__name__]
    changes = [(this, "gain", 5.0), (config, "SIZE", 11), (this, "max", min), (math, "sqrt", same), (math, "pi", 3)]
    assert all(stale(*each) for each in changes)
    assert stale(builtins, "max", min) and stale(stepped, "__code__", stepped.__code__.replace())
    assert not stale(this, "unused", 1)
    with monkeypatch.context() as patch:
        for change in changes:
            patch.setattr(*change, raising=False)
        found = Excerpt(values).request  # The compiler itself needs `math` as it was.
    assert PickledKernel(found)() == (2, 5, 11, 1, 4, 3)


def test_names_that_shadow_builtins_and_ours():
    min, max, int, id, popcount = builtins.max, builtins.min, f32, (7, 8), abs

    @helper
    def round(x):
        return math.floor(x + 0.5)

    @kernel
    def values(i: i64):
        return min(i, 5), max(i, 5), int(1 / 3), id[i], popcount(-i), round(2.5)

    assert values(1) == (5, 1, THIRD, 8, 1, 3)


class Colour(enum.IntEnum):
    RED = 3


class Flags(enum.IntFlag):
    ONE = 1


class Celsius(float):
    pass


class Backwards(tuple):
    def __getitem__(self, index):
        return super().__getitem__(-1 - index)


def test_constants_keep_their_types():
    big, tenth, wide, truth, top = np.int64(100000), np.float32(0.1), np.float64(0.1), np.True_, np.uint64(2**64 - 1)
    colour, warm, pair, nan = Colour.RED, Celsius(0.1), namedtuple("Pair", "a b")(1, np.int8(-128)), -math.nan
    T, U = (TypeVar("T", f32, f64) for _ in range(2))

    def values(a: Array[T], b: Array[U], u: Array[u8]):
        p, q, r, s, t = u[0] * big * big, a[0] * tenth, a[0] * wide, b[0] * tenth, a[0] * warm
        return p, q, r, s, t, truth, top, colour, pair[1], math.copysign(1.0, nan), TABLE[2]

    arguments = np.float32([3]), np.float64([3]), np.uint8([200])
    assert list(kernel(values)(*arguments)) == [np.asarray(each).item() for each in values(*arguments)]


def test_plain_functions_and_numbas_are_helpers():
    numba = pytest.importorskip("numba")

    def halved(x: np.ndarray, by: str = 2) -> np.ndarray:
        return x / by

    @numba.njit
    def summed(n):
        total: str = numba.float64(0)
        for i in numba.prange(n):
            total += halved(i)
        return total

    @kernel
    def value(n: int):
        return summed(n)

    assert value(4) == 3


def test_an_annotated_constant_has_that_type():
    @kernel
    def rounded():
        return ROUNDED

    assert rounded() == THIRD


def doubled(function):
    @functools.wraps(function)
    def wrapper(x):
        return 2 * function(x)

    return wrapper


@helper
def identity(x):
    return x


UNUSABLE = {
    "a function": (lambda x: x, "write it with `def`"),
    "a ufunc": (np.frompyfunc(abs, 1, 1), "is a numpy.ufunc"),
    "a list": ([1, 2], "is a list"),
    "a list in a tuple": ((1, [2]), "is a tuple"),
    "a fraction": (Fraction(1, 3), "is a fractions.Fraction"),
    "a flag": (Flags.ONE, "arithmetic of its own"),
    "a tuple with its own order": (Backwards((1, 2)), "Backwards"),
    "a long double": (np.longdouble(1), "is a numpy.longdouble"),
    "a duration": (np.timedelta64(1, "s"), "is a numpy.timedelta64"),
    "a wrapped helper": (doubled(identity), "wrapped by another decorator"),
    "a cached helper": (functools.cache(identity), "lru_cache"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_what_no_kernel_can_use_is_refused_under_a_builtins_name(case):
    abs, message = UNUSABLE[case]

    @kernel
    def use(x: f64):
        return abs(x)

    assert message in refusal(use, 1)


def test_a_variable_with_no_value_is_not_the_builtin():
    @kernel
    def early(x: f64):
        return abs(x)

    assert "'abs' is not defined" in refusal(early, 1)
    abs = None


def test_only_a_plain_function_can_be_marked():
    assert "wrapped by another decorator" in refusal(kernel(doubled(identity)), 1)
    assert "write it with `def`" in refusal(kernel(lambda: 1))
    with pytest.raises(TypeError, match="goes directly on a function"):
        helper(functools.cache(identity))
    with pytest.raises(TypeError, match="goes above a `@kernel`"):
        kernel(identity).when("avx2")(identity)


def test_mistakes_point_at_the_users_own_text():
    max = 3

    @kernel
    def in_the_body(größe: f64): return größe + max + missing  # fmt: skip  # noqa: F821

    @kernel
    def in_the_signature(x: f64, größe):
        pass

    @kernel
    def in_an_annotation(x: "Missing"):  # noqa: F821
        pass

    for function, word in ((in_the_body, "missing"), (in_the_signature, "größe"), (in_an_annotation, '"Missing"')):
        place, text, caret = refusal(function).splitlines()[1:4]
        assert place.startswith(__file__) and text[caret.index("^") :].startswith(word)


def test_a_store_into_an_array_that_a_kernel_names_is_followed():
    weights, offsets = np.float32([[1, 2], [3, 4]]).T, (np.arange(2),)

    @kernel
    def weighted(x: Array[f32]):
        return weights @ x, offsets[0] + 1

    x = np.float32([1, 10])
    for _ in range(2):
        product, shifted = weighted(x)
        assert product.dtype == np.float32 and product.tolist() == (weights @ x).tolist()
        assert shifted.tolist() == (offsets[0] + 1).tolist()
        weights[0, 1], offsets[0][1] = 7, 9
