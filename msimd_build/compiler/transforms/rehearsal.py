"""A copy of some code that has no effects, to learn what it will compute or whether it will raise before it runs."""

from collections.abc import Sequence
from typing import NamedTuple

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.memory import is_private
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import LOOPS, contains, defined_in, rewrite, with_bodies
from msimd_build.compiler.transforms.dead_code import remove_dead_code


class Rehearsal(NamedTuple):
    body: s.Body
    values: tuple[Value, ...]


def rehearse(body: s.Body, wanted: Sequence[Value] = (), known: dict[Value, Value] | None = None) -> Rehearsal | None:
    """It keeps the checks, and what is `wanted`. None if those need a loop, or what the body itself stores."""
    pure = rewrite(body, lambda each: [] if is_effect(each) else None)
    pure = remove_dead_code(s.Function("", (), pure, tuple(wanted))).body
    needed, stored = defined_in(pure), []
    for touch in touches(body):
        if not isinstance(touch.statement, s.Load):
            stored.append(touch.access.origin)
        elif touch.statement.result in needed and any(map(touch.access.origin.may_overlap, stored)):
            return None
    if contains(pure, *LOOPS):
        return None
    cloner = Cloner(known)
    return Rehearsal(cloner.body(pure), tuple(map(cloner.values, wanted)))


def is_effect(statement: s.Statement) -> bool:
    if isinstance(statement, s.Store):
        return not is_private(statement.address)
    # A serial block that gives a value is a function of the maths library.
    is_serial = isinstance(statement, s.Block) and statement.serial and not statement.label.values
    return isinstance(statement, s.Reduce) or is_serial


def without_checks(body: s.Body) -> s.Body:
    """A serial block keeps its own, since it raises in the right order."""
    kept = (each for each in body if not isinstance(each, s.Check))
    return [each if is_effect(each) else with_bodies(each, without_checks) for each in kept]
