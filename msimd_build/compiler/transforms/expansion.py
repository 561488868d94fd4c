"""Replaces values by code, which goes just before the statement that first uses each."""

from collections.abc import Callable

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import with_bodies, with_operands


class Expansion(Builder):
    def __init__(self, rule: Callable[[Builder, Value], Value | None], skips_rare: bool = False) -> None:
        """The rule emits what computes a value and gives the result, or else gives None."""
        super().__init__()
        self.values = ops.Rewriter(rule=lambda value: rule(self, value))
        self._skips_rare = skips_rare

    def add(self, body: s.Body) -> None:
        for statement in body:
            self.site = statement.site or self.site
            statement = with_operands(statement, self.values)
            is_rare = self._skips_rare and isinstance(statement, s.If) and statement.unlikely
            self.emit(statement if is_rare else with_bodies(statement, self.expanded))

    def expanded(self, body: s.Body) -> s.Body:
        with self.values.scope(), self.collect() as inside:
            self.add(body)
        return inside
