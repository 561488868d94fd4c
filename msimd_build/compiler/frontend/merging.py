"""Where paths of control part and meet: turns operands into a label's values and back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from msimd_build.compiler.frontend import closures, variants
from msimd_build.compiler.frontend.frame import Edge, Frame, Unreachable
from msimd_build.compiler.frontend.joining import RESULT, as_joined, join, temps_of
from msimd_build.compiler.frontend.liveness import Names
from msimd_build.compiler.frontend.operands import Conflict, Literal, Operand, Premature, Unset
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import UserError

Variables = dict[str, Operand]
Result = TypeVar("Result")


def leave(frame: Frame, operands: Variables) -> Edge:
    """Emits a jump, whose label and values are filled in by `arrive`."""
    jump = s.Jump(s.Label())
    frame.emit(jump)
    return Edge(jump, dict(operands))


def joined(name: str, operands: Sequence[Operand]) -> Operand:
    if conflict := next((each for each in operands if isinstance(each, Conflict)), None):
        return conflict
    try:
        return join(name, operands)
    except UserError as mistake:
        if name == RESULT:
            raise
        return Conflict(mistake.problems[0])


def values_for(variables: Mapping[str, Operand], merged: Variables) -> tuple[Value, ...]:
    return tuple(value for name, model in merged.items() for value in as_joined(variables.get(name, Unset()), model))


def arrive(edges: Sequence[Edge], merged: Variables) -> s.Label:
    """A label whose values are the temps of `merged`, with the edges pointed at it."""
    label = s.Label(tuple(temp for model in merged.values() for temp in temps_of(model)))
    for edge in edges:
        edge.jump.label, edge.jump.values = label, values_for(edge.operands, merged)
    return label


def needed(frame: Frame, live: Names, variables: Mapping[str, Operand]) -> Names:
    """The live names, and those that calling the functions among them may read."""
    return live.union(closures.captured(frame, (operand for name, operand in variables.items() if name in live)))


def merge(edges: Sequence[Edge], names: Iterable[str], live: Names = frozenset()) -> tuple[s.Label, Variables]:
    """A label for the edges, and new operands for `names`. One that some edges lack is kept only if it is `live`."""
    held = [name for name in names if edges and (name in live or all(name in edge.operands for edge in edges))]
    merged = {name: joined(name, [edge.operands.get(name, Unset()) for edge in edges]) for name in held}
    return arrive(edges, merged), merged


def attempt(frame: Frame, action: Callable[[], Result]) -> Result | None:
    """None if the code that it emits is sure to raise."""
    try:
        return action()
    except Unreachable as stop:
        fault = stop.fault
    except Premature as mistake:
        frame.unit.doubts.append(frame.placed(mistake.problems[0]))
        fault = Unreachable().fault
    frame.require(ops.FALSE, fault)
    return None


class Arm(NamedTuple):
    """One side of a branch, before it is emitted."""

    code: s.Body
    result: Operand | None  # None if control does not reach its end
    variables: Variables
    narrowed: Variables  # by the branch's condition


def arm(frame: Frame, condition: Value, outcome: bool, action: Callable[[], Operand | None]) -> Arm:
    before, narrowed = frame.variables, variants.narrowed(frame.variables, condition, outcome)
    frame.variables = before | narrowed
    try:
        with frame.unit.collect() as code:
            result = attempt(frame, action)
        return Arm(code, result, frame.variables, narrowed)
    finally:
        frame.variables = before


def assigns(frame: Frame, side: Arm) -> bool:
    before = frame.variables | side.narrowed
    return any(operand is not before.get(name) for name, operand in side.variables.items())


def branch(
    frame: Frame, condition: Value, yes: Arm, no: Arm, live: Names | None = None, unlikely: bool = False
) -> Operand | None:
    """Emits the branch, and gives its result. Without `live`, every variable counts as needed."""
    if yes.result is None or no.result is None:
        stops, goes_on = (yes, no) if yes.result is None else (no, yes)
        test = condition if stops is yes else ops.not_(condition)
        frame.emit(s.If(test, stops.code, unlikely=unlikely and stops is yes))
        frame.unit.emit(*goes_on.code)
        frame.variables = goes_on.variables
        return goes_on.result
    first, second = yes.variables | {RESULT: yes.result}, no.variables | {RESULT: no.result}
    for name in yes.narrowed | no.narrowed:
        held = frame.variables[name]
        if all(side.variables.get(name) is side.narrowed.get(name, held) for side in (yes, no)):
            first[name] = second[name] = held
    wanted = first.keys() & second.keys()
    if partial := first.keys() ^ second.keys():
        wanted |= partial if live is None else partial & (needed(frame, live, first) | needed(frame, live, second))
    names = [name for name in first | second if name in wanted]
    changed = [
        name for name in names if first.get(name) is not second.get(name) and first.get(name) != second.get(name)
    ]
    statement, merged = s.If(condition, yes.code, no.code, unlikely, site=frame.site), dict[str, Operand]()
    edges = []
    for code, operands in ((yes.code, first), (no.code, second)) if changed else ():
        with frame.unit.collect() as jump:
            edges.append(leave(frame, operands))
        code += jump
    label, merged = merge(edges, changed, frozenset(changed))
    frame.emit(s.Block(label, [statement]) if changed else statement)
    frame.variables = {name: merged.get(name) or first[name] for name in names}
    return frame.variables.pop(RESULT)


def either(frame: Frame, condition: Value, yes: Arm, no: Arm) -> Operand:
    """A branch within an expression."""
    if (result := branch(frame, condition, yes, no)) is None:
        raise Unreachable
    return result


def choose(frame: Frame, test: Operand, yes: Callable[[], Operand], no: Callable[[], Operand]) -> Operand:
    """Evaluates only one of two operands."""
    if isinstance(test, Literal):
        return yes() if test.number else no()
    condition = truth(test)
    return either(frame, condition, arm(frame, condition, True, yes), arm(frame, condition, False, no))


def switch(frame: Frame, cases: Sequence[tuple[Value, Operand]], action: Callable[[Operand], Operand]) -> Operand:
    """Acts on the one operand whose condition holds."""
    if len(cases) == 1:
        return action(cases[0][1])
    early, late = cases[: len(cases) // 2], cases[len(cases) // 2 :]
    condition = ops.any_of(test for test, _ in early)
    yes = arm(frame, condition, True, lambda: switch(frame, early, action))
    return either(frame, condition, yes, arm(frame, condition, False, lambda: switch(frame, late, action)))
