"""Arrays as people really have them."""

import array
import ctypes
import mmap
import sys
import weakref

import numpy as np
import pytest
from support.layouts import LAYOUTS


class Subclass(np.ndarray):
    pass


# The runtime reads a plain ndarray's fields, and everything else through the buffer protocol.
ROUTES = {"ndarray": lambda x: x, "subclass": lambda x: x.view(Subclass), "memoryview": memoryview}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_answer_of_a_clean_copy(callee, layout, route):
    for shape in [(5, 70), (1, 9), (9, 1), (0, 4), (4, 0), (3, 4, 37), (2, 1, 3)]:
        x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
        np.testing.assert_array_equal(callee.copied(route(layout(x))), x, strict=True)

        out, expected = layout(1000 * x), 1000 * x
        expected[..., 1:] += x[..., 1:]
        (callee.accumulate_2d if x.ndim == 2 else callee.accumulate_3d)(route(layout(x)), route(out))
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("letter", "?bBhHiIlLqQfd")
def test_every_dtype_in_either_byte_order(callee, letter, route):
    x = np.arange(5).astype(letter)
    for order in "<>":
        np.testing.assert_array_equal(callee.copied(route(x.astype(order + letter))), x, strict=True)


def test_buffers_of_the_standard_library(callee):
    for letter in "bBhHiIlLqQfd":
        assert callee.copied(array.array(letter, [1, 2])).dtype == letter
    mapped = mmap.mmap(-1, 2)
    mapped.write(b"\1\2")
    for buffer in (
        b"\1\2",
        bytearray(b"\1\2"),
        mapped,
        memoryview(b"\1\2").cast("c"),
        memoryview(b"\2\0\1")[::-2],
        memoryview(array.array("q", [1, 2])).cast("B").cast("n"),
        ctypes.create_string_buffer(b"\1\2", 2),
        (ctypes.c_long * 2)(1, 2),
        (ctypes.c_float.__ctype_be__ * 2)(1, 2),
    ):
        assert callee.copied(buffer).tolist() == [1, 2]
    assert callee.copied((ctypes.c_int16 * 3 * 2)((1, 2, 3), (4, 5, 6))).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert callee.copied((ctypes.c_bool * 2)(True, False)).dtype == bool


@pytest.mark.parametrize("shape", [(), (0,), (1,) * 32, (2, 1, 3, 2, 2)])
def test_any_rank(callee, shape):
    x = np.arange(np.prod(shape, dtype=int), dtype=np.float64).reshape(shape).T
    np.testing.assert_array_equal(callee.copied(x), x, strict=True)


def test_broadcast_inputs(callee):
    for source in (np.int32(7), np.int32([1, 2, 3]), np.int32([[1], [2]])):
        x, out = np.broadcast_to(source, (2, 3)), np.zeros((2, 3), np.int32)
        callee.accumulate_2d(x, out)
        np.testing.assert_array_equal(out[:, 1:], x[:, 1:])


def test_a_few_elements_are_read_in_place_whatever_the_strides(callee):
    """No machine could hold the copy."""
    assert callee.corner(np.broadcast_to(np.uint8([1, 2, 3]), (2**58, 3))) == 3
    assert callee.corner(np.broadcast_to(np.uint8([1, 2, 3]), (2**58, 3)).T) == 3
    assert callee.last(np.broadcast_to(np.uint8(1), 2**56)) == (2**56, 1)


def test_a_copy_that_cannot_be_made(callee):
    with pytest.raises(MemoryError):
        callee.accumulate_2d(np.broadcast_to(np.array(1, ">i4"), (2**28, 2**28)), np.zeros((1, 1), np.int32))


def test_more_elements_than_32_bits_can_count(callee):
    with mmap.mmap(-1, 2**32 + 5) as memory:  # Only the page that is touched takes room.
        memory[-1] = 9
        assert callee.last(memory) == (2**32 + 5, 9)


GOOD = np.zeros(3, np.float32)


@pytest.mark.parametrize(
    ("x", "actual"),
    [
        (np.zeros(3, np.int64), "a 1-D array of int64"),
        (np.zeros((3, 1), np.float32), "a 2-D array of float32"),
        (np.float32(1), "a 0-D array of float32"),
        (np.zeros(3, np.float16), "a 1-D array of float16"),
        (np.zeros(3, np.complex64), "a 1-D array of complex64"),
        (np.zeros(3, object), "an array of object"),
        (np.zeros(3, "M8[s]"), "an array of datetime64[s] ("),
        (b"abc", "a 1-D array of uint8"),
        (memoryview(bytes(8)).cast("P"), "a buffer of format 'P'"),
        ([1.0], "list; numpy.asarray() can make one"),
        (None, "NoneType"),
    ],
)
def test_a_wrong_array_is_named_with_what_was_expected(callee, x, actual):
    with pytest.raises(TypeError) as caught:
        callee.add(x, GOOD, GOOD)
    assert str(caught.value).startswith(f"add() argument 'x' must be a 1-D array of float32 or float64, not {actual}")


def test_arrays_of_one_type_variable_must_agree(callee):
    with pytest.raises(TypeError) as caught:
        callee.add(GOOD, GOOD, np.zeros(3))
    assert str(caught.value) == (
        "add() argument 'out' must be a 1-D array of float32 (to go with the arrays before it), "
        "not a 1-D array of float64"
    )


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_read_only_output(callee, route):
    frozen = np.frombuffer(bytes(12), np.float32)
    callee.add(route(frozen), GOOD, GOOD.copy())
    for out in (frozen, np.broadcast_arrays(GOOD[:1], GOOD)[0]):
        with pytest.raises(ValueError, match=r"add\(\) argument 'out' must be a writable array, but it is read-only"):
            callee.add(GOOD, GOOD, route(out))


def test_buffers_are_released_whatever_happens(callee):
    x = array.array("f", [1, 2])
    references = sys.getrefcount(x)
    callee.add(x, x, x)
    for arguments in [(x, x, None), (x, x, x, "gain"), (x, x, GOOD.copy()), (x, x, memoryview(bytes(8)).cast("f"))]:
        with pytest.raises((TypeError, IndexError, ValueError)):
            callee.add(*arguments)
    del arguments
    x.append(3)  # An array that is still exported cannot grow.
    assert sys.getrefcount(x) == references


def test_a_kernel_s_exception_arrives_with_its_text(callee):
    out = np.zeros(6, np.int32)
    with pytest.raises(ValueError, match=r"^100% wrong: %d é$"):
        callee.store_then_fail(out[::2], 100)
    assert out[0] == 7
    with pytest.raises(IndexError, match=r"-12\b.*\b6\b"):
        callee.store_then_fail(out, -12)


def test_a_returned_array_is_an_ordinary_ndarray(callee):
    first, size, again, other = callee.grid(2, 3)
    assert type(first) is np.ndarray
    assert first.flags.writeable
    assert first.flags.c_contiguous
    assert first.ctypes.data % 64 == 0
    assert (size, first.tolist(), other.tolist()) == (6, [[0] * 3] * 2, [0, 0])
    assert again is first
    assert callee.grid(0, 3)[0].shape == (0, 3)


def test_a_returned_array_lives_as_long_as_its_views(callee):
    whole = callee.copied(np.arange(1000.0))
    part, alive = whole[998:], weakref.ref(whole)
    del whole
    callee.copied(np.zeros(1000))
    assert part.tolist() == [998, 999]
    del part
    assert alive() is None


@pytest.mark.parametrize("shape", [(2**31, 2**28), (2**40, 2**40)])
def test_a_result_that_cannot_be_allocated(callee, shape):
    with pytest.raises(MemoryError):
        callee.grid(*shape)
