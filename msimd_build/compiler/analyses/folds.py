"""The variables of a `range` loop that each iteration combines with a term, by an operation that may be regrouped.

An iteration then turns `v` into `op(v, term)`, where the term is what it would make of the operation's identity.
"""

from typing import NamedTuple, cast

from msimd_build.compiler.analyses.carried import Versions, copies
from msimd_build.compiler.analyses.taint import dependents
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.reductions import by_reduction, is_rounded
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import operands, walk


class Fold(NamedTuple):
    reduction: s.Reduction
    is_read: bool  # the iterations use its running value, so it is a scan


def folds(loop: s.For) -> dict[Temp, Fold]:
    """The terms may depend on the other carried variables, but not on each other's."""
    versions, pairs = Versions(loop), [pair for statement in walk(loop.body) for pair in copies(statement)]
    found = {}
    for variable in loop.label.values:
        own = [value for temp, value in pairs if versions.holders.get(temp) is variable]
        steps = _Steps(versions, variable)
        if all(map(steps.is_version, own)) and steps.are_nested_alike(loop.body) and len(steps.kinds) == 1:
            ((op, mode),) = steps.kinds
            reduction = s.Reduction(cast(s.ReductionOp, op), (variable.type,), mode)
            if not is_rounded(reduction) and op in ("add", "mul", "and", "or", "xor", "min", "max"):
                found[variable] = reduction, steps.inputs
    running = dependents(loop.body, found, loop.label)
    deciding = [value for each in walk(loop.body) for value in _deciding(each)]
    if any(not running.isdisjoint(each.temps) for each in (*deciding, *(x for _, xs in found.values() for x in xs))):
        return {}
    return {variable: Fold(reduction, _is_read(loop, variable, versions)) for variable, (reduction, _) in found.items()}


def _deciding(statement: s.Statement) -> list[Value]:
    if isinstance(statement, s.For):
        return [statement.start, statement.stop]
    return [statement.condition] if isinstance(statement, s.If) else []


def _is_read(loop: s.For, variable: Temp, versions: Versions) -> bool:
    running = dependents(loop.body, [variable], loop.label)
    for statement in walk(loop.body):
        used = [value for temp, value in copies(statement) if versions.holders.get(temp) is not variable]
        if not isinstance(statement, s.Pin | s.Let | s.Jump | s.Loop | s.For):
            used += operands(statement)
        if any(not running.isdisjoint(value.temps) for value in used):
            return True
    return False


class _Steps:
    def __init__(self, versions: Versions, variable: Temp) -> None:
        self.versions, self.variable = versions, variable
        self.kinds: set[tuple[str, FloatMode]] = set()
        self.inputs: list[Value] = []  # the terms, and the conditions on which they count
        self._seen: set[Value] = set()

    def is_version(self, value: Value) -> bool:
        if isinstance(value, Temp):
            return self.versions.holders.get(value) is self.variable
        if value in self._seen:
            return True
        self._seen.add(value)
        if value.op == "select":
            self.inputs.append(value.args[0])
            return self.is_version(value.args[1]) and self.is_version(value.args[2])
        if not (step := self.versions.step_to(value, self.variable)):
            return False
        if step.term:
            self.kinds.add((step.op, step.mode))
            self.inputs.append(step.term)
        return self.is_version(step.previous)

    def are_nested_alike(self, body: s.Body) -> bool:
        """Notes how inner loops in lanes reduce the variable."""
        for loop in (each for each in walk(body) if isinstance(each, s.For)):
            for reduction, results in by_reduction(loop, loop.results):
                if any(self.versions.holders.get(result) is self.variable for result in results):
                    if reduction.types != (self.variable.type,):
                        return False
                    self.kinds.add((reduction.op, reduction.mode))
                    self.inputs += [value for each in walk(loop.body) for value in operands(each)]
        return True
