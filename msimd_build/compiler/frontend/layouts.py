"""Notes where an author's call has a result that depends on an array's order in memory, for `arrays/aliases.py`."""

from collections.abc import Iterable
from dataclasses import replace

from msimd_build.compiler.frontend import views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Operand, View, parts
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Temp

_VIEW_OR_COPY = ("ravel", "reshape", "ascontiguousarray", "asfortranarray")


def noted(frame: Frame, function: str, operands: Iterable[Operand], result: Operand) -> Operand:
    """`function` is the full name of one of NumPy's, or of a method."""
    given = [each for operand in operands for each in parts(operand) if isinstance(each, View)]
    if frame.is_generic or frame.is_at_top or not given or not isinstance(result, View):
        return result
    if (name := function.rpartition(".")[2]) in _VIEW_OR_COPY:
        return _aliased(frame, given[0], result, is_reshaped=name == "reshape")
    models = [each for each in given if len(each.shape) > 1 or each.true_shape]
    is_new = all(result.pointer is not each.pointer for each in given)
    if is_new and models and function != ".copy" and (len(result.shape) > 1 or result.true_shape):
        frame.emit(s.MadeLike(result.pointer, tuple(each.pointer for each in models), any(map(_is_transposed, models))))
    return result


def _aliased(frame: Frame, source: View, result: View, is_reshaped: bool) -> View:
    """NumPy can reshape some arrays with gaps as a view, and we cannot. Numba refuses them all."""
    if views.first_element(source).table or (is_reshaped and len(source.shape) == 1 and not source.true_shape):
        return result
    label = s.Label((Temp(POINTER, "alias"),))  # a pointer of its own, by which its uses can be told from the source's
    frame.emit(s.Block(label, [s.Jump(label, (result.pointer,), site=frame.site)]))
    is_possible = views.is_contiguous(source) if is_reshaped else ops.TRUE
    frame.emit(s.MayAlias(source.pointer, label.values[0], is_possible))
    return replace(result, pointer=label.values[0])


def _is_transposed(view: View) -> bool:
    """A view whose strides were settled at run time may be."""
    order = [
        next(k for k, step in enumerate(axis.steps) if step is not ops.ZERO)
        for axis in view.axes
        if set(axis.steps) != {ops.ZERO}
    ]
    return order != sorted(order) or (len(view.strides) > 1 and view.strides[-1] is not ops.ONE)
