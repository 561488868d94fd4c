"""Keeps `ravel` and its like from giving a view where NumPy gives a copy, or the reverse, wherever that would show.

Our new arrays are always in C's order, while NumPy's follow their operands. It shows only if one of the two arrays is
stored into, and the other is then used. The arguments that the source was made from must then come in C's order.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import base_of, origin_of
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import LOOPS, contains, defined_in, find, nested, passed, rewrite, walk
from msimd_build.compiler.transforms.origins import as_if_dense
from msimd_build.errors import UserError

Nested = list[tuple[s.Statement, tuple[s.Statement, ...]]]  # each statement, with those around it

_GAPS = s.Fault("ValueError", "an array must be C-contiguous for reshape(), if it or the result is then stored into")


def settle_aliases(function: s.Function) -> s.Function:
    if not contains(function.body, s.MayAlias, s.MadeLike):
        return function
    statements = list(nested(function.body))
    marks, made = find(function.body, s.MayAlias), find(function.body, s.MadeLike)
    repeated = {each for each, around in statements if any(isinstance(outer, LOOPS) for outer in around)}
    shown = [each for each in marks if _shows(each, function, statements, repeated)]
    hidden = [each for each in marks if each not in shown and not _is_kept(each, function)]
    idle = {question for each in hidden for question in _questions(each, statements)}
    relied_on = {root for each in shown for root in _models(each, made)}

    def settled(statement: s.Statement) -> s.Body | None:
        if isinstance(statement, s.MayAlias) and statement in shown:
            return [s.Check(statement.is_possible, _GAPS, site=statement.site)]
        if isinstance(statement, s.AskLayout) and statement in idle:
            return [as_if_dense(statement)]
        return [] if isinstance(statement, s.MayAlias | s.MadeLike) else None

    as_given = frozenset(position for position, each in enumerate(function.parameters) if each.origin in relied_on)
    return replace(function, body=rewrite(function.body, settled), as_given=as_given)


def _models(mark: s.MayAlias, made: list[s.MadeLike]) -> list[Origin]:
    """The arrays whose order NumPy would pass on to the source."""
    found = [root for root in origin_of(mark.source).roots if root.kind == "allocation"]
    for origin in found:
        for each in (each for each in made if origin in origin_of(each.array).roots):
            if each.is_transposed:
                assert mark.site and each.site
                raise UserError(
                    mark.site.problem(
                        "whether this is a view or a copy depends on the array's order, and a store would show it",
                        "use `.flatten()` for a copy; for a view, make the array with `.copy()`, which is in C's order",
                        (each.site.location, "NumPy may make it in another order than a kernel does"),
                    )
                )
            found += dict.fromkeys(
                root for model in each.models for root in origin_of(model).roots if root not in found
            )
    return found


def _questions(mark: s.MayAlias, statements: Nested) -> Iterator[s.AskLayout]:
    """Those that its call has asked, in order to choose between a view and a copy."""
    for each, _ in reversed(statements[: _position(mark, statements)]):
        if isinstance(each, s.MayAlias):
            return
        if isinstance(each, s.AskLayout) and each.site == mark.site and base_of(each.pointer) is base_of(mark.source):
            yield each


def _is_kept(mark: s.MayAlias, function: s.Function) -> bool:
    """Whether the alias is returned or put in a list, so that the caller may see what it is."""
    own, _ = _followers(mark.alias, function.body)
    kept = [*function.results, *(each.value for each in find(function.body, s.Store))]
    return any(value.type == POINTER and base_of(value) in own for value in kept)


def _shows(mark: s.MayAlias, function: s.Function, statements: Nested, repeated: set[s.Statement]) -> bool:
    own, mixed = _followers(mark.alias, function.body)
    is_argument = any(root.kind == "argument" for root in origin_of(mark.source).roots)
    # Each has True for the alias, and False for the source, which the caller may use if it is theirs.
    stored, used = set[bool](), {False} if is_argument else set()

    def sides(pointer: Value) -> set[bool]:
        if (base := base_of(pointer)) in own:
            return {True, False} if base in mixed else {True}
        if not origin_of(pointer).may_overlap(origin_of(mark.alias)):
            return set()
        return {True, False} if base in loaded else {False}

    later = _after(mark, statements)
    loaded = {each.result for each in later if isinstance(each, s.Load)}  # from a list, which may hold either
    kept = [*function.results, *(each.value for each in later if isinstance(each, s.Store))]
    for value in (value for value in kept if value.type == POINTER):
        used |= sides(value)
    for statement in later:
        # What is read once, before anything is stored, is the same in a view and in a copy.
        if isinstance(statement, s.Load) and not stored and statement not in repeated:
            continue
        if isinstance(statement, s.Load | s.Store):
            (stored if isinstance(statement, s.Store) else used).update(sides(statement.address))
        elif isinstance(statement, s.CallExtern):
            for array in statement.arrays:
                used |= sides(statement.arguments[array.position])
                stored |= sides(statement.arguments[array.position]) if array.is_written else set()
    return any((not side) in used for side in stored)


def _after(mark: s.MayAlias, statements: Nested) -> list[s.Statement]:
    """What may run after it, while its source is the same array."""
    position = _position(mark, statements)
    _, around = statements[position]
    is_new = origin_of(mark.source).kind == "allocation"
    loops = [
        each
        for each in around
        if isinstance(each, LOOPS) and not (is_new and base_of(mark.source) in defined_in([each]))
    ]
    return [*walk(list(loops[:1])), *(each for each, _ in statements[position:])]


def _position(mark: s.MayAlias, statements: Nested) -> int:
    return next(position for position, (each, _) in enumerate(statements) if each is mark)


def _followers(pointer: Value, body: s.Body) -> tuple[list[Value], set[Value]]:
    """The variables that may hold it, and those among them that may hold something else."""
    sources: dict[Value, set[Value]] = defaultdict(set)
    for statement in walk(body):
        for temp, value in [(statement.result, statement.value)] if isinstance(statement, s.Let) else passed(statement):
            if temp.type == POINTER and base_of(value).op != "const":
                sources[temp].add(base_of(value))
    found = [pointer]
    for each in found:
        found += [temp for temp, given in sources.items() if each in given and temp not in found]
    mixed = [each for each in found[1:] if not sources[each].issubset(found)]
    for each in mixed:
        mixed += [temp for temp in found[1:] if each in sources[temp] and temp not in mixed]
    return found, set(mixed)
