import enum
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
PARAMETERS = ["flag", *INTEGERS, "float32", "float64"]


@pytest.fixture
def echo(callee):
    return lambda name, value: callee.scalars(**{name: value})[PARAMETERS.index(name)]


def test_results_are_python_numbers(callee):
    assert repr(callee.scalars()) == "(False, 0, 0, 0, 0, 0, 0, 0, 0, 0.0, 0.0)"


@pytest.mark.parametrize("name", INTEGERS)
def test_an_integer_must_fit(echo, name):
    low, high = np.iinfo(name).min, np.iinfo(name).max
    for value in (low, high):
        assert echo(name, value) == echo(name, np.dtype(name).type(value)) == value
    for value in (low - 1, high + 1, 10**5000, -(10**30)):
        with pytest.raises(OverflowError, match=rf"scalars\(\) argument '{name}' must fit in {name}"):
            echo(name, value)


def test_overflow_gives_the_range_and_the_value(echo):
    with pytest.raises(OverflowError, match=r"must fit in uint8 \(0 to 255\), but is -1$"):
        echo("uint8", np.int64(-1))


def test_whatever_has_an_index_is_an_integer(echo):
    class Three:
        def __index__(self):
            return 3

    for value in (Three(), enum.IntEnum("Level", {"HIGH": 3}).HIGH, np.uint64(3), np.array(3, ">i2")):
        assert echo("int8", value) == echo("float32", value) == 3
    assert echo("int8", True) == echo("int8", np.True_) == 1


@pytest.mark.parametrize("value", [1.0, np.float32(1), Fraction(1), "1", b"1", None, np.array([1]), np.array(1.0)])
def test_nothing_else_is_an_integer(echo, value):
    with pytest.raises(TypeError, match=rf"'int32' must be an integer \(int32\), not {type(value).__name__}$"):
        echo("int32", value)


def test_floats(echo):
    assert echo("float32", 0.1) == float(np.float32(0.1))
    assert echo("float64", np.float16(0.5)) == echo("float64", Fraction(1, 2)) == 0.5
    assert echo("float64", 2**64 - 1) == 2.0**64
    assert echo("float64", -(10**30)) == -1e30
    assert echo("float32", -1.0) == -1
    assert echo("float32", -math.inf) == -math.inf
    assert echo("float64", Decimal("inf")) == echo("float64", np.float32("inf")) == math.inf
    assert math.isnan(echo("float32", math.nan))
    assert math.copysign(1, echo("float32", -0.0)) == -1
    assert echo("float32", 3.4028235e38) == float(np.finfo("float32").max)


@pytest.mark.parametrize(
    ("name", "value"), [("float32", 1e39), ("float32", -(10**39)), ("float64", 10**309), ("float64", Decimal("-1e400"))]
)
def test_a_finite_number_must_not_become_infinite(echo, name, value):
    with pytest.raises(OverflowError, match=f"must fit in {name}"):
        echo(name, value)


@pytest.mark.parametrize("value", [1j, np.complex64(1), np.array([1.0]), "1", np.datetime64("2000")])
def test_what_is_no_real_number(echo, value):
    with pytest.raises(TypeError, match=r"'float64' must be a real number \(float64\), not "):
        echo("float64", value)


def test_truth_values(echo):
    assert [echo("flag", value) for value in (True, np.True_, 1, False, np.False_, 0)] == [True] * 3 + [False] * 3
    with pytest.raises(OverflowError):
        echo("flag", 2)
    with pytest.raises(TypeError, match="must be a truth value"):
        echo("flag", "no")


def test_an_error_in_a_conversion_is_passed_on(echo):
    class Broken:
        def __index__(self):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        echo("int64", Broken())


@pytest.mark.parametrize("name", ["bool", *INTEGERS, "float32", "float64"])
def test_a_numpy_scalar_chooses_its_own_type(callee, name):
    assert callee.boxed(np.dtype(name).type(1)).dtype == name


@pytest.mark.parametrize(
    ("value", "name"), [(True, "bool"), (1, "int64"), (2**63, "uint64"), (2**64, "float64"), (1.0, "float64")]
)
def test_a_python_number_chooses_the_widest_type_of_its_kind(callee, value, name):
    box = callee.boxed(value)
    assert (box.dtype, box[0]) == (name, value)


def test_arrays_outrank_scalars_in_the_choice(callee):
    x = np.ones(1, np.float32)
    callee.add(x, x, x, np.float64(0.1))
    assert x[0] == np.float32(0.2)
