"""What an author may want to know about a vectorised loop."""

from collections.abc import Mapping

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.report import AccessReport, CheckReport, Pattern
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Access
from msimd_build.compiler.tree.types import F32, F64, I64
from msimd_build.compiler.tree.values import subvalues
from msimd_build.compiler.tree.walk import defined_in, operands, walk, without_rare

Patterns = Mapping[s.Statement, Pattern]


def accesses(body: s.Body, patterns: Patterns) -> tuple[AccessReport, ...]:
    found = (
        AccessReport(
            site.location, touch.access.origin.name, touch.stores, patterns.get(touch.statement, "lane by lane")
        )
        for touch in touches(without_rare(body))
        if (site := touch.statement.site)
    )
    return tuple(dict.fromkeys(found))


def checks(body: s.Body) -> tuple[CheckReport, ...]:
    kept = (each for each in walk(body) if isinstance(each, s.Check))
    return tuple(dict.fromkeys(CheckReport(each.site.location, each.fault.exception) for each in kept if each.site))


def hints(loop: s.Spread, patterns: Patterns) -> tuple[str, ...]:
    body, local = without_rare(loop.body), defined_in([loop])
    elements = {touch.access.element for touch in touches(body)}
    found: dict[str, str] = {}
    ours = {value for each in walk(body) if each.site and each.site.in_library for value in operands(each)}
    for statement in walk(body):
        if not statement.site:
            continue
        line = f"line {statement.site.location.line}"
        values = list(subvalues(operands(statement), lambda value: value in ours or local.isdisjoint(value.temps)))
        if F32 in elements and F64 not in elements and any(value.type == F64 for value in values):
            found.setdefault(
                "f64",
                f"{line} computes in f64, with half the lanes of f32: is a variable `0.0`, or a parameter `float`?",
            )
        if any(value.op == "convert" and value.type == I64 and value.args[0].type.is_float for value in values):
            found.setdefault(
                "i64", f"{line} converts a float to i64, which takes AVX-512 to vectorise: `i32(…)` is faster"
            )
        if patterns.get(statement) in ("gathered", "scattered") and isinstance(statement, s.Load | s.Store):
            access = Access.of(statement.address)
            if any(loop.index.detail in index.temps for index in access.indices[:-1]):
                found.setdefault(
                    access.origin.name,
                    f"{line} walks down a column of '{access.origin.name}': lanes are faster along the last axis",
                )
    return tuple(found.values())
