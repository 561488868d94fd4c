"""Finds an array that a map can be stored over, since the map is the last to read it."""

from functools import reduce

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, dense_strides
from msimd_build.compiler.ir.types import I64, POINTER
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import find, operands, walk


def size_in_bytes(array: s.Map) -> Value:
    return reduce(ops.mul, array.shape, const(I64, array.element.bytes))


class Spares:
    """What is known of the pointers in one list of statements."""

    def __init__(self, body: s.Body, results: tuple[Value, ...]) -> None:
        self._sizes: dict[Value, Value] = {
            each.result: each.bytes for each in body if isinstance(each, s.Allocate) and not each.holds_pointers
        }
        self._sizes |= {each.result: size_in_bytes(each) for each in body if isinstance(each, s.Map)}
        self._last_use: dict[Value, s.Statement] = {}
        self._passed_on = {temp for value in results for temp in value.temps}
        for outer in body:
            for statement in walk([outer]):
                used = [] if isinstance(statement, s.Pin) else operands(statement)
                if isinstance(statement, s.Load | s.Store) and used[0].args[0].op == "temp":
                    self._last_use[used[0].args[0]] = outer
                    used = used[1:]
                self._passed_on.update(temp for value in used for temp in value.temps if temp.type == POINTER)

    def for_map(self, array: s.Map) -> Value | None:
        """One as large, of which the map reads nothing but the element that it is about to replace."""
        reads = [Access.of(load.address) for load in find(array.body, s.Load)]
        size, place = size_in_bytes(array), (array.element, array.shape, dense_strides(array.shape), array.indices)
        for pointer in dict.fromkeys(read.pointer for read in reads):
            is_dead = self._last_use.get(pointer) is array and pointer not in self._passed_on
            is_alike = all((read.element, *read[2:]) == place for read in reads if read.pointer is pointer)
            if is_dead and is_alike and size.op != "const" and self._sizes.get(pointer) is size:
                return pointer
        return None
