"""Tuples, None, strings and unions, on their way in and out."""

import inspect
import math
import sys
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest


def complaint(function, *arguments, exception=TypeError, **keywords):
    with pytest.raises(exception) as caught:
        function(*arguments, **keywords)
    return str(caught.value)


def test_nested_tuples(structured):
    for dtype in (np.float32, np.float64):
        x = np.arange(6, dtype=dtype)[::2]
        assert structured.nested((x, (1, 2.5))) == ((5, 2), 0.5)
        assert structured.nested(shift=(7, 1), pair=(x, (2, 2))) == ((8, 9), 1)
        assert x.tolist() == [0, 5, 8]


def test_a_mistake_inside_a_tuple_is_named_by_its_place(structured):
    x = np.zeros(3)
    assert complaint(structured.nested, (x, (1.5, 2))) == (
        "nested() argument 'pair[1][0]' must be an integer (int64), not float"
    )
    assert "'pair[0]' must be a writable array" in complaint(
        structured.nested, (np.broadcast_to(x, 3), (1, 2)), exception=ValueError
    )
    assert complaint(structured.nested, (x, (1, 2)), [1, 2]) == (
        "nested() argument 'shift' must be tuple[i64, f64], not list"
    )
    assert complaint(structured.nested, (x, (1, 2, 3))).endswith(", not tuple[ndarray, tuple[int, int, int]]")
    assert complaint(structured.either) == "either() missing required argument 'x'"


def test_literals_and_none(structured):
    assert structured.echoed() == ("linear", None)
    for mode in ("linear", "größe", np.str_("größe")):
        for axis in (0, -1, True, None):
            assert repr(structured.echoed(mode, axis)) == repr((str(mode), axis))
    assert structured.echoed(axis=np.int8(-1))[1] == -1
    assert structured.echoed(axis=np.True_)[1] is True


@pytest.mark.parametrize("mode", ["cubic", "linear\0", "\ud800", "", b"linear", None, 0])
def test_a_string_that_is_not_listed(structured, mode):
    actual = "bytes" if isinstance(mode, bytes) else repr(mode)
    assert complaint(structured.echoed, mode) == f"echoed() argument 'mode' must be 'linear' or 'größe', not {actual}"


@pytest.mark.parametrize("axis", [1, False, 0.0, 2**64 - 1, 10**5000], ids=lambda each: type(each).__name__)
def test_a_number_that_is_not_listed(structured, axis):
    assert "'axis' must be 0, -1, True or None, not " in complaint(structured.echoed, axis=axis)


def test_a_union_takes_each_of_its_types(structured):
    for given, expected in [(3, 3), (2.0, 2.0), (np.float32(0.5), 0.5), (np.array(4), 4), ((1, True), (1, 1))]:
        assert repr(structured.either(given)) == repr(expected)
    for array in (np.zeros(2, np.float32), np.zeros((1, 1), np.uint8)):
        assert structured.either(array) is array
    assert complaint(structured.either, np.zeros(2, np.uint8)) == (
        "either() argument 'x' must be a 1-D array of float32, or a 2-D array of uint8, not a 1-D array of uint8"
    )
    assert complaint(structured.either, None) == (
        "either() argument 'x' must be i64, f64, Array[f32], Array2D[u8] or tuple[i64, i64], not None"
    )


def test_optional_parameters_and_numpy_s_types(structured):
    out = np.zeros(1, np.float32)
    assert structured.optional() == (None, 3)
    assert structured.optional(limit=None) == (None, None)
    assert structured.optional(out, 9) == (out, 9)
    assert "must fit in int16" in complaint(structured.optional, None, 2**15, exception=OverflowError)


def test_a_type_variable_of_arrays_makes_one_choice(structured):
    vector, matrix = np.zeros(1), np.zeros((1, 1))
    assert (structured.ranks(vector, vector), structured.ranks(matrix, matrix)) == (11, 22)
    assert "1-D array of float64 (to go with the arrays before it)" in complaint(structured.ranks, vector, matrix)


def test_four_axes(structured):
    a = np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5)
    assert (structured.last_of_four(a), structured.last_of_four(a.T[::2, :-1])) == (119, 114)


LAYOUTS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "gaps": lambda x: x[:, ::2],
    "rows apart": lambda x: x[:, :3],
    "row": lambda x: x[1],
    "column": lambda x: x[:, 1],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
def test_flattening_gives_a_view_only_where_numpy_does(structured, layout, dtype):
    for way in ("ravel", "row", "transposed", "reshape", "any"):
        ours, theirs = layout(np.zeros((4, 6), dtype)), layout(np.zeros((4, 6), dtype))
        source = {"row": theirs[:1], "transposed": theirs.T}.get(way, theirs)
        (source.reshape(-1) if way == "reshape" else source.ravel())[0] = 9
        try:
            structured.flatten_any_and_set(ours) if way == "any" else structured.flatten_and_set(ours, way)
        except ValueError as refusal:
            assert "must be C-contiguous" in str(refusal)
            assert way in ("transposed", "reshape") and ours.ndim == 2 and not ours.flags.c_contiguous
        else:
            assert ours.tolist() == theirs.tolist(), way
    given = layout(np.arange(24.0).reshape(4, 6))
    result = structured.contiguous(given)
    assert result.flags.c_contiguous and result.tolist() == given.tolist()
    assert np.shares_memory(result, given) == given.flags.c_contiguous


def test_constant_arrays_as_defaults(structured):
    for arguments in [(), (..., ...)]:
        grid, length = structured.defaults(*arguments)
        assert (grid.tolist(), grid.dtype, grid.flags.writeable, length) == (
            [[1, 4], [2, 5], [3, 6]],
            np.int16,
            False,
            0,
        )
    assert (structured.defaults(x=None)[1], structured.defaults(x=np.ones(2, np.float32))[1]) == (-1, 2)
    assert str(inspect.signature(structured.defaults)) == "(grid=Ellipsis, x=Ellipsis)"


def test_signatures_show_the_defaults(structured):
    assert str(inspect.signature(structured.nested)) == "(pair, shift=(1, 0.5))"
    assert str(inspect.signature(structured.echoed)) == "(mode='linear', axis=None)"


@pytest.fixture
def classes(structured, monkeypatch):
    """The Python side of the module, where its kernels look for them."""
    home = SimpleNamespace(Weighted=namedtuple("Weighted", "values gain"), Span=namedtuple("interval", "low high"))
    monkeypatch.setitem(sys.modules, "structured", home)
    return home


def test_named_tuples(structured, classes):
    x = np.arange(20.0)
    for data in (classes.Weighted(x, None), (x, None)):
        weighted, span = structured.weigh(data)
        assert (type(weighted), type(span)) == (classes.Weighted, classes.Span)
        assert (weighted.values.tolist(), weighted.gain, span) == (list(range(10)), None, (10, 10))
    assert structured.weigh((x, 2), classes.Span(low=3, high=5))[0].values.tolist() == [6, 8]
    assert "'span.high' must be an integer" in complaint(structured.weigh, (x, 2), (0, 0.5))


def test_a_named_tuple_with_other_fields_is_refused(structured):
    assert complaint(structured.weigh, (np.ones(1), 1), namedtuple("Backwards", "high low")(5, 3)) == (
        "weigh() argument 'span' must be Span, not Backwards[int, int]"
    )


@pytest.mark.parametrize("count", [0, 3, 2000])
def test_a_returned_list(structured, count):
    x = np.arange(count, dtype=np.int32).repeat(4)[::2]
    found = structured.runs(x)
    assert (type(found), len(found)) == (list, count)
    for at, (view, ones, flags, quarter) in enumerate(found):
        assert (view.tolist(), ones.tolist(), flags, quarter) == ([at, at], [1, 1], [True, False], at / 4)
        assert view.ctypes.data == x[2 * at :].ctypes.data


def test_results_that_are_chosen_at_run_time(structured):
    assert structured.maybe(2) == ([2**64 - 1, 2**64 - 2], None, "even", [])
    items, array, parity, _ = structured.maybe(-1)
    assert (items, array.tolist(), parity) == (None, [0, 0], "odd")


def test_a_list_picks_the_narrowest_type_that_holds_its_items(structured):
    for given, expected in [
        ([1, True, np.uint8(2)], (4, 1)),
        ([1, 2.5], (3.5, 1.0)),
        ([True, np.True_], (2, True)),
        ([], (0, None)),
    ]:
        assert repr(structured.summed(given)) == repr(expected)
    for wrong in ([1, None], [1j], (1, 2), np.ones(2)):
        assert "must be list[i64], list[f64] or list[bool], not " in complaint(structured.summed, wrong)
    assert "list of int64, but its item 1 is too large" in complaint(
        structured.summed, [0, 2**63], exception=OverflowError
    )
    assert "'target[1]' must be a list of float64, but its item 0 is not one" in complaint(
        structured.moved, [], (0, ["1"])
    )


def test_changes_to_a_list_reach_the_caller(structured):
    source, target = [1, 2.0, math.nan], []
    assert structured.moved(source, (0, target)) == 3
    assert repr(source) == "[1, 2.0, nan]"
    assert structured.moved(source, (2, target)) == 1
    assert repr((source, target)) == "([1.0], [nan, -2.0])"
    assert structured.moved(source, (0, source)) == 1
    assert "changes its argument 'source', which is also 'target[1]'" in complaint(
        structured.moved, source, (1, source), exception=ValueError
    )
