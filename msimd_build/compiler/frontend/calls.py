"""Calls to helpers and kernels, which are inlined, and to bodies in other languages."""

import inspect
from collections.abc import Iterator
from dataclasses import replace

from msimd_build.compiler.frontend import arrays, limits, merging
from msimd_build.compiler.frontend.assignment import bind, conformed
from msimd_build.compiler.frontend.expressions import hidden
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.merging import RESULT
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    Definition,
    Group,
    Literal,
    Nothing,
    Operand,
    Scalar,
    TypeName,
    TypeVariable,
    View,
)
from msimd_build.compiler.frontend.source import assigned_names
from msimd_build.compiler.frontend.statements import give, suite
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.errors import Problem, UserError, error
from msimd_build.targets import Target


def inline(caller: Frame, definition: Definition, positional: list[Operand], keywords: dict[str, Operand]) -> Operand:
    if not caller.definition:
        raise error("a function cannot be called in a module's constants", "write the number out")
    if definition.requires is not None:
        raise error(f"{definition.name}() exists only on some CPUs", "call the kernel that it overrides")
    if any(frame.definition is definition for frame in _callers(caller)):
        raise error(f"{definition.name}() calls itself, and kernels have no recursion", "rewrite it as a loop")
    if len(caller.calls) >= limits.CALL_DEPTH:
        raise error(f"calls nest more than {limits.CALL_DEPTH} deep")
    try:
        bound = signature(definition).bind(*positional, **keywords)
    except TypeError as problem:
        raise error(f"wrong arguments for {definition.name}(): {problem}") from None
    bound.apply_defaults()
    chosen = override_for(definition, caller.unit.target)
    calls = (*caller.calls, (caller.location, definition.name))
    options = chosen.options or caller.options
    frame = Frame(caller.unit, chosen.module, chosen, options, caller, calls, node=chosen.node)
    return run(frame, list(bound.arguments.values()))


def _callers(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.caller


def signature(definition: Definition) -> inspect.Signature:
    declared, Parameter = definition.node.args, inspect.Parameter
    kinds: list[inspect._ParameterKind] = [Parameter.POSITIONAL_ONLY] * len(declared.posonlyargs)
    kinds += [Parameter.POSITIONAL_OR_KEYWORD] * len(declared.args) + [Parameter.KEYWORD_ONLY] * len(
        declared.kwonlyargs
    )
    pairs = zip(definition.formals, kinds, strict=True)
    return inspect.Signature(
        [Parameter(each.name, kind, default=each.default or Parameter.empty) for each, kind in pairs]
    )


def override_for(definition: Definition, target: Target) -> Definition:
    """The most specific body that the target can run."""
    needs = {each: each.requires or frozenset() for each in definition.overrides}
    usable = [each for each in needs if needs[each] <= target.features]
    best = [each for each in usable if not any(needs[each] < needs[other] for other in usable)]
    if len(best) > 1:
        first, second = (each.module.source.location(each.node.decorator_list[0]) for each in best[:2])
        raise UserError(
            Problem(
                f"{best[0].name}() and {best[1].name}() both override {definition.name}() on {target.name}",
                "give one of them the features of both in its `.when(…)`",
                second,
                ((first, "the other override is here"),),
            )
        )
    return best[0] if best else definition


def run(frame: Frame, arguments: list[Operand]) -> Operand:
    """Emits the body of the frame's function, and gives its result."""
    definition = frame.definition
    assert definition
    _bind_parameters(frame, definition, arguments)
    if definition.extern:
        return _call_extern(frame, definition)
    with frame.unit.collect() as body, frame.at(definition.node):
        if definition.serial:
            # Or else what depends on the arguments alone would float out of the block, into every lane.
            frame.variables = {name: hidden(frame, held) for name, held in frame.variables.items()}
        if suite(frame, definition.node.body):
            _fall_off_the_end(frame, definition)
    if not frame.returns:
        frame.emit(s.Block(s.Label(), body))
        return placeholder(frame, definition.returns or Nothing())  # it always raises, or never ends
    if len(frame.returns) == 1 and body[-1] is frame.returns[0].jump and not definition.serial:
        frame.unit.emit(*body[:-1])
        return frame.returns[0].operands[RESULT]
    with frame.at(definition.node):
        label, merged = merging.merge(frame.returns, [RESULT])
    frame.emit(s.Block(label, body, definition.serial))
    return merged[RESULT]


def _bind_parameters(frame: Frame, definition: Definition, arguments: list[Operand]) -> None:
    reassigned = assigned_names(definition.node.body)
    # Arrays settle a type variable first, then typed numbers, and literals last.
    pairs = zip(definition.formals, arguments, strict=True)
    for formal, argument in sorted(
        pairs, key=lambda pair: isinstance(pair[1], Scalar) + 2 * isinstance(pair[1], Literal)
    ):
        if formal.annotation:
            argument = conformed(frame, argument, formal.annotation, f"'{formal.name}' of {definition.name}()")
        if formal.name in reassigned:
            bind(frame, formal.name, argument, stated=formal.annotation is not None)
        else:
            frame.variables[formal.name] = argument


def _fall_off_the_end(frame: Frame, definition: Definition) -> None:
    results = [edge.operands[RESULT] for edge in frame.returns]
    if Broken() in results:
        frame.returns.append(merging.leave(frame, {RESULT: Broken()}))
    elif any(result != Nothing() for result in [*results, definition.returns or Nothing()]):
        raise error(f"{definition.name}() can reach its end without returning a value", "end it with a `return`")
    else:
        give(frame, Nothing())


def _call_extern(frame: Frame, definition: Definition) -> Operand:
    assert definition.extern
    if lanes := frame.unit.lanes:
        raise error(
            f"{definition.name}() has a body in another language, which a `{lanes.kind}` cannot vectorise",
            "call it from a `range` or `parallel` loop",
        )
    words: list[Value] = []
    reads: list[Origin] = []
    writes: list[Origin] = []
    for formal in definition.formals:
        match frame.variables[formal.name]:
            case Scalar(value):
                words.append(value)
            case View() as view:
                if not arrays.has_no_gaps(view):
                    raise error(f"'{formal.name}' of {definition.name}() must be contiguous", "pass whole rows")
                if len(view.shape) > 1:
                    frame.unit.contiguous.append(view.origin)
                words += [arrays.first_element(view).flat(), *view.shape]
                (writes if formal.name in definition.extern.writes else reads).append(view.origin)
    result = placeholder(frame, definition.returns or Nothing())
    returned = temp(result.value.type) if isinstance(result, Scalar) else None
    frame.emit(s.Call(returned, definition.extern.symbol, tuple(words), tuple(reads), tuple(writes)))
    frame.unit.externs.append(definition)
    return Scalar(returned) if returned else result


def placeholder(frame: Frame, annotation: Operand) -> Operand:
    """Zeros of the annotated type."""
    match annotation:
        case TypeName() | TypeVariable():
            return conformed(frame, Literal(False), annotation, "the result")
        case ArrayOf(element, rank):
            type = frame.bindings.get(element, element.choices[0]) if isinstance(element, TypeVariable) else element
            view = arrays.allocate(frame, [ops.ZERO] * (rank or 1), type, zeroed=False)
            return view if rank else replace(view, true_shape=(ops.ZERO, view.pointer))
        case Group(items):
            return Group(tuple(placeholder(frame, item) for item in items))
    return Nothing()
