"""Stores into a whole row or slice: `a[i, :] = 0` and `a[lo:hi] = b`."""

from msimd_build.compiler.frontend import arrays, elementwise, views
from msimd_build.compiler.frontend.array_likes import array_or_number, as_array
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Number, Operand, Tuple, View
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64, Type
from msimd_build.compiler.ir.values import Value


def store(frame: Frame, target: View, source: Operand, name: str) -> None:
    """A target with no shape is one element."""
    if not target.shape:
        arrays.write(frame, target, source)
    elif isinstance(source, Tuple) and _is_row(source) and len(target.shape) == 1:
        elementwise.require_fit(frame, (const(I64, len(source.items)),), target.shape, name)
        for index, item in enumerate(source.items):
            arrays.write(frame, views.row(target, const(I64, index)), item)
    else:
        elementwise.write(frame, target, snapshot(frame, source, target.element, target.shape, name))


def _is_row(source: Tuple) -> bool:
    return len(source.items) != 1 and all(isinstance(item, Number) for item in source.items)


def snapshot(frame: Frame, source: Operand, element: Type, shape: tuple[Value, ...], name: str) -> View | Number:
    """What is to be stored into elements of this type and shape, as it is before any of them changes."""
    given = as_array(frame, source, element) if isinstance(source, Tuple) else array_or_number(frame, source)
    if not isinstance(given, View):
        return given
    elementwise.require_fit(frame, given.shape, shape, name)
    return elementwise.copy(frame, given)
