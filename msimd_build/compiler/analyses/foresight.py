"""Which of a loop's values can be worked out cheaply before it runs, for any iteration.

They are those made of its index, what it does not change, and the indices of inner loops with such bounds.
"""

from collections.abc import Sequence

from msimd_build.compiler.analyses.touches import Touch, changing_loads, extern_loops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import defined_in, operands, walk


class Foresight:
    def __init__(self, loop: s.For) -> None:
        self.index = loop.index
        statements = [each for statement in walk(loop.body) for each in (statement, *extern_loops(statement))]
        self.local = defined_in([loop]) | {each.index for each in statements if isinstance(each, s.For)}
        self.definitions: dict[Temp, s.Let | s.Load | s.For] = {}
        self._indices: dict[Temp, frozenset[Temp]] = {loop.index: frozenset([loop.index])}
        changing = set(changing_loads(loop.body, loop.body))
        for statement in statements:
            if statement in changing:
                continue
            if isinstance(statement, s.Let | s.Load):
                self._define(statement.result, statement, operands(statement))
            elif isinstance(statement, s.For):
                self._define(statement.index, statement, [statement.start, statement.stop])

    def _define(self, temp: Temp, statement: s.Let | s.Load | s.For, inputs: Sequence[Value]) -> None:
        if (indices := self.indices_behind(*inputs)) is not None:
            self.definitions[temp] = statement
            self._indices[temp] = indices | {temp} if isinstance(statement, s.For) else indices

    def indices_behind(self, *values: Value) -> frozenset[Temp] | None:
        """The loop indices on which the values depend, or None if they cannot be foreseen."""
        temps = [temp for value in values for temp in value.temps if temp in self.local]
        if any(temp not in self._indices for temp in temps) or any(each.op == "library" for each in subvalues(values)):
            return None
        return frozenset().union(*(self._indices[temp] for temp in temps))

    def telling_axes(self, accesses: Sequence[Touch]) -> list[int]:
        """The axes on which all the indices can be foreseen, and some differ between iterations."""
        axes = zip(*(touch.access.indices for touch in accesses), strict=True)
        return [axis for axis, indices in enumerate(axes) if self.index in (self.indices_behind(*indices) or ())]
