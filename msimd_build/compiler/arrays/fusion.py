"""Computes a map's elements where they are loaded, so that it needs no memory and no loop of its own.

Maps are taken in order, so one that has been fused into another counts towards that one's cost and hazards. The first
round fuses those that are gone over once. That may bring the loads from another together, which the second round sees.
"""

from collections import defaultdict
from dataclasses import replace
from functools import reduce

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.arrays import hazards, profit
from msimd_build.compiler.arrays.buffers import can_run_anywhere, filled
from msimd_build.compiler.arrays.elements import Place, element, forwarded
from msimd_build.compiler.cost import arrays as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.folding import broadcast_parts
from msimd_build.compiler.ir.memory import Access, dense_strides
from msimd_build.compiler.ir.nests import left_plain
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, escapes, find, operands, rewrite, walk, with_bodies, with_values
from msimd_build.compiler.transforms.dead_code import remove_dead_code
from msimd_build.compiler.transforms.simplify import simplify


def fuse(function: s.Function) -> s.Function:
    if not contains(function.body, s.Map):
        return function
    for may_recompute in (False, True):
        fusion = _Fusion(function, may_recompute)
        function = with_values(function, ops.Rewriter(rule=fusion.unstretched))
        function = replace(function, body=fusion.sequence(function.body, in_lanes=False))
    return remove_dead_code(simplify(function))


class _Fusion:
    def __init__(self, function: s.Function, may_recompute: bool) -> None:
        self.may_recompute = may_recompute
        self.returned = {temp for value in function.results for temp in value.temps}
        self.stops: dict[Value, Value] = {}
        for statement in walk(function.body):
            if isinstance(statement, s.Map):
                self.stops |= zip(statement.indices, statement.shape, strict=True)
            elif isinstance(statement, s.For) and statement.start is ops.ZERO:
                self.stops[statement.index] = statement.stop

    def unstretched(self, value: Value) -> Value | None:
        """An index that counts up to an axis's own length is 0 anyway if that length is 1."""
        match value:
            case Value("stretch", (index, length)) if index in self.stops:
                return index if broadcast_parts(self.stops[index]) <= broadcast_parts(length) else None
        return None

    def sequence(self, body: s.Body, in_lanes: bool) -> s.Body:
        body, result = list(body), []
        users = self._users(body) if any(isinstance(each, s.Map) for each in body) else {}
        for position in range(len(body)):
            statement = body[position]
            inside = in_lanes or (isinstance(statement, s.For) and statement.is_in_lanes)
            statement = with_bodies(statement, lambda inner, inside=inside: self.sequence(inner, inside))  # type: ignore[misc]
            if isinstance(statement, s.Map) and statement.result in users:
                end = max(users[statement.result], default=position) + 1
                if (fused := self._fused(statement, body[position + 1 : end], in_lanes)) is not None:
                    body[position + 1 : end] = fused
                    continue
            result.append(statement)
        return result

    def _users(self, body: s.Body) -> dict[Value, list[int]]:
        """For each of these maps that is only loaded from, the positions of the statements that do so."""
        users: dict[Value, list[int]] = defaultdict(list)
        escaped = set(self.returned)
        for position, outer in enumerate(body):
            for statement in walk([outer]):
                used = [] if isinstance(statement, s.Pin) else operands(statement)
                if isinstance(statement, s.Load) and statement.address.args[0].op == "temp":
                    users[statement.address.args[0]].append(position)
                    used = list(statement.address.args[1:])
                escaped.update(temp for value in used for temp in value.temps if temp.type == POINTER)
        return {
            each.result: users[each.result] for each in body if isinstance(each, s.Map) and each.result not in escaped
        }

    def _fused(self, array: s.Map, span: s.Body, in_lanes: bool) -> s.Body | None:
        """The statements from the map to its last use, one for each, without their loads from it."""
        if not can_run_anywhere(array.body) or contains(span, s.Barrier):
            return None
        accesses = [(Place(order, each.access, each.around), each.stores) for order, each in enumerate(touches(span))]
        loads = [place for place, _ in accesses if place.access.pointer is array.result]
        stores = [place for place, stores in accesses if stores]
        layout = array.element, array.result, array.shape, dense_strides(array.shape)
        if any(load.access[:4] != layout for load in loads):
            return None
        if not profit.pays(array, loads, span, self.may_recompute, is_needed=in_lanes and _is_large(array)):
            return None
        is_safe = hazards.is_safe(array, loads, stores, span, self.unstretched)
        if is_safe is ops.TRUE:
            return [_together(self._substituted(array, [statement], {})) for statement in span]
        if is_safe is ops.FALSE or in_lanes or not _can_be_versioned(array, span, loads, stores):
            return None
        slow = left_plain(rewrite(clone([*filled(array, lanes=False), span[-1]]), _in_order))
        fast = self._substituted(array, span[-1:], {})
        return [*span[:-1], s.If(ops.not_(is_safe), slow, fast, unlikely=True, site=span[-1].site)]

    def _substituted(self, array: s.Map, body: s.Body, known: dict[Value, Value]) -> s.Body:
        result: s.Body = []
        for statement in body:
            if not isinstance(statement, s.Load) or statement.address.args[0] is not array.result:
                result.append(with_bodies(statement, lambda inner: self._substituted(array, inner, dict(known))))
                continue
            if statement.address not in known:
                code, known[statement.address] = element(array, Access.of(statement.address).indices, self.unstretched)
                result += code
            result.append(forwarded(statement.result, known[statement.address], statement.site))
        return result


def _together(body: s.Body) -> s.Statement:
    """As one statement, so that no other changes its position."""
    *code, last = body
    if not code:
        return last
    assert isinstance(last, s.Block)
    return replace(last, body=[*code, *last.body])


def _is_large(array: s.Map) -> bool:
    """Too large to be split into scalars, which is the only other way for it to exist in lanes."""
    size = reduce(ops.mul, array.shape).constant
    return size is None or size > cost.MOST_SCALARS


def _can_be_versioned(array: s.Map, span: s.Body, loads: list[Place], stores: list[Place]) -> bool:
    """Whether all the loads and hazards are in the last statement, and that is a nest which only stores."""
    last, read = span[-1], [touch.access.origin for touch in touches(array.body)]
    rivals = [store for store in stores if any(map(store.access.origin.may_overlap, read))]
    if not isinstance(last, s.For) or any(place.around[:1] != (last,) for place in loads + rivals):
        return False
    loops = find([last], s.For)
    is_plain = all(each.kind in ("range", "foreach") and not each.label.values for each in loops)
    return is_plain and not escapes([last]) and not contains([last], s.LaneOperation, s.Map, s.Allocate)


def _in_order(statement: s.Statement) -> s.Body | None:
    return [replace(statement, kind="range")] if isinstance(statement, s.For) else None
