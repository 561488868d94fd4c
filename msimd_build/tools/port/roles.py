"""Decides what each function may become: a kernel for some set of types, a helper, or neither."""

import ast
from collections import defaultdict
from pathlib import Path

from msimd_build.tools.port import annotations, signatures
from msimd_build.tools.port.annotations import Annotations, Inexpressible
from msimd_build.tools.port.drafts import Draft, Reason
from msimd_build.tools.port.recording import Recording, Type
from msimd_build.tools.port.signatures import Signature, parameters_of
from msimd_build.tools.port.sources import Sources, lines_of
from msimd_build.tools.port.uses import Place, Uses

_MOST_COPIES, _MOST_NEEDED_COPIES = 24, 128  # of one kernel: with types that were not seen, and without


def assign_role(draft: Draft, uses: Uses, sources: Sources, recording: Recording, prefers_kernels: bool) -> None:
    assert draft.node
    is_called = bool(recording.calls.get(draft.key))
    is_inner = draft.function.decorator == "register_jitable"  # Python runs this as plain Python already.
    is_inlined = draft.function.options.get("inline") == "always"
    may_be_helper = not (is_called or draft.is_ufunc) and bool(draft.callers or uses.by_kernels)
    may_be_helper &= is_inner or is_inlined or not uses.by_python
    wants_kernel = not is_inner and (
        prefers_kernels
        or not may_be_helper
        or not draft.name.startswith("_")
        or draft.function.is_declared
        or ("fastmath" in draft.function.options and any(draft.has_fastmath != c.has_fastmath for c in draft.callers))
    )
    reason = Reason("it was never called", draft.place, is_never_called=True)
    if wants_kernel and any(each.was_seen for each in draft.typings):
        try:
            draft.choices += _kernels(draft, sources, recording)
            reason = Reason(f"it would need more than {_MOST_NEEDED_COPIES} copies, one for each type", draft.place)
        except _Refused as refusal:
            reason = Reason(str(refusal), draft.place)
    elif is_called:
        reason = Reason("Numba ran it as plain Python", draft.place)
    draft.choices += [None] if may_be_helper else []
    if not draft.choices:
        draft.stay(reason)
    for attribute, place in uses.attributes.items():
        draft.stay(Reason(f"its `.{attribute}` is used, which a kernel does not have", place))
    if is_called and not recording.replayable(draft.key):
        draft.stay(Reason("no call of it could be kept, to be replayed: call it with smaller data", draft.place))
    if draft.is_kernel and (first := draft.choices[0]):
        draft.drop_unseen(first.signatures)
    draft.copied = _retyped_parameters(draft)


def other_callers(drafts: list[Draft], sources: Sources, recording: Recording) -> dict[Draft, Place]:
    """For each function, some code that Numba compiled with it and that cannot be ported, such as a test's."""
    by_key = {draft.key: draft for draft in drafts}
    own = {(each.key.module, line) for each in drafts if each.node for line in lines_of(each.node)}
    own |= {each.key[:2] for each in drafts}
    paths = {source.module: source.path for source in sources}
    callers = [(key.module, key.line, each.callees) for key, each in recording.functions.items()]
    typings = (typing for each in recording.typings.values() for typing in each)
    callers += [(each.module, each.line, each.callees) for each in typings if not each.name.startswith("__numba")]
    return {
        by_key[key]: Place(paths.get(module, Path(module)), line)
        for module, line, callees in callers
        for key in callees
        if (module, line) not in own and key in by_key
    }


def like_those_passed(drafts: list[Draft]) -> dict[Draft, Place]:
    """Where a public function was given another, users may give it any that is public and has the same parameters."""

    def required(draft: Draft) -> list[str]:
        assert draft.node
        return [each.arg for each in draft.node.args.args[: len(draft.node.args.args) - len(draft.node.args.defaults)]]

    public = [each for each in drafts if each.node and not each.name.startswith("_")]
    passed = [each for taker in public for each in taker.callees if each.key not in taker.function.callees]
    return {each: each.place for each in public if any(one.node and required(one) == required(each) for one in passed)}


def hidden_difference(draft: Draft, uses: Uses, sources: Sources, overloads: set[str]) -> Reason | None:
    """Why its kernel could behave otherwise, though neither its types nor a replay need show it."""
    for each in (each for each in draft.reach() if each.node):
        assert each.node
        for node in ast.walk(each.node):
            if isinstance(node, ast.Call) and sources.origin(each.source, node.func) in overloads:
                text = f"Numba compiles an `@overload` for {ast.unparse(node.func)}(), and a kernel would not"
                return Reason(text, Place(each.source.path, node.lineno))
            divides = isinstance(getattr(node, "op", None), ast.Div)
            if divides and uses.catches_division and each.function.options.get("error_model") != "numpy":
                return Reason("this expects `ZeroDivisionError`, where a kernel's `/` gives inf", uses.catches_division)
    return None


class _Refused(Exception):
    pass


def _kernels(draft: Draft, sources: Sources, recording: Recording) -> list[Annotations]:
    assert draft.node
    if draft.node.args.vararg:
        raise _Refused("it takes `*args`, which only a helper can")
    results = {
        each: typing.result for typing in draft.typings for each in signatures.without_optionals(typing.parameters)
    }
    for typing in draft.typings:
        if typing.was_seen and (part := _foreign_part(typing.result)):
            raise _Refused(f"it returns {annotations.described(part)}, which a kernel cannot")

    def annotated(choice: list[Signature]) -> Annotations:
        return annotations.annotate(
            choice,
            [results[each] for each in choice],
            _texts(draft, recording),
            lambda name: _name_of_class(name, draft, sources),
            keeps_order=draft.function.is_declared,
            is_ufunc=draft.is_ufunc,
        )

    is_in_order = draft.is_ufunc and draft.function.is_declared
    typings = signatures.reachable_loops(draft.typings, _inputs(draft)) if is_in_order else draft.typings
    choices = signatures.choices(draft.node, typings)
    try:
        every = [annotated(each) for each in choices]
    except Inexpressible as problem:
        name = parameters_of(draft.node)[problem.position].arg
        raise _Refused(f"'{name}' is {annotations.described(problem.type)}, which a kernel cannot take") from None
    fewest = min(each.copies for each in every)
    limit = min(max(_MOST_COPIES, 2 * fewest), _MOST_NEEDED_COPIES)
    return [each for each in dict.fromkeys(every) if each.copies <= limit]


def _inputs(ufunc: Draft) -> int:
    layout = ufunc.function.options.get("layout")
    return layout.partition("->")[0].count("(") if layout else len(ufunc.typings[0].parameters)


def _foreign_part(type: Type) -> Type | None:
    return type if type.kind == "other" else next(filter(None, map(_foreign_part, type.items)), None)


def _texts(draft: Draft, recording: Recording) -> dict[int, list[str]]:
    """For each parameter, the strings that it was given, its default, and those that it is compared with."""
    assert draft.node
    names = [each.arg for each in parameters_of(draft.node)]
    found: dict[int, set[object]] = defaultdict(set)
    for call in recording.calls.get(draft.key, {}).values():
        for place, text in call.texts.items():
            found[names.index(place) if isinstance(place, str) and place in names else _position(place)].add(text)
    for position, default in signatures.defaults_of(draft.node).items():
        found[position].add(default)
    for comparison in (node for each in draft.reach() if each.node for node in ast.walk(each.node)):
        if isinstance(comparison, ast.Compare) and getattr(comparison.left, "id", None) in names:
            constants = (each.value for each in ast.walk(comparison) if isinstance(each, ast.Constant))
            found[names.index(ast.unparse(comparison.left))].update(constants)
    return {position: sorted(each for each in values if isinstance(each, str)) for position, values in found.items()}


def _position(place: int | str) -> int:
    return place if isinstance(place, int) else -1


def _name_of_class(name: str, draft: Draft, sources: Sources) -> str | None:
    """It must be bound before the `def`, whose annotations Python evaluates."""
    assert draft.statement
    later = (each for each in draft.source.tree.body if each.lineno > draft.statement.lineno)
    unbound = {getattr(each, "name", None) for each in later}
    wanted = name.replace(":", ".")
    found = (each for each in sorted(draft.source.globals) if sources.chain(draft.source, (each,))[-1] == wanted)
    return next((each for each in found if each not in unbound), None)


def _retyped_parameters(draft: Draft) -> set[str]:
    """An annotated number keeps its type, whereas Numba lets an assignment change it."""
    assert draft.node
    return {
        parameter.arg
        for typing in draft.typings
        for parameter, type in zip(parameters_of(draft.node), typing.parameters, strict=False)
        if type.kind == "scalar" and parameter.arg not in draft.function.options.get("locals", ())
        if any(each.kind != "optional" and each != type for each in typing.variables.get(parameter.arg, ()))
    }
