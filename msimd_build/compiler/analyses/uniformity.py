"""Classes each value of a loop as uniform, linear in the lane or varying, and finds where lanes part ways.

It needs plain loops, as `ir.plain` leaves them: their one back edge keeps all the remaining lanes together.
"""

from collections.abc import Iterable

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access, is_private
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import results

# What a value grows by from one lane to the next: 0 if it is uniform, None if it is varying.
Stride = Value | None


class Uniformity:
    def __init__(self, index: Value, body: s.Body, whole_group: bool = False, varying: Iterable[Value] = ()) -> None:
        """With `whole_group`, uniform means equal for all work-items, not merely for the lanes of one vector."""
        self.divergent: dict[s.Label, s.If] = {}  # labels that lanes reach separately, and the branch to blame
        self._whole_group = whole_group
        self._temps: dict[Value, Stride] = {index: ops.ONE, **dict.fromkeys(varying)}
        self._changed = True
        while self._changed:
            self._changed = False
            self._strides: dict[Value, Stride] = {}
            self._visit(body, [])

    def is_uniform(self, value: Value) -> bool:
        return self.stride(value) is ops.ZERO

    def parts_lanes(self, statement: s.Statement) -> bool:
        """Whether some of the lanes that enter it may be off inside."""
        if isinstance(statement, s.If):
            return not self.is_uniform(statement.condition)
        return isinstance(statement, s.Block) and statement.label in self.divergent

    def stride(self, value: Value) -> Stride:
        if value.op == "temp":
            return self._temps.get(value, ops.ZERO)
        if value not in self._strides:
            stride = self._derive(value)
            # What a group shares is computed outside its regions, where the `t` of `(g + t) - t` does not exist.
            cancels = self._whole_group and stride is ops.ZERO and not all(map(self.is_uniform, value.args))
            self._strides[value] = None if cancels else stride
        return self._strides[value]

    def _derive(self, value: Value) -> Stride:
        if value.op == "element":
            access = Access.of(value)
            return self.stride(access.position()) if self.is_uniform(access.pointer) else None
        strides = [self.stride(arg) for arg in value.args]
        if all(stride is ops.ZERO for stride in strides):
            return ops.ZERO
        # In a narrower type, wrapping would break the line.
        if not value.type.is_integer or value.type.bits != 64:
            return None
        match value.op, strides:
            case (("add" | "sub"), [Value() as a, Value() as b]):
                return ops.apply(value.op, a, b)
            case "mul", [Value() as a, Value() as b] if ops.ZERO in (a, b):
                return ops.mul(ops.add(a, b), ops.convert(value.args[b is ops.ZERO], I64))
            case "shl", [Value() as a, _] if value.args[1].op == "const":
                return ops.mul(a, 1 << value.args[1].constant % 64)
            case "convert", [a]:
                return a
        return None

    def _meet(self, temp: Value, stride: Stride) -> None:
        if stride and stride.op != "const":
            stride = None  # it might be made of temps that are out of scope where this one is used
        if temp not in self._temps or self._temps[temp] not in (stride, None):
            self._changed |= stride is not ops.ZERO or temp in self._temps
            self._temps[temp] = stride if temp not in self._temps else None

    def _visit(self, body: s.Body, around: list[s.Label | s.If]) -> None:
        """`around` holds the enclosing labels and varying branches."""
        for statement in body:
            match statement:
                case s.Let(result, value):
                    self._meet(result, self.stride(value))
                case s.Load(result, address):
                    self._meet(result, ops.ZERO if self.is_uniform(address) and not is_private(address) else None)
                case s.LaneOperation(result, name):
                    is_shared = name in ("lane_sum", "lane_any", "lane_all") and not self._whole_group
                    self._meet(result, ops.ZERO if is_shared else None)
                case s.Call((result,), _, arguments):
                    self._meet(result, ops.ZERO if all(map(self.is_uniform, arguments)) else None)
                case s.Peek() | s.Scan() | s.Get() | s.Block(serial=True):
                    for result in results(statement):
                        self._meet(result, None)
                case s.If(condition, then, otherwise):
                    inside = around if self.is_uniform(condition) else [*around, statement]
                    self._visit(then, inside)
                    self._visit(otherwise, inside)
                case s.Block(label, inner):
                    self._visit(inner, [*around, label])
                case s.Loop(label, initial, inner):
                    self._pass(label, initial)
                    self._visit(inner, [*around, label])
                case s.Jump(label, values):
                    between = around[around.index(label) + 1 :]
                    branches = [each if isinstance(each, s.If) else self.divergent.get(each) for each in between]
                    if label not in self.divergent and (blamed := next(filter(None, branches), None)):
                        self.divergent[label], self._changed = blamed, True
                    self._pass(label, values)

    def _pass(self, label: s.Label, values: tuple[Value, ...]) -> None:
        for temp, value in zip(label.values, values, strict=True):
            self._meet(temp, None if label in self.divergent else self.stride(value))
