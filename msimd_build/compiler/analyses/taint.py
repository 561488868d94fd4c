"""Which temps of a body depend on some others."""

from collections.abc import Iterable

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import bodies, operands, passed, results


def dependents(body: s.Body, seeds: Iterable[Temp], within: s.Label | None = None) -> set[Temp]:
    """The seeds, and what they decide through values or branches, in one iteration of the loop labelled `within`."""
    found = set(seeds)

    def uses(values: Iterable[Value]) -> bool:
        return any(not found.isdisjoint(value.temps) for value in values)

    def visit(statements: s.Body, is_decided: bool) -> None:
        for statement in statements:
            if isinstance(statement, s.Jump) and statement.label is within:
                continue
            found.update(temp for temp, value in passed(statement) if is_decided or uses([value]))
            is_inside_decided = is_decided
            if isinstance(statement, s.For):
                is_inside_decided |= uses([statement.start, statement.stop])
                found.update([statement.index] * is_inside_decided)
            elif isinstance(statement, s.If):
                is_inside_decided |= uses([statement.condition])
            for inner in bodies(statement):
                visit(inner, is_inside_decided)
            if isinstance(statement, s.For) and statement.reductions:
                if is_inside_decided or uses([*statement.initial, *_terms(statement.body)]):
                    found.update(statement.results)
            elif not isinstance(statement, s.For) and (is_decided or uses(operands(statement))):
                found.update(results(statement))

    size = 0
    while size < len(found):
        size = len(found)
        visit(body, False)
    return found


def _terms(body: s.Body) -> list[Value]:
    """All that may decide a reduction."""
    return [
        value for each in body for value in (*operands(each), *(x for inner in bodies(each) for x in _terms(inner)))
    ]
