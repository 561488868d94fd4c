"""16-bit floats and complex numbers, against NumPy and Python running the same text."""

import cmath
import itertools
import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.kernels import variant
from support.layouts import LAYOUTS
from support.levels import RUNNABLE

SAMPLES = Path(__file__).parent / "samples"
HALVES = [np.float16, ml_dtypes.bfloat16]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(scope="module", params=dict.fromkeys([RUNNABLE[0], RUNNABLE[-1]]), ids=str)
def halves(request):
    """With the instructions that convert them, and without."""
    return variant(SAMPLES / "halves.py", request.param)


@pytest.fixture(scope="module")
def complexes():
    return variant(SAMPLES / "complexes.py")


def assert_same_bits(actual, expected):
    """But for those of a NaN."""
    assert actual.dtype == expected.dtype
    for part in (np.real, np.imag) if actual.dtype.kind == "c" else (lambda each: each.astype(np.float64),):
        assert_array_equal(part(actual), part(expected))
        assert_array_equal(np.signbit(np.nan_to_num(part(actual))), np.signbit(np.nan_to_num(part(expected))))


def every(half):
    return np.arange(2**16, dtype=np.uint16).view(half)


@pytest.mark.parametrize("half", HALVES)
def test_every_half_is_read_exactly(halves, half):
    assert_same_bits(halves.widened(every(half)), every(half).astype(np.float32))


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_a_store_rounds_once_to_the_nearest_even(halves, half, wide):
    last = int(np.array(np.inf, half).view(np.uint16))
    numbers = every(half)[: last + 1].astype(np.float64)
    numbers[-1] = 2 * numbers[-2] - numbers[-3]  # where the next would be
    ties, lower = ((numbers[:-1] + numbers[1:]) / 2).astype(wide), np.arange(last, dtype=np.uint16)
    cases = [(np.nextafter(ties, 0), lower), (ties, lower + lower % 2), (np.nextafter(ties, np.inf), lower + 1)]
    for (x, expected), sign in itertools.product(cases, [0, 0x8000]):
        halves.narrow(-x if sign else x, out := np.empty(len(x), half))
        assert_array_equal(out.view(np.uint16), expected | sign)
    halves.narrow(np.array([np.nan, -np.inf, np.finfo(wide).max, -0.0], wide), out := np.empty(4, half))
    assert_same_bits(out, np.array([np.nan, -np.inf, np.inf, -0.0], half))


def test_an_integer_is_rounded_once(halves):
    halves.narrow(np.int32([2**24 + 2**16 + 1, -257, 70000]), out := np.empty(3, ml_dtypes.bfloat16))
    assert out.astype(float).tolist() == [2**24 + 2**17, -256, 70144]


@pytest.mark.parametrize("half", HALVES)
def test_each_operation_is_rounded(halves, half):
    x, y = every(half), np.random.default_rng(0).permutation(every(half))
    halves.combine(x, y, 0.3, out := np.empty_like(x))
    assert_same_bits(out, (x * y + half(0.1)) / np.where(x > abs(y), x, abs(y)) - half(0.3) * x)


def test_types_mix_as_in_numpy(halves):
    x = every(np.float16)[::-2]
    bytes_, shorts, singles = (np.arange(len(x)).astype(each) for each in (np.uint8, np.int16, np.float32))
    expected = x * bytes_, x + shorts, x - singles, x * 3, x == 0.1, np.sqrt(x), np.maximum(x, 0.1), x + 65504
    for pair in zip(halves.with_others(x, bytes_, shorts, singles), expected, strict=True):
        assert_same_bits(*pair)
    assert_same_bits(halves.softsign(x), x / (1 + abs(x)))


def test_sums_are_kept_in_single_precision(halves):
    x = np.random.default_rng(0).integers(0, 4, 5000).astype(np.float16)
    squares, top, total, mean, dot, ordered, running, where = halves.reductions(x)
    assert (squares, top, total, mean, dot, where) == (x.astype(int) @ x, 3, x.sum(), x.mean(), x @ x, x.argmax())
    assert_same_bits(ordered, np.sort(x))
    assert_same_bits(running, np.cumsum(x))


def test_half_scalars(halves):
    x, y = np.float16(0.1), float(ml_dtypes.bfloat16(0.1))
    assert halves.scalars(0.1, 0.1) == (x, y, float(x) * y, x + x * x, np.sqrt(np.float32(x)), 0x2E66, 1 + 2**-10)
    assert halves.scalars(65519, math.inf)[:2] == (65504, math.inf)
    for too_large in [(65520, 0), (0, 3.4e38)]:
        with pytest.raises(OverflowError, match="float16"):
            halves.scalars(*too_large)


def awkward(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, 1e-9, 0.6, 0.8, 1, 2.5, 30, 89, 710.2, limits.max, np.inf]
    parts = np.array([*sizes, *(-each * 1.0 for each in map(float, sizes)), np.nan], limits.dtype)
    return np.array(list(itertools.product(parts, parts))).view(dtype).ravel()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_arithmetic(complexes, dtype):
    a = awkward(dtype)
    b = np.random.default_rng(0).permutation(a)

    def product(a, b):
        """NumPy's own is fused on some CPUs."""
        return np.stack([a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real], -1).view(dtype).ravel()

    expected = (
        a + b,
        a - 0.5,
        product(a, b),
        a / b,
        -a.conj(),
        a == b,
        product(a, a),
        product(dtype(2j), a.real.astype(dtype)),
    )
    for layout in ("plain", "strided", "byte-swapped"):
        for pair in zip(complexes.arithmetic(LAYOUTS[layout](a), b), expected, strict=True):
            assert_same_bits(*pair)


def test_python_s_complex_numbers(complexes):
    for z, w in [(0.1 + 0.7j, 1 - 2j), (3, 7 + 0.1j), (0j, 1j)]:
        *exact, turned = complexes.python_numbers(z, w)
        z = complex(z)
        assert exact == [z / w, z * w + 1, z**3, abs(w), -z.imag, z != w, bool(z), complex(z.imag, 2)]
        assert turned == pytest.approx(cmath.exp(2j * math.pi * z), rel=1e-15)
    assert (complexes.python_numbers(1j)[0], complexes.TURN) == (1j / (1 - 2j), 2j * math.pi)


def test_a_scalar_picks_its_copy(complexes):
    for given in (0.1, 0.1j, np.complex64(0.1 + 0.2j), np.float32(0.1)):
        assert repr(complexes.echo(given)) == repr(np.asarray(given).item())
    with pytest.raises(TypeError, match=r"must be a number \(complex128\), not str"):
        complexes.python_numbers("1j")


def test_complex_variables_in_lanes(complexes):
    def plain(point):
        z = 0j
        return next(
            (count for count in range(50) if z.real * z.real + z.imag * z.imag > 4 or (z := z * z + point) is None), 50
        )

    points = np.random.default_rng(0).uniform(-1.5, 1, 402).view(np.complex128)
    assert complexes.escape_times(points, 50).tolist() == list(map(plain, points.tolist()))


@pytest.mark.parametrize("layout", ["plain", "cropped", "fortran", "byte-swapped"])
def test_the_parts_of_an_array_are_views(complexes, layout):
    z = LAYOUTS[layout](np.arange(24, dtype=np.float32).view(np.complex64).reshape(3, 4))
    expected = z.copy()
    expected.imag[0] += expected.real[-1]
    expected[1, 1] *= -1j
    for actual, view in zip(complexes.parts(z), (z.real, z[:, 1].imag, z.T), strict=True):
        assert (actual.ctypes.data, actual.strides, actual.dtype) == (view.ctypes.data, view.strides, view.dtype)
    assert_array_equal(z, expected)


def test_complex_sums_lists_and_ufuncs(complexes):
    z = np.random.default_rng(0).integers(-9, 9, 512).astype(np.float32).view(np.complex64)
    weights = np.arange(len(z), dtype=np.float32)
    weighted, kept, mean, square = complexes.total(z, weights)
    assert (weighted, mean, square) == (z @ weights, z.mean(), np.vdot(z, z))
    assert_allclose(kept, [(each, np.sqrt(each)) for each in z[:2]], rtol=1e-6)
    assert_array_equal(complexes.times(z[::2], 2j), z[::2] * np.complex128(2j), strict=True)
    assert_array_equal(complexes.times.accumulate(z[:9]), np.cumprod(z[:9].astype(complex)))


FUNCTIONS = "abs angle sqrt exp log log2 log10 sinh cosh tanh sin cos tan rint isnan isinf isfinite"


@pytest.mark.rig
def test_complex_functions_on_every_kind_of_number():
    text = "import numpy as np\nfrom typing import TypeVar\nC = TypeVar('C', c64, c128)\n"
    calls = {name: f"np.{name}(z)" for name in FUNCTIONS.split()} | {"power": "z ** z[::-1]"}
    text += "".join(f"@kernel\ndef of_{name}(z: Array[C]):\n    return {call}\n" for name, call in calls.items())
    module = variant(text)
    for dtype, (name, call) in itertools.product([np.complex64, np.complex128], calls.items()):
        z = np.random.default_rng(0).uniform(-3, 3, 1000).view(np.complex128).astype(dtype)
        z = np.concatenate([z, [0, 2, -3, 99, 0.5, 1j, 0]] if name == "power" else [z, awkward(dtype)]).astype(dtype)
        actual, expected = getattr(module, f"of_{name}")(z), eval(call)
        assert actual.dtype == expected.dtype
        limits = np.finfo(dtype)
        slack = limits.eps * (400 * abs(expected) if name == "power" else 0) + 4 * limits.smallest_subnormal
        for part in (np.real, np.imag):
            ours, theirs = (part(each).astype(float) for each in (actual, expected))
            is_loose = np.isinf(theirs) & np.isnan(expected)  # C leaves the sign of such an infinity open.
            close = np.isclose(
                np.where(is_loose, abs(ours), ours), np.where(is_loose, abs(theirs), theirs), 8 * limits.eps, 0, True
            )
            close |= abs(ours - theirs) <= slack + (2 * limits.eps if name.startswith("log") else 0)
            assert close.all(), (name, z[~close], actual[~close], expected[~close])
