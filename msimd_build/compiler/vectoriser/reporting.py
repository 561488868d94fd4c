"""What an author may want to know about a vectorised loop."""

from collections.abc import Mapping

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access, is_private
from msimd_build.compiler.ir.types import F32, F64, Shape
from msimd_build.compiler.ir.values import subvalues
from msimd_build.compiler.ir.walk import defined_in, operands, walk, without_rare
from msimd_build.compiler.report import AccessReport, CheckReport, LoopReport, Pattern
from msimd_build.compiler.vectoriser.stages import Stage

Patterns = Mapping[s.Statement, Pattern]


def report(loop: s.For, wide: Stage | None, patterns: Patterns, reason: str) -> LoopReport:
    """The kernel's name and the spills are for the caller to fill in."""
    assert loop.site
    body, shape = (wide.body, wide.shape) if wide else (loop.body, Shape(1))
    return LoopReport(
        "",
        loop.site.location,
        "foreach" if loop.kind == "foreach" else "range" if loop.kind == "prefix" else "workgroup",
        shape.width,
        shape.parts,
        reason,
        None,
        _accesses(body, patterns),
        wide.hoisted_checks if wide else 0,
        _checks(body),
        _hints(loop, patterns),
    )


def _accesses(body: s.Body, patterns: Patterns) -> tuple[AccessReport, ...]:
    found = (
        AccessReport(
            site.location, touch.access.origin.name, touch.stores, patterns.get(touch.statement, "lane by lane")
        )
        for touch in touches(without_rare(body))
        if (site := touch.statement.site) and not is_private(touch.access.pointer)
    )
    return tuple(dict.fromkeys(found))


def _checks(body: s.Body) -> tuple[CheckReport, ...]:
    kept = (each for each in walk(body) if isinstance(each, s.Check) and each.fault != s.STOP)
    return tuple(dict.fromkeys(CheckReport(each.site.location, each.fault.exception) for each in kept if each.site))


def _hints(loop: s.For, patterns: Patterns) -> tuple[str, ...]:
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
        if patterns.get(statement) in ("gathered", "scattered") and isinstance(statement, s.Load | s.Store):
            access = Access.of(statement.address)
            if loop.kind != "prefix" and any(loop.index in index.temps for index in access.indices[:-1]):
                found.setdefault(
                    access.origin.name,
                    f"{line} walks down a column of '{access.origin.name}': lanes are faster along the last axis",
                )
    return tuple(found.values())
