"""Keeps the masks that an inner loop carries in full lanes, on targets with no mask registers.

LLVM sees a mask as bits, and from one block to the next it would pack and unpack them, on the loop's critical path.
"""

from dataclasses import replace

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import nested, rewrite, with_operands
from msimd_build.compiler.machine import Machine


def carry_masks_in_lanes(function: s.Function, machine: Machine) -> s.Function:
    cells = {} if machine.has_mask_registers else _carried_masks(function.body)
    in_lanes: dict[Value, Value] = {}  # all ones or all zeros

    def lanes_of(mask: Value, bits: int) -> Value:
        return in_lanes.get(mask) or vectors.sign_mask(mask, bits)

    def as_mask(lanes: Value) -> Value:
        in_lanes[mask := ops.lt(lanes, 0)] = lanes
        return mask

    def logic(value: Value) -> Value | None:
        if value.op in ("and", "or", "xor") and (held := [in_lanes[arg] for arg in value.args if arg in in_lanes]):
            return as_mask(ops.apply(value.op, *(lanes_of(arg, held[0].type.bits) for arg in value.args)))
        if value.op == "any" and value.args[0] in in_lanes:
            return vectors.any_lane(ops.lt(ops.balanced(ops.or_, vectors.parts(in_lanes[value.args[0]])), 0))
        return None

    values = ops.Rewriter(rule=logic)

    def widen(statement: s.Statement) -> s.Body:
        match statement := with_operands(statement, values):
            case s.Set(cell, mask) if cell in cells:
                return [s.Set(cells[cell], ops.opaque(lanes_of(mask, cells[cell].type.bits)), site=statement.site)]
            case s.Get(result, cell) if cell in cells:
                values.known[result] = as_mask(ops.opaque(held := Temp(cells[cell].type)))
                return [s.Get(held, cells[cell], site=statement.site)]
        return [statement]

    return replace(function, body=rewrite(function.body, widen)) if cells else function


def _carried_masks(body: s.Body) -> dict[s.Cell, s.Cell]:
    """Those that are set again inside a loop that began after they were first set, each with a cell for its lanes."""
    depths: dict[s.Cell, int] = {}
    carried = {}
    for statement, around in nested(body):
        if isinstance(statement, s.Set) and statement.cell.type.is_bool and statement.cell.type.shape:
            loops = [each for each in around if isinstance(each, s.Loop)]
            stage = next((each.stage for each in loops if each.stage), None)
            if len(loops) > depths.setdefault(statement.cell, len(loops)) and stage:
                carried[statement.cell] = s.Cell(statement.cell.type.as_signed(stage.lane_bits))
    return carried
