"""Arrays that offer only DLPack."""

import ctypes
import weakref

import numpy as np
import pyarrow
import pytest
from support.layouts import LAYOUTS


class Tensor:
    """With what a kernel looks at in PyTorch's."""

    requires_grad = False

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.device, 0

    def __float__(self):
        return float(self.array.real.item())

    def __index__(self):
        return self.array.__index__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class MutableOldTensor(OldTensor):
    def __setitem__(self, key, value):
        self.array[key] = value


@pytest.mark.parametrize("kind", [Tensor, MutableOldTensor])
@pytest.mark.parametrize("layout", ["plain", "fortran", "strided", "cropped", "reversed", "reversed rows"])
def test_every_layout(callee, kind, layout):
    x = np.arange(60, dtype=np.int32).reshape(3, 20)
    out, expected = LAYOUTS[layout](x), x.copy()
    expected[:, 1:] *= 2
    callee.accumulate_2d(kind(LAYOUTS[layout](x)), kind(out))
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("letter", "?bBhHiIlLfd")
def test_every_dtype(callee, letter):
    for x in (np.arange(5).astype(letter), np.ones((), letter), np.ones((0, 2), letter)):
        np.testing.assert_array_equal(callee.copied(Tensor(x)), x, strict=True)


def test_nothing_is_copied_and_a_view_keeps_the_tensor(structured):
    x = np.arange(4, dtype=np.int32)
    view, alive = structured.tail(Tensor(x)), weakref.ref(x)
    assert view.ctypes.data == x[1:].ctypes.data
    del x
    assert view.tolist() == [1, 2, 3]
    del view
    assert alive() is None


def test_arrow(callee, structured):
    column = pyarrow.array([1, 2, 3, 4], pyarrow.int32())[1:]
    view = structured.tail(column)
    assert (view.tolist(), view.ctypes.data, view.flags.writeable) == ([3, 4], column.buffers()[1].address + 8, False)
    with pytest.raises(ValueError, match="read-only"):
        callee.store_then_fail(column, 0)
    with pytest.raises(TypeError, match=r"argument 'x' cannot be used as an array: .*null"):
        structured.tail(pyarrow.array([1, None], pyarrow.int32()))


def test_what_may_not_be_written(callee):
    x = np.zeros(3, np.int32)
    for tensor in (OldTensor(x), Tensor(np.frombuffer(bytes(8), np.int32))):
        assert not callee.copied(tensor).any()
        with pytest.raises(ValueError, match="read-only"):
            callee.store_then_fail(tensor, 0)


def test_tensors_that_are_refused(callee):
    x = np.zeros(3)
    tracked, negated, broken = Tensor(x), Tensor(x), Tensor(x)
    tracked.requires_grad, negated.is_neg = True, lambda: True
    broken.__dlpack__ = lambda **_: ctypes.c_void_p(0)
    for tensor, message in [
        (Tensor(x, device=2), "is on another device, and kernels run on the CPU"),
        (tracked, r"requires a gradient, which a kernel would lose; pass its \.detach"),
        (negated, "is negated lazily"),
        (broken, "gave no tensor of DLPack 1"),
        (Tensor(x.astype(">f8")), "cannot be used as an array: .*byte order"),
        (Tensor(x.astype(np.float16)), "not a 1-D array of float16"),
    ]:
        with pytest.raises(TypeError, match=message):
            callee.copied(tensor)


def test_a_tensor_with_no_axes_is_a_scalar(callee):
    assert callee.affine(Tensor(np.array(1.5)), shift=Tensor(np.array(2))) == 5
    assert callee.boxed(Tensor(np.array(3, np.uint16))).dtype == np.uint16
    for wrong in (np.ones(1), np.array(1j)):
        with pytest.raises(TypeError, match="must be a real number"):
            callee.affine(Tensor(wrong))
    with pytest.raises(TypeError, match="'x' is on another device"):
        callee.affine(Tensor(np.array(1.5), device=2))
