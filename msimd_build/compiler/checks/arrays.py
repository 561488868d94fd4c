"""Mistakes that turn on where an array's memory comes from."""

from collections.abc import Iterator

from msimd_build.compiler.cost.arrays import MOST_SCALARS
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.walk import find, nested, written_in
from msimd_build.errors import Problem, UserError


def check_arrays(function: s.Function) -> s.Function:
    problems = [problem for statement, around in nested(function.body) for problem in _mistakes(statement, around)]
    if problems:
        raise UserError(*dict.fromkeys(problems))
    return function


def _mistakes(statement: s.Statement, around: tuple[s.Statement, ...]) -> Iterator[Problem]:
    if not isinstance(statement, s.Store | s.CallExtern | s.Allocate) or not (site := statement.site):
        return
    loops = [each for each in around if isinstance(each, s.For) and each.kind != "range"]
    roots = [root for origin in written_in([statement]) for root in origin.roots]
    for table in (root for root in roots if root.kind == "table"):
        yield site.problem(f"'{table.name}' is a constant table", "make an array to store into")
    if isinstance(statement, s.Allocate) and loops and loops[-1].is_in_lanes:
        yield site.problem(
            f"this needs memory, and in a `{loops[-1].kind}` only an array of up to {MOST_SCALARS} elements, "
            "whose shape is a constant, can have any",
            "use `range` or `parallel`, or make an array before the loop with a row for each iteration",
        )
    elif isinstance(statement, s.Store) and statement.value.type == POINTER and loops:
        own = {origin_of(each.result) for each in find(loops[-1].body, s.Allocate)}
        if not own.issuperset(roots):
            yield site.problem(
                f"this changes a list from outside the `{loops[-1].kind}`, whose iterations run at the same time",
                "use `range`, or store into an array with a row for each iteration",
            )
