"""Copies code, with temps and labels of its own. It is the one way to repeat code, since a temp has one definition."""

from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import with_bodies, with_operands


def clone(body: s.Body, values: dict[Value, Value] | None = None) -> s.Body:
    """`values` replace what the body uses from outside."""
    return Cloner(values).body(body)


class Cloner:
    """After a copy, `values` translates any value of the original. Subclasses change things on the way."""

    def __init__(self, values: dict[Value, Value] | None = None, labels: dict[s.Label, s.Label] | None = None) -> None:
        self.values = ops.Rewriter(values)
        self.labels = dict(labels or {})

    def function(self, function: s.Function) -> s.Function:
        parameters = self.define_all(function.parameters)
        body, results = self.body(function.body), tuple(map(self.values, function.results))
        pairs = zip(function.parameters, parameters, strict=True)
        unaliased = frozenset(new for old, new in pairs if old in function.unaliased)
        return replace(function, parameters=parameters, body=body, results=results, unaliased=unaliased)

    def body(self, body: s.Body) -> s.Body:
        return [each for statement in body for each in self.statement(statement)]

    def statement(self, statement: s.Statement) -> s.Body:
        statement = with_operands(statement, self.values)
        if isinstance(statement, s.Jump):
            statement.label = self.labels.get(statement.label, statement.label)
        elif isinstance(statement, s.Block | s.Loop | s.For | s.Map):
            self.labels[statement.label] = statement.label = s.Label(self.define_all(statement.label.values))
        if isinstance(statement, s.For):
            statement.index = self.define(statement.index)
        elif isinstance(statement, s.Map):
            statement.indices = self.define_all(statement.indices)
        if isinstance(statement, s.For | s.Call | s.CallExtern):
            statement.results = self.define_all(statement.results)
        elif hasattr(statement, "result"):
            statement.result = self.define(statement.result)
        return [with_bodies(statement, self.body)]

    def define(self, temp: Temp) -> Temp:
        fresh = self.values.known[temp] = self.fresh(temp)
        return fresh

    def define_all(self, temps: tuple[Temp, ...]) -> tuple[Temp, ...]:
        return tuple(map(self.define, temps))

    def fresh(self, temp: Temp) -> Temp:
        return temp.another()
