"""Gives each pointer its origin, by which later passes tell whether two accesses can touch the same memory."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from msimd_build.compiler.analyses import aliasing
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import base_of, origin_of
from msimd_build.compiler.ir.types import I64, POINTER
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import contains, find, passed, rewrite, walk


def trace_arrays(function: s.Function) -> s.Function:
    pointers = [each for each in function.parameters if each.type == POINTER]
    function = _traced(function, {pointer: Origin(pointer.name, "argument") for pointer in pointers})
    return _without_idle_questions(function) if contains(function.body, s.AskLayout) else function


def _without_idle_questions(function: s.Function) -> s.Function:
    """A view differs from a copy only for an argument that is written or returned."""
    shown = {*aliasing.outputs(function.body), *aliasing.returned(function)}

    def answer(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.AskLayout):
            return None
        matters = any(root.kind == "argument" and root in shown for root in origin_of(statement.pointer).roots)
        return None if matters else [as_if_dense(statement)]

    return replace(function, body=rewrite(function.body, answer))


def as_if_dense(question: s.AskLayout) -> s.Let:
    return s.Let(question.result, const(I64, 2**63 - 1), site=question.site)


def mark_aliases(function: s.Function) -> s.Function:
    """The runtime copies an input that overlaps an output, unless they are one view and a pair that is marked here."""
    pairs = aliasing.in_place_pairs(function.body)
    shared = aliasing.indirect(function.body).union(*pairs)
    old = {each: each.origin for each in function.parameters if each.origin}
    inputs = {origin: replace(origin) for origin in old.values()}
    origins = {
        pointer: replace(origin, twins=twins) if twins else inputs[origin]
        for pointer, origin in old.items()
        for twins in [tuple(inputs[source] for source, target in pairs if target is origin)]
    }
    function = replace(function, unaliased=frozenset(each for each, origin in old.items() if origin not in shared))
    return _traced(function, origins) if pairs else function


def _traced(function: s.Function, arguments: dict[Temp, Origin]) -> s.Function:
    made = (each.result for each in walk(function.body) if isinstance(each, s.Allocate | s.Map))
    roots: dict[Value, Origin] = {pointer: Origin(pointer.name, "allocation") for pointer in made}
    roots.update(arguments.items())
    sources: dict[Value, list[Value]] = defaultdict(list)
    for statement in walk(function.body):
        for temp, value in [(statement.result, statement.value)] if isinstance(statement, s.Let) else passed(statement):
            if temp.type == POINTER:
                sources[temp].append(base_of(value))

    def reached(pointer: Value) -> list[Value]:
        """The arrays that it may point into."""
        found = [pointer]
        for each in found:
            found += [source for source in dict.fromkeys(sources[each]) if source not in found]
        return [each for each in found if each in roots or each.op == "table"]

    def merged(temp: Temp) -> Origin:
        return Origin(temp.name, "merge", tuple(roots.get(each) or origin_of(each) for each in reached(temp)))

    _follow_through_memory(function.body, sources, reached)

    class Tracer(Cloner):
        def fresh(self, temp: Temp) -> Temp:
            origin = roots.get(temp) or merged(temp) if temp.type == POINTER else None
            return Temp(temp.type, temp.name, temp.bounds, origin)

    return Tracer().function(function)


def _follow_through_memory(
    body: s.Body, sources: dict[Value, list[Value]], reached: Callable[[Value], list[Value]]
) -> None:
    """A pointer that is loaded from a list may be any that is stored into that list."""
    loads = [each for each in find(body, s.Load) if each.result.type == POINTER]
    stores = [each for each in find(body, s.Store) if each.value.type == POINTER] if loads else []
    has_grown = True
    while has_grown:
        contents: dict[Value, dict[Value, None]] = defaultdict(dict)
        for store in stores:
            for holder in reached(base_of(store.address)):
                contents[holder] |= dict.fromkeys(reached(base_of(store.value)))
        has_grown = False
        for load in loads:
            found = {each: None for holder in reached(base_of(load.address)) for each in contents[holder]}
            has_grown |= len(found) > len(sources[load.result])
            sources[load.result] = list(found)
