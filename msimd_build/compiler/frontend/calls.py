"""Calls to functions that are written in the kernel language.

A helper, kernel or extern is compiled once for every way in which its arguments are typed. A closure and the library's
generic functions are expanded in the place of the call, and so is a helper that takes or gives a closure.
"""

import inspect
from dataclasses import replace

from msimd_build.compiler.frontend import arrays, expressions, externs, limits, lists, merging, ufuncs
from msimd_build.compiler.frontend.assignment import conformed
from msimd_build.compiler.frontend.closures import COMPREHENSION, Closure, closures_in
from msimd_build.compiler.frontend.frame import Frame, Specialisation, Unit, Unreachable, is_generic
from msimd_build.compiler.frontend.joining import (
    RESULT,
    abstracted,
    as_joined,
    generalised,
    join,
    temps_of,
    type_key,
)
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    Conflict,
    Definition,
    List,
    ListOf,
    Literal,
    NamedTupleClass,
    Never,
    Nothing,
    OneOf,
    Operand,
    Scalar,
    Tuple,
    TypeName,
    TypeVariable,
    parts,
    weak,
)
from msimd_build.compiler.frontend.scopes import assigned_names
from msimd_build.compiler.frontend.statements import give, suite
from msimd_build.compiler.frontend.variables import bind, refuse_iterator
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import Problem, UserError, error


def call(caller: Frame, callee: Operand, positional: list[Operand], keywords: dict[str, Operand]) -> Operand:
    definition = callee.definition if isinstance(callee, Closure) else callee
    if isinstance(definition, Definition) and not is_generic(definition.module) and definition.name != COMPREHENSION:
        refuse_iterator(Tuple((*positional, *keywords.values())), f"passed to {definition.name}()")
    if isinstance(callee, Closure):
        result = _expand(caller, callee.definition, _arguments(callee.definition, positional, keywords), callee.scope)
    elif not isinstance(callee, Definition):
        result = expressions.called(caller, callee, positional, keywords)
    elif callee.ufunc and not caller.is_at_top:
        result = ufuncs.call(caller, callee, positional, keywords)
    elif is_generic(callee.module):
        result = _expand(caller, callee, _arguments(callee, positional, keywords))
    else:
        result = _call(caller, callee, _arguments(callee, positional, keywords))
    if result == Never():
        raise Unreachable
    return result


def _call(caller: Frame, definition: Definition, arguments: list[Operand]) -> Operand:
    if caller.is_at_top:
        raise error("a function cannot be called in a module's constants", "write the number out")
    if definition.requires is not None:
        raise error(f"{definition.name}() exists only on some CPUs", "call the kernel that it overrides")
    if any(any(closures_in(argument)) for argument in arguments):
        return _expand(caller, definition, arguments)
    frame, unit = _callee_frame(caller, definition), caller.unit
    if definition in frame.callers and definition not in unit.recursive:
        if definition.overrides:
            raise error(f"{definition.name}() has overrides, so it cannot call itself", "move its body to a helper")
        unit.recursive.add(definition)
        unit.is_stale = True
        raise Unreachable
    result, statement, depth = _enter(frame, arguments)
    if any(closures_in(result)) or (_gives_new_list(result, arguments) and _can_expand(definition, unit)):
        return _expand(caller, definition, arguments)
    _require_depth(len(frame.callers) + depth)
    caller.depth = max(caller.depth, depth + 1)
    caller.emit(statement)
    return result


def _gives_new_list(result: Operand, arguments: list[Operand]) -> bool:
    """Each caller may store another type in such a list, so they cannot share one compiled function."""
    given = {each.type.root for argument in arguments for each in parts(argument) if isinstance(each, List)}
    return any(isinstance(each, List) and each.type.root not in given for each in parts(result))


def _can_expand(definition: Definition, unit: Unit) -> bool:
    return not (definition.overrides or definition.options or definition in unit.recursive)


def _callee_frame(caller: Frame, definition: Definition, scope: Frame | None = None) -> Frame:
    options = scope.options if scope and not scope.is_at_top else definition.options or caller.author.options
    frame = Frame(caller.unit, definition.module, definition, options, caller.nesting, caller.lane_index)
    frame.callers, frame.calls, frame.node = caller.callers, caller.calls, definition.node
    if is_generic(definition.module):
        frame.options = caller.options._replace(boundscheck=False, wraparound=False)
    elif caller.author.definition:
        frame.callers += (caller.author.definition,)
        frame.calls += () if definition.name == COMPREHENSION else ((caller.location, definition.name),)
        _require_depth(len(frame.callers))
    return frame


def _arguments(definition: Definition, positional: list[Operand], keywords: dict[str, Operand]) -> list[Operand]:
    """One for each parameter."""
    try:
        bound = signature(definition).bind(*positional, **keywords)
    except TypeError as problem:
        raise error(f"wrong arguments for {definition.name.rstrip('_')}(): {problem}") from None
    bound.apply_defaults()
    return [Tuple(each) if isinstance(each, tuple) else each for each in bound.arguments.values()]


def _expand(caller: Frame, definition: Definition, arguments: list[Operand], scope: Frame | None = None) -> Operand:
    """Compiles the function's body in the place of the call, so that all that is known of the arguments stays known."""
    frame = _callee_frame(caller, definition, scope)
    frame.parent, frame.scope, frame.path = caller, scope, (*caller.path, caller.node, definition.node)
    frame.bindings = dict(scope.bindings) if scope else {}
    if not frame.is_generic:
        if sum(each.node is definition.node for each in frame.callers) >= limits.EXPANSIONS:
            raise error(
                f"{definition.name}() calls itself, but {'is' if scope else 'takes or gives'} a nested function",
                "define the functions at the top of the module, and pass what they need as arguments",
            )
        arguments = _conformed(frame, arguments)
    with caller.unit.collect() as body:
        _bind_parameters(frame, definition, arguments)
        with frame.at(definition.node):
            result = _result(frame, definition, goes_on=suite(frame, definition.node.body))
    caller.unit.emit(*body)
    caller.depth = max(caller.depth, frame.depth)
    return result


def _require_depth(depth: int) -> None:
    if depth > limits.CALL_DEPTH:
        raise error(f"calls nest more than {limits.CALL_DEPTH} deep")


def signature(definition: Definition) -> inspect.Signature:
    declared, Parameter = definition.node.args, inspect.Parameter
    kinds: list[inspect._ParameterKind] = [Parameter.POSITIONAL_ONLY] * len(declared.posonlyargs)
    kinds += [Parameter.POSITIONAL_OR_KEYWORD] * len(declared.args)
    kinds += [Parameter.VAR_POSITIONAL] * bool(declared.vararg)
    kinds += [Parameter.KEYWORD_ONLY] * len(declared.kwonlyargs)
    pairs = zip(definition.formals, kinds, strict=True)
    return inspect.Signature(
        [Parameter(each.name, kind, default=each.default or Parameter.empty) for each, kind in pairs]
    )


def enter(frame: Frame, arguments: list[Operand]) -> tuple[Operand, s.Call, int]:
    """The result of calling the frame's function from outside, the statement that does so, and the depth of the calls
    within.

    What a list holds and what a recursive function returns are needed before they are known. So the function is
    compiled again, until it has assumed nothing that it then found to be wrong.
    """
    unit = frame.unit
    size, mistakes, layouts = unit.size, len(unit.problems), len(unit.layouts)
    while True:
        result, statement, depth = _enter(frame, arguments)
        if not _is_stale(unit):
            unit.problems += unit.doubts
            return Nothing() if result == Never() else result, statement, depth
        unit.size, unit.is_stale, unit.specialisations = size, False, {}
        del unit.problems[mistakes:], unit.doubts[:], unit.layouts[layouts:]


def _is_stale(unit: Unit) -> bool:
    if unit.is_stale or any(_key(assumed) != _key(type.root.item) for type, assumed in unit.layouts):
        return True
    roots = (type.root for type, _ in unit.layouts)
    awaited = [each for each in roots if each.is_awaited and not (each.item or each.stays_empty)]
    for each in awaited:
        each.stays_empty = True
    return bool(awaited)


def _key(operand: Operand | None) -> Operand | None:
    return operand and type_key(operand)


def _enter(frame: Frame, arguments: list[Operand]) -> tuple[Operand, s.Call, int]:
    unit = frame.unit
    given = Tuple((*_conformed(frame, arguments), weak(frame.lane_index) if frame.lane_index else Nothing()))
    if frame.definition in unit.recursive:
        # Constants would give each level a copy of its own.
        inside = generalised("argument", given)
        parameters, values = temps_of(inside), as_joined(given, inside)
    else:
        inside, temps = abstracted(given, "argument")
        parameters, values = list(temps.values()), list(temps)
    assert isinstance(inside, Tuple)
    key = (frame.definition, frame.options, frame.nesting, tuple(frame.bindings.items()), type_key(inside))
    if found := unit.specialisations.get(key):
        unit.grow(found.size)
        unit.doubts += found.doubts
    elif frame.definition in unit.recursive:
        found = _recursive(frame, key, inside, tuple(parameters))
    else:
        frame.path = key
        found = unit.specialisations[key] = _with_overrides(frame, inside, tuple(parameters))
    result, results = abstracted(found.result, "result")
    return result, s.Call(tuple(results.values()), found.function, tuple(values)), found.depth


def _recursive(frame: Frame, key: tuple[object, ...], arguments: Tuple, parameters: tuple[Temp, ...]) -> Specialisation:
    """The calls within get the result that the last compilation found, and at first they get none."""
    assert frame.definition
    unit, function = frame.unit, s.Function(frame.definition.name, parameters, [])
    assumed = unit.results.get(key, Never())
    unit.specialisations[key] = Specialisation(function, assumed, 0, 0, ())
    # The lists that it makes must not get new types for each list that it is passed, since it may pass them on.
    frame.path = (
        *key[:-1],
        *(each.describe() if isinstance(each, List) else type_key(each) for each in arguments.items),
    )
    found = _specialise(frame, frame.definition, arguments, parameters, assumed)
    if found.result != Broken() and type_key(found.result) != type_key(assumed):
        unit.results[key], unit.is_stale = found.result, True
    vars(function).update(vars(found.function), may_recurse=True)
    unit.specialisations[key] = found._replace(function=function)
    return unit.specialisations[key]


def _conformed(frame: Frame, arguments: list[Operand]) -> list[Operand]:
    assert frame.definition
    arguments, formals = list(arguments), frame.definition.formals
    # Arrays settle a type variable first, then typed numbers, and literals last.
    precedence = [isinstance(each, Scalar) + 2 * isinstance(each, Literal) for each in arguments]
    for position in sorted(range(len(formals)), key=precedence.__getitem__):
        if wanted := formals[position].annotation:
            what, argument = f"'{formals[position].name}' of {frame.definition.name}()", arguments[position]
            if formals[position].node is frame.definition.node.args.vararg and isinstance(argument, Tuple):
                wanted = Tuple((wanted,) * len(argument.items))
            arguments[position] = conformed(frame, argument, wanted, what)
    return arguments


def _with_overrides(frame: Frame, arguments: Tuple, parameters: tuple[Temp, ...]) -> Specialisation:
    """Which body a target runs is settled when the call is inlined."""
    assert frame.definition
    base, size = frame.definition, frame.unit.size
    bodies = [_specialise(frame, each, arguments, parameters) for each in (base, *base.overrides)]
    if len(bodies) == 1:
        return bodies[0]
    results = [Nothing() if each.result == Never() else each.result for each in bodies]
    if len({_result_type(each) for each in results if each != Broken()}) > 1:
        with frame.at(base.node):
            raise error(f"{base.name}() and its overrides return different types", "annotate the result of each")
    overrides = [
        (each.requires or frozenset(), body.function) for each, body in zip(base.overrides, bodies[1:], strict=True)
    ]
    function, depth = replace(bodies[0].function, overrides=tuple(overrides)), max(each.depth for each in bodies)
    doubts = tuple(doubt for each in bodies for doubt in each.doubts)
    return Specialisation(function, join(RESULT, results), frame.unit.size - size, depth, doubts)


def _result_type(result: Operand) -> object:
    if isinstance(result, Tuple):
        return tuple(map(_result_type, result.items))
    return result.describe(), tuple(temp.type for temp in temps_of(result))


def _specialise(
    entry: Frame, definition: Definition, arguments: Tuple, parameters: tuple[Temp, ...], assumed: Operand | None = None
) -> Specialisation:
    unit, size, doubts = entry.unit, entry.unit.size, len(entry.unit.doubts)
    *values, lane = arguments.items
    lane_index = lane.value if isinstance(lane, Scalar) else None
    options = definition.options or entry.options
    frame = Frame(unit, definition.module, definition, options, entry.nesting, lane_index, entry.callers, entry.calls)
    frame.bindings, frame.node, frame.path = dict(entry.bindings), definition.node, entry.path
    for formal, argument in zip(definition.formals, values, strict=True):
        if isinstance(argument, Scalar) and isinstance(argument.value, Temp):
            argument.value.name = formal.name
    with unit.collect() as body:
        _bind_parameters(frame, definition, values)
        if definition.extern:
            give(frame, externs.call(frame, definition))
        with frame.at(definition.node):
            result = _result(frame, definition, not definition.extern and suite(frame, definition.node.body), assumed)
    results: tuple[Value, ...] = tuple(abstracted(result, RESULT)[1])
    site = s.Site(definition.module.source.location(definition.node.decorator_list[0]))
    function = s.Function(definition.name, parameters, body, results, site, definition.serial)
    return Specialisation(function, result, unit.size - size, frame.depth, tuple(unit.doubts[doubts:]))


def _bind_parameters(frame: Frame, definition: Definition, arguments: list[Operand]) -> None:
    reassigned = () if frame.is_generic else assigned_names(definition.node.body)
    for formal, argument in zip(definition.formals, arguments, strict=True):
        if isinstance(formal.annotation, TypeName) and isinstance(argument, Scalar):
            frame.declared[formal.name] = formal.annotation
        elif isinstance(formal.annotation, TypeVariable) and isinstance(argument, Scalar):
            frame.declared[formal.name] = TypeName(frame.bindings[formal.annotation])
        if formal.name in reassigned:
            bind(frame, formal.name, argument)
        else:
            frame.variables[formal.name] = argument


def _result(frame: Frame, definition: Definition, goes_on: bool, assumed: Operand | None = None) -> Operand:
    """Brings the returns of the body that has just been emitted together, in a form that holds what was `assumed`."""
    if goes_on:
        _fall_off_the_end(frame, definition)
    elif not frame.returns and definition.returns:
        give(frame, _zeros(frame, definition.returns))  # It always raises, or never ends.
    if not frame.returns:
        return Never()
    body, results = frame.unit.body, [edge.operands[RESULT] for edge in frame.returns]
    # Overrides must agree on the form of the result, and what leaves a serial function must pass through a label.
    is_plain = not (definition.serial or definition.overrides or definition.requires is not None or assumed)
    if is_plain and len(frame.returns) == 1 and body[-1] is frame.returns[0].jump:
        body.pop()
        return results[0]
    result = merging.joined(RESULT, [assumed, *results] if assumed and assumed != Never() else results)
    body[:] = [s.Block(merging.arrive(frame.returns, {RESULT: result}), list(body), site=frame.site)]
    # What the body assigned is out of scope now, for any closure that it has returned.
    cause = "a function with several `return`s cannot give a nested function that uses its variables"
    lost = Conflict(Problem(cause, "end it with one `return`"))
    frame.variables |= dict.fromkeys(assigned_names(definition.node.body) if any(closures_in(result)) else (), lost)
    return result


def _fall_off_the_end(frame: Frame, definition: Definition) -> None:
    if Broken() in [edge.operands[RESULT] for edge in frame.returns]:
        frame.returns.append(merging.leave(frame, {RESULT: Broken()}))
        return
    try:
        give(frame, Nothing())
    except UserError:
        cause = f"{definition.name}() can reach its end without returning a value"
        raise error(cause, "end it with a `return`") from None


def _zeros(frame: Frame, annotation: Operand) -> Operand:
    match annotation:
        case TypeName() | TypeVariable():
            return Literal(False)
        case ArrayOf(element, rank):
            type = frame.bindings.get(element, element.choices[0]) if isinstance(element, TypeVariable) else element
            view = arrays.allocate(frame, [ops.ZERO] * (rank or 1), type, zeroed=False)
            return view if rank else replace(view, true_shape=(ops.ZERO, view.pointer))
        case Tuple(items):
            return Tuple(tuple(_zeros(frame, item) for item in items))
        case NamedTupleClass(fields=fields):
            return Tuple(tuple(_zeros(frame, each.annotation or Nothing()) for each in fields), annotation)
        case ListOf():
            return lists.of(frame, [])
        case OneOf(choices):
            return _zeros(frame, choices[0])
    return annotation
