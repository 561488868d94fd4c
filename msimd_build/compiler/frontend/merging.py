"""Where paths of control meet: turns operands into a label's values and back."""

from collections.abc import Sequence
from dataclasses import replace

from msimd_build.compiler.frontend import arrays
from msimd_build.compiler.frontend.frame import Edge, Frame
from msimd_build.compiler.frontend.operands import Broken, Group, Operand, Scalar, View
from msimd_build.compiler.frontend.promotion import Number, assigned, common_type, narrowest
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.errors import UserError, error

# Two arms of at most this many expressions, which cannot fail, are both computed, and one is selected.
_SELECT_SIZE = 120

RESULT = "the result"  # of a function or a conditional expression, held as if it were a variable


def leave(frame: Frame, operands: dict[str, Operand]) -> Edge:
    """Emits a jump, whose label and values are filled in by `arrive`."""
    jump = s.Jump(s.Label())
    frame.emit(jump)
    return Edge(jump, dict(operands), frame.location)


def arrive(label: s.Label, edges: Sequence[Edge], merged: dict[str, Operand]) -> None:
    """Points the edges at the label, and has them set the temps of `merged`."""
    label.values = tuple(value for name, model in merged.items() for value in conform(model, model, name))
    for edge in edges:
        edge.jump.label = label
        edge.jump.values = tuple(
            value for name, model in merged.items() for value in conform(edge.operands.get(name, Broken()), model, name)
        )


def merge(edges: Sequence[Edge], names: Sequence[str]) -> tuple[s.Label, dict[str, Operand]]:
    """A label for the edges, and fresh operands for those of `names` that every edge holds."""
    held = [name for name in names if edges and all(name in edge.operands for edge in edges)]
    merged = {name: fresh(name, [edge.operands[name] for edge in edges]) for name in held}
    label = s.Label()
    arrive(label, edges, merged)
    return label, merged


def fresh(name: str, operands: Sequence[Operand]) -> Operand:
    """New temps that can hold any of the operands."""
    first = operands[0]
    numbers = [operand for operand in operands if isinstance(operand, Number)]
    groups = [operand.items for operand in operands if isinstance(operand, Group)]
    if Broken() in operands:
        return Broken()
    if len(numbers) == len(operands):
        return Scalar(temp(common_type(*numbers), name))
    if len(groups) == len(operands) and len(set(map(len, groups))) == 1:
        return Group(tuple([fresh(name, items) for items in zip(*groups, strict=True)]))
    if isinstance(first, View):
        return arrays.unknown(Origin(name, "merge"), first.element, None if first.true_shape else len(first.shape))
    for operand in operands:
        if operand != first:
            raise _mismatch(name, first, operand)
    return first


def conform(operand: Operand, model: Operand, name: str) -> list[Value]:
    """The operand's values, one for each temp of the model."""
    match model, operand:
        case Broken(), _:
            return []
        case _, Broken():
            return conform(model, model, name)
        case Scalar(), _ if isinstance(operand, Number):
            return [assigned(operand, model.value.type, f"'{name}'")]
        case Group(), Group() if len(model.items) == len(operand.items):
            pairs = zip(operand.items, model.items, strict=True)
            return [value for item, wanted in pairs for value in conform(item, wanted, name)]
        case View(), View() if model.describe() == operand.describe():
            model.origin.sources.append(operand.origin)
            model.origin.partial |= not arrays.is_whole(operand)
            model.origin.displaced |= not arrays.is_leading(operand)
            return arrays.words(operand)
    if operand != model:
        raise _mismatch(name, model, operand)
    return []


def _mismatch(name: str, one: Operand, other: Operand) -> UserError:
    return error(
        f"{name if name == RESULT else repr(name)} is {one.describe()} on one path and {other.describe()} on another",
        "give it one type on every path",
    )


def branch(
    frame: Frame,
    test: s.If,
    held: tuple[dict[str, Operand], dict[str, Operand]],
    size: int,
) -> dict[str, Operand]:
    """Emits an If whose arms both carry on, and returns what is held after it."""
    yes, no = held
    result = {name: operand for name, operand in yes.items() if name in no}
    changed = [name for name in result if yes[name] != no[name]]
    arms = test.then + test.otherwise
    is_cheap = size <= _SELECT_SIZE and not test.unlikely and all(isinstance(each, s.Pin | s.Let) for each in arms)
    if is_cheap and all(_is_numeric(yes[name]) and _is_numeric(no[name]) for name in changed):
        frame.unit.emit(*arms)
        return result | {name: _select(test.condition, yes[name], no[name], name) for name in changed}
    if not changed:
        frame.emit(test)
        return result
    edges = []
    for arm, operands in zip((test.then, test.otherwise), held, strict=True):
        with frame.unit.collect() as jump:
            edges.append(leave(frame, operands))
        arm.extend(jump)
    label, merged = merge(edges, changed)
    test.site = frame.site
    frame.emit(s.Block(label, [test]))
    return result | merged


def _is_numeric(operand: Operand) -> bool:
    return isinstance(operand, Number) or (isinstance(operand, Group) and all(map(_is_numeric, operand.items)))


def _select(condition: Value, yes: Operand, no: Operand, name: str) -> Operand:
    model = fresh(name, [yes, no])
    if isinstance(yes, Group) and isinstance(no, Group):
        return Group(tuple([_select(condition, *pair, name) for pair in zip(yes.items, no.items, strict=True)]))
    assert isinstance(model, Scalar) and isinstance(yes, Number) and isinstance(no, Number)
    value = ops.select(condition, *conform(yes, model, name), *conform(no, model, name))
    return replace(model, value=value, fits=narrowest(yes, no))
