"""casting="safe" converts as numpy.can_cast allows, and never rounds."""

import numpy as np
import pytest
from support.layouts import LAYOUTS

BUILT = [np.int16, np.uint64, np.float32, np.float64]


@pytest.mark.parametrize("letter", "?bBhHiIlLefdF")
def test_an_input_becomes_the_first_type_that_holds_it(structured, letter):
    if np.dtype(letter).kind in "iu":
        info = np.iinfo(letter)
        values = np.array([max(info.min, -(2**53)), 0, 1, min(info.max, 2**53)], letter)
    else:
        values = np.array([-0.0, 6e-8, 65504, np.inf, np.nan, -1.5]).astype(letter)
    allowed = [each for each in BUILT if np.can_cast(letter, each)]
    if not allowed:
        with pytest.raises(TypeError, match="array of int16, uint64, float32 or float64, not a 1-D array of complex64"):
            structured.cast(values)
        return
    x = np.tile(values, (3, 50))
    expected = x if letter in "hLfd" else x.astype(allowed[0])
    for layout in LAYOUTS.values():
        result = structured.cast(layout(x))
        assert result.astype(result.dtype.newbyteorder("=")).tobytes() == expected.tobytes()
        assert result.shape == x.shape


def test_every_half_float(structured):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(structured.cast(halves), halves.astype(np.float32), strict=True)


def test_only_an_array_that_needs_no_cast_is_the_caller_s_own(structured):
    x = np.ones(3)
    assert structured.cast(x) is x
    assert not np.shares_memory(structured.cast(x.view(np.int32)), x)


@pytest.mark.parametrize("integer", [2**53 + 1, -(2**53) - 1, 2**63 - 1])
def test_an_integer_that_would_be_rounded(structured, integer):
    for x in (np.int64([0] * 300 + [integer]), [integer], [[0.5, integer]], (np.int64(integer), 1.0)):
        with pytest.raises(ValueError, match=f"argument 'x' holds {integer}, which float64 would round"):
            structured.cast(x)
    assert structured.cast(np.int64([2**62, -(2**63)])).tolist() == [2**62, -(2**63)]
    with pytest.raises(ValueError, match=f"holds {2**64 - 1},"):
        structured.first(np.uint64([2**64 - 1]))


def test_lists(structured):
    assert structured.cast([[1, 2], (3, 4.5)]).tolist() == [[1, 2], [3, 4.5]]
    assert (structured.first(range(7, 9)), structured.first([], 4), structured.first([True])) == (7, 4, 1)
    out = np.zeros(2)
    structured.scaled([1, 2], [3, 4], out)
    assert out.tolist() == [3, 8]
    structured.scaled([1, 2], 0.5, out)
    assert out.tolist() == [0.5, 1]
    for wrong, message in [(["a"], "an array of <U1"), ([None], "object"), ([np.ma.array([1.0])], "masked array")]:
        with pytest.raises(TypeError, match=message):
            structured.cast(wrong)
    with pytest.raises(ValueError, match="inhomogeneous"):
        structured.cast([[1], [2, 3]])


def test_an_output_is_never_converted(structured):
    out = np.zeros(2, np.float32)
    structured.scaled(np.uint8([1, 2]), 2, out)
    assert out.tolist() == [2, 4]
    with pytest.raises(TypeError, match=r"'out' must be a 1-D array of .*, not a 1-D array of float32"):
        structured.scaled(np.ones(2), 2, out)
    with pytest.raises(TypeError, match="'out' is written to, so it must be an array already"):
        structured.scaled(out, 2, [0.0, 0.0])
