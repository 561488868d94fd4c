"""Keeps the masks that an inner loop carries in full lanes, on targets with no mask registers.

LLVM sees a mask as bits, and from one block to the next it would pack and unpack them, on the loop's critical path.
"""

from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.compiler.tree.walk import nested, rewrite, with_operands


def carry_masks_in_lanes(body: s.Body, lane_bits: int) -> s.Body:
    cells = {cell: s.Cell(cell.type.as_signed(lane_bits)) for cell in _carried_masks(body)}
    in_lanes: dict[Value, Value] = {}  # all ones or all zeros

    def lanes_of(mask: Value) -> Value:
        return in_lanes.get(mask) or vectors.spread(mask, lane_bits)

    def as_mask(lanes: Value) -> Value:
        in_lanes[mask := ops.lt(lanes, 0)] = lanes
        return mask

    def logic(value: Value) -> Value | None:
        if value.op in ("and", "or", "xor") and any(arg in in_lanes for arg in value.args):
            return as_mask(ops.apply(value.op, *map(lanes_of, value.args)))
        if value.op == "any" and value.args[0] in in_lanes:
            return vectors.any_lane(ops.lt(ops.balanced(ops.or_, vectors.parts(in_lanes[value.args[0]])), 0))
        return None

    values = ops.Rewriter(rule=logic)

    def widen(statement: s.Statement) -> s.Body:
        match statement := with_operands(statement, values):
            case s.Set(cell, mask) if cell in cells:
                return [s.Set(cells[cell], ops.opaque(lanes_of(mask)), site=statement.site)]
            case s.Get(result, cell) if cell in cells:
                values.known[result] = as_mask(ops.opaque(held := temp(cells[cell].type)))
                return [s.Get(held, cells[cell], site=statement.site)]
        return [statement]

    return rewrite(body, widen) if cells else body


def _carried_masks(body: s.Body) -> list[s.Cell]:
    """Those that are set again inside a loop that began after they were first set."""
    depths: dict[s.Cell, int] = {}
    carried = []
    for statement, around in nested(body):
        if isinstance(statement, s.Set) and statement.cell.type.is_bool and statement.cell.type.shape:
            depth = sum(isinstance(each, s.Loop) for each in around)
            if depth > depths.setdefault(statement.cell, depth):
                carried.append(statement.cell)
    return carried
