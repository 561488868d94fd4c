"""An argument whose buffer is only part of its value is refused. Other subclasses of ndarray are arrays."""

import gc
import weakref

import numpy as np
import pytest
from support.kernels import load


class Measurements(np.ma.MaskedArray):
    pass


class Metres(np.ndarray):
    def __array_ufunc__(self, *arguments, **options):
        return NotImplemented


def plain_class():
    return type("MaskedArray", (np.ndarray,), {})  # The name is not what counts.


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: np.ma.masked_equal(x, 1), "is a masked array, and a kernel would ignore its mask; pass its .filled"),
        (np.ma.array, "is a masked array"),  # though nothing is masked, so that the data cannot decide
        (Measurements, "is a masked array"),
        (lambda x: x.view(Metres), "has arithmetic of its own"),
    ],
)
def test_as_input_output_and_scalar(callee, make, words):
    x = np.ones(2)
    for name, arguments in [
        ("y", (x, make(x), x.copy())),
        ("out", (x, x, make(x))),
        ("gain", (x, x, x, make(x[0, ...]))),
    ]:
        with pytest.raises(TypeError, match=rf"add\(\) argument '{name}' {words}"):
            callee.add(*arguments)
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("name", ["flag", "int32", "float64"])
@pytest.mark.parametrize("value", [np.ma.masked, np.ma.array(1, mask=True), np.ma.array(True, mask=True)])
def test_a_masked_scalar(callee, name, value):
    with pytest.raises(TypeError, match=f"'{name}' is a masked array"):
        callee.scalars(**{name: value})


def test_what_the_message_advises_works(callee):
    x = np.ma.masked_equal(np.array([3, 9], np.uint8), 9)
    assert [callee.last(each) for each in (x.filled(0), x.compressed(), x.data)] == [(2, 0), (1, 3), (2, 9)]


def test_more_plain_classes_than_are_remembered(callee):
    x = np.array([3, 9], np.uint8)
    for kind in [np.memmap, np.recarray, *(plain_class() for _ in range(20))] * 2:
        assert callee.last(x.view(kind)) == (2, 9)
    with pytest.raises(TypeError, match="is a masked array"):
        callee.last(np.ma.array(x))


def test_a_remembered_class_does_not_keep_the_module_alive(callee):
    module, kind = load("callee", callee.__file__), plain_class()
    kind.user = module
    module.last(np.ones(1, np.uint8).view(kind))
    alive = weakref.ref(kind)
    del module, kind
    gc.collect()
    assert alive() is None
