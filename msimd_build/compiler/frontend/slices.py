"""Stores into a whole row or slice: `a[i, :] = 0` and `a[lo:hi] = b`."""

from collections.abc import Iterator
from contextlib import contextmanager

from msimd_build.compiler.frontend import arrays
from msimd_build.compiler.frontend.frame import Frame, escape
from msimd_build.compiler.frontend.operands import Group, Operand, View
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import error


def store(frame: Frame, target: View, source: Operand, name: str) -> None:
    """A target with no shape is one element."""
    if isinstance(source, Group) and len(target.shape) == 1:
        _require_length(frame, const(I64, len(source.items)), target.shape[0], name)
        for index, item in enumerate(source.items):
            arrays.write(frame, arrays.row(target, const(I64, index)), item, name)
        return
    if isinstance(source, View) and target.shape:
        if len(source.shape) != len(target.shape):
            raise error(
                f"{source.describe()} cannot be copied into {target.describe()}: there is no broadcasting",
                "copy one row at a time, in a loop",
            )
        for given, wanted in zip(source.shape, target.shape, strict=True):
            _require_length(frame, given, wanted, name)
        # What a variable may hold is not known until the end of its loop.
        if source.origin is target.origin or "merge" in (source.origin.kind, target.origin.kind):
            source = _snapshot(frame, source, name)
    _store_each(frame, target, source, name)


def _require_length(frame: Frame, given: Value, wanted: Value, name: str) -> None:
    message = f"%d elements cannot be copied into %d of '{escape(name)}'"
    frame.check(ops.eq(given, wanted), "ValueError", message, given, wanted)


def _snapshot(frame: Frame, source: View, name: str) -> View:
    if lanes := frame.unit.lanes:
        raise error(
            f"the two sides may overlap, and a `{lanes.kind}` cannot make the copy that this needs",
            "store each element, in a loop",
        )
    copy = arrays.allocate(frame, source.shape, source.element, zeroed=False)
    _store_each(frame, copy, source, name)
    return copy


def _store_each(frame: Frame, target: View, source: Operand, name: str) -> None:
    if not target.shape:
        arrays.write(frame, target, source, name)
        return
    with _loop(frame, target.shape[0], in_lanes=len(target.shape) == 1 and not frame.unit.lanes) as index:
        part = arrays.read(frame, arrays.row(source, index)) if isinstance(source, View) else source
        _store_each(frame, arrays.row(target, index), part, name)


@contextmanager
def _loop(frame: Frame, count: Value, in_lanes: bool) -> Iterator[Value]:
    index = arrays.index_between("index", ops.ZERO, count)
    if in_lanes:
        with frame.unit.collect() as body:
            yield index
        frame.emit(s.Spread("foreach", index, count, (), (), body))
    else:
        with frame.unit.count(ops.ZERO, count, index):
            yield index
