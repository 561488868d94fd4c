"""A returned argument or view is an ndarray over the caller's own memory, whatever the kernel worked on."""

import array
import gc
import sys
import weakref

import numpy as np
import pytest
from support.layouts import LAYOUTS


def assert_same_view(actual, expected):
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, expected, strict=True)
    if expected.size:
        assert actual.ctypes.data == expected.ctypes.data
        assert np.squeeze(actual).strides == np.squeeze(expected).strides
        assert actual.flags.writeable == expected.flags.writeable


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 1, 1), (2, 1, 7), (4, 3, 1)])
def test_views_of_every_layout(structured, layout, shape):
    a = layout(np.arange(np.prod(shape), dtype=np.int32).reshape(shape))
    for step in (1, 2, -3):
        whole, *parts = structured.pieces(a, step)
        assert whole is a
        for actual, expected in zip(parts, [a[-1], a[:, 0, -1], a[::-1, 1:, ::step], a[0].T], strict=True):
            if expected.size:
                assert_same_view(actual, expected)
            assert actual.shape == expected.shape


def test_a_view_of_a_broadcast_array_is_read_only(structured):
    a = np.broadcast_to(np.int32([[1], [2], [3]]), (2, 3, 4))
    assert_same_view(structured.pieces(a, 2)[3], a[::-1, 1:, ::2])
    with pytest.raises(ValueError, match="WRITEABLE"):
        structured.pieces(a, 2)[3].flags.writeable = True


def test_a_reshaped_argument_is_a_view_where_it_can_be(structured):
    x = np.arange(24, dtype=np.int32)
    for given in (x, x[::-2]):
        assert_same_view(structured.as_rows(given, 3), given.reshape(-1, 3))
    spread = x.reshape(2, 3, 4)[:, :, ::2]
    assert_same_view(structured.flat(spread)[1], spread.reshape(-1)[1:])
    cropped = x.reshape(6, 4)[:, :3]
    whole, rest = structured.flat(cropped)
    assert whole is cropped
    assert rest.tolist() == cropped.ravel()[1:].tolist()
    assert not np.shares_memory(rest, x)


def test_an_input_that_was_copied_for_overlap(structured):
    x = np.arange(5, dtype=np.int32)
    head, out = structured.shifted_into(x, x)
    assert out is x
    assert x.tolist() == [5, 4, 3, 2, 1]
    assert_same_view(head, x[:2])


def test_one_of_two_arguments(structured):
    x = np.arange(8, dtype=np.int32)
    part = x[2:5]
    assert structured.longer(x[:1], part) is part
    assert structured.longer(x, part) is x
    assert structured.longer(x[::2], x[1::2]).tolist() == [1, 3, 5, 7]


def test_a_view_keeps_its_argument_alive_and_in_place(structured):
    x = np.arange(4, dtype=np.int32)
    view, alive = structured.tail(x), weakref.ref(x)
    del x
    gc.collect()
    assert view.tolist() == [1, 2, 3]
    del view
    assert alive() is None

    growing = array.array("i", [1, 2, 3])
    references = sys.getrefcount(growing)
    view = structured.tail(growing)
    view[0] = 9
    with pytest.raises(BufferError):
        growing.append(4)
    del view
    growing.append(4)
    assert (growing.tolist(), sys.getrefcount(growing)) == ([1, 9, 3, 4], references)
    assert not structured.tail(memoryview(bytes(8)).cast("i")).flags.writeable


def test_empty_views(structured):
    for size in (0, 1):
        assert structured.tail(np.zeros(size, np.int32)).shape == (0,)


def test_views_of_a_new_array_share_it(structured):
    column, row, nothing = structured.parts_of_new(4)
    assert (column.tolist(), row.tolist(), nothing.tolist()) == ([0, 0, 0, 5], [0, 5, 0], [])
    row[1] = 6
    del row
    assert column[-1] == 6


def test_a_constant_table_is_returned_as_a_copy(structured):
    structured.primes()[:] = 0
    assert structured.primes().tolist() == [7, 5, 3, 2]
