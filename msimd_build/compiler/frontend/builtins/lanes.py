"""Barriers, and the operations across SIMD lanes."""

from msimd_build.compiler.frontend import arrays
from msimd_build.compiler.frontend.builtins.registry import builtin
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Nothing, Operand, weak
from msimd_build.compiler.frontend.promotion import arithmetic_type, cast, computed, number, scalar, truth
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error


@builtin("lang", "barrier")
def _barrier(frame: Frame) -> Operand:
    if frame.nesting.lanes != "workgroup":
        raise error("barrier() is only for work-items", "put it inside `for t in workgroup(n)`")
    frame.emit(s.Barrier())
    return Nothing()


@builtin("lang", "lane_id")
def _lane_id(frame: Frame) -> Operand:
    width = _stated_width(frame, "lane_id")
    assert frame.lane_index
    return weak(ops.and_(frame.lane_index, width - 1))


@builtin("lang", "lane_count")
def _lane_count(frame: Frame) -> Operand:
    return weak(const(I64, _stated_width(frame, "lane_count")))


@builtin("lang", "shuffle", "shuffle")
@builtin("lang", "broadcast", "broadcast")
def _from_lane(name: str, frame: Frame, v: Operand, lane: Operand, /) -> Operand:
    return scalar(v).with_values(lambda value: _across_lanes(frame, name, value, arrays.integer(lane, "a lane")))


@builtin("lang", "lane_sum", "lane_sum")
@builtin("lang", "lane_scan", "lane_scan")
def _sum(name: str, frame: Frame, v: Operand, /) -> Operand:
    v = number(v)
    return computed(_across_lanes(frame, name, cast(v, arithmetic_type(v))), v)


@builtin("lang", "lane_any", "lane_any")
@builtin("lang", "lane_all", "lane_all")
def _vote(name: str, frame: Frame, c: Operand, /) -> Operand:
    return weak(_across_lanes(frame, name, truth(c)))


def _across_lanes(frame: Frame, name: str, *operands: Value) -> Value:
    _stated_width(frame, name)
    result = Temp(operands[0].type, name)
    frame.emit(s.LaneOperation(result, name, operands))
    return result


def _stated_width(frame: Frame, name: str) -> int:
    if not frame.nesting.lanes and name != "lane_count":
        raise error(f"{name}() is outside any loop over lanes", "put it inside a `foreach` or `workgroup`")
    width = frame.nesting.width if frame.nesting.lanes else frame.options.width
    if width is None:
        raise error(
            f"the result of {name}() depends on the vector width, but kernel {frame.unit.name}() states none",
            "state it, as in `@kernel(width=8)`",
        )
    return width
