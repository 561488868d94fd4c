import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from msimd_build.targets import parse_target

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def pairs(values, dtype):
    return np.array(list(itertools.product(values, repeat=2)), dtype).T


def assert_same_bits(ours, theirs):
    """Apart from those of a NaN."""
    assert_array_equal(ours, theirs, strict=True)
    assert_array_equal(np.signbit(ours) | np.isnan(ours), np.signbit(theirs) | np.isnan(theirs))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_integers_wrap_floor_and_shift_as_in_numpy(k, dtype):
    limits = np.iinfo(dtype)
    edges = [limits.min, -65, -7, -1, 0, 1, 2, 7, 31, 32, 63, 64, 1000, limits.max]
    x, y = pairs([edge for edge in edges if edge >= limits.min], dtype)
    expected = [x + y, x - y, x * y, -x, *divmod(x, np.where(y, y, 1)), x << y, x >> y, ~x ^ (x | y) & y, abs(x)]
    expected += [np.minimum(x, y), np.maximum(x, y).clip(3), x**3, x % 7]
    assert_array_equal(k.integers(x, y).T, np.array(expected), strict=True)


def test_bytes_are_computed_as_i32_narrowed_by_a_store_and_counted_in_their_own_width(k):
    a, b = pairs(range(256), "uint8")
    mean, product, bits = np.empty_like(a), np.empty_like(a), np.empty(len(a), "uint32")
    k.small_integers(a, b, mean, product, bits)
    assert_array_equal(mean, (a.astype(int) + b) // 2)
    assert_array_equal(product, a * b)
    counts = [n.bit_count() << 16 | 8 - n.bit_length() << 8 | ((n & -n) or 256).bit_length() - 1 for n in range(256)]
    assert_array_equal(bits, np.take(counts, a))


def test_integer_division(k):
    assert k.quotient(-7, 2) == (-4, 1)
    assert k.quotient(7, -2) == (-4, -1)
    assert k.quotient(-(2**63), -1) == (-(2**63), 0)
    with pytest.raises(ZeroDivisionError, match=r"quotient\(\): integer division by zero \(arithmetic.py, line"):
        k.quotient(1, 0)


def test_a_zero_divisor_raises_only_in_a_lane_that_divides(k):
    a, b = np.full(100, 12, "int32"), np.arange(100, dtype="int32") % 3
    k.divide_where(a, b, b > 0)
    assert_array_equal(a, np.take([12, 12, 6], b))
    with pytest.raises(ZeroDivisionError):
        k.divide_where(a, b, np.arange(100) == 99)


def test_integer_powers(k):
    assert [k.integer_power(*pair) for pair in [(0, 0), (-2, 5), (3, 41)]] == [1, -32, 3**41 - 2**65]
    with pytest.raises(ValueError, match="negative power"):
        k.integer_power(2, -1)


def test_signed_and_unsigned_compare_exactly(k):
    assert k.mixed_comparisons(2**64 - 1, -1, 2**32 - 1, -1) == (False, False, True, True)
    assert k.mixed_comparisons(2**63 - 2, 2**63 - 1, 0, 0) == (True, False, False, False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_follow_ieee_754_with_no_fusing(k, dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.1, 1 + limits.eps, 1 / 3, 3, limits.max, np.inf]
    x, y = pairs([np.nan, *sizes, *np.negative(sizes)], dtype)
    least, greatest = (np.array(list(map(pick, x, y))) for pick in (min, max))
    tests = ((x < y) + 2 * (x != y) + 4 * x.astype(bool)).astype(dtype)
    expected = [x + y, x * y, x / y, np.sqrt(x), least, greatest, abs(x), x * y + x, x * x, tests]
    assert_same_bits(k.floats(x, y), np.array(expected))


def test_float_division_rounding_and_fma(k):
    assert k.scalar_floats(6.25, -2) == (-4, -1.75, 6, 6, -13.5, 2.5)
    assert k.scalar_floats(2.5, 1)[2] == 2
    assert k.scalar_floats(1 + 2**-30, 1 - 2**-30)[4] == -(2**-60)
    assert repr(k.scalar_floats(1, 0)[:2]) == "(inf, nan)"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_to_integer_truncates_and_saturates(k, dtype):
    sizes = [0.9, 1.9, 127.5, 129, 2**31, 2**32, 2**63, 1e30, np.inf]
    x = np.array([np.nan, *sizes, *np.negative(sizes)] * 5, dtype)
    outputs = [np.empty(len(x), name) for name in ("int8", "uint32", "int64")]
    k.to_integers(x, *outputs)
    for out in outputs:
        limits = np.iinfo(out.dtype)
        assert out.tolist() == [0 if n != n else int(min(max(n, limits.min), limits.max)) for n in x.tolist()]


def test_bitcast_and_copysign_see_one_nan(k):
    assert k.bits_of(-2) == (0xC0000000, -1, 1)
    assert k.bits_of(math.nan) == k.bits_of(-math.nan) == (0x7FC00000, 1, 1)


def test_only_an_annotation_or_a_cast_holds_a_variable_to_its_type(k):
    assert repr(k.assignments(255, 0.1)) == repr((255, 0.1, 255, 199, 300 * 255 - 2**16))


def test_a_helper_inherits_fastmath(k, request):
    x = 1 + 2**-30
    has_fma = parse_target(request.node.callspec.params["k"]).features & {"fma", "neon"}
    assert k.exact_residue(x) == 2**-29
    assert k.fast_residue(x) == 2**-29 + (2**-60 if has_fma else 0)


def test_fastmath_is_close_and_leaves_the_floating_point_mode_alone(k):
    x = np.random.default_rng(0).random(1001, np.float32)
    assert k.fast_dot(x, x) == pytest.approx(x @ x / 3, rel=1e-5)
    assert np.float32(1e-38) / np.float32(16) > 0
