"""Whole programs: one kernel, with its tables and helpers. The same seed gives the same text."""

import ast
import itertools
import re
from dataclasses import replace

from differential.generator import habits, nests
from differential.generator.draft import Code, Draft, Scope, cast, indented
from differential.generator.expressions import typed
from differential.generator.statements import block, body, lane_operation, observed
from differential.reference.arithmetic import FLOATS, INTEGERS, IllTyped
from differential.reference.interpreter import Interpreter


def generate(seed):
    """A draft knows the types of most expressions but not of all, so the reference has the last word."""
    for attempt in itertools.count():
        draft = Draft(seed, attempt)
        if is_well_typed(source := _kernel(draft)):
            return (draft.chance(0.15) and _generic(draft, source)) or source


def is_well_typed(source):
    try:
        return bool(Interpreter(ast.parse(source)))
    except IllTyped:
        return False


def _generic(draft, source):
    """The same kernel with a TypeVar in place of one type, if it means something for another."""
    arrays = re.findall(r"(\w+): Array\w*\[([iuf]\d+)\]", source[source.index("@kernel") :])
    if not arrays:
        return None
    (array, type), name = draft.pick(*arrays), f"T{draft.seed}"
    definitions, mark, head, body = re.split(r"(@kernel.*\n)(.*\n)", source, maxsplit=1)
    head = re.sub(rf"(?<!\b[nm]: )\b{type}\b", name, head)  # a narrower type might not hold a length
    body = re.sub(rf"\b{type}\b", f"{array}.dtype", re.sub(rf": {type} =", f": {name} =", body))
    if draft.results and draft.chance(0.5):
        test = [f"if {array}.dtype == {type}:", f"    copy = {array}.dtype(1)", "else:", "    copy = 2.5"]
        body = "\n".join([*indented(test), f"{body.rstrip()}, copy", ""])
    others = [other for other in (FLOATS if type in FLOATS else INTEGERS) if other != type]
    for other in draft.random.sample(others, len(others)):
        variable = f'from typing import TypeVar\n{name} = TypeVar("{name}", {type}, {other})\n'
        if is_well_typed(generic := variable + definitions + mark + head + body):
            return generic
    return None


def _kernel(draft):
    scope = Scope(draft)
    if draft.chance(0.15):
        draft.before, scope = block(scope, 1, 1)
    scope = replace(scope, variables=())
    loops = [draft.random.choices(list(_LOOPS), _LOOPS.values())[0](scope) for _ in range(1 + draft.chance(0.05))]
    results = [f"return {', '.join(map(str, draft.results))}"] if draft.results else []
    parameters = ", ".join(f"{name}: {annotation}" for name, annotation in draft.parameters.items())
    options = [f"width={draft.width}"] * bool(draft.width) + ["boundscheck=False"] * draft.chance(0.1)
    options += ["wraparound=True"] * draft.chance(0.1)
    head = [f"@kernel({', '.join(options)})" if options else "@kernel", f"def kernel{draft.seed}({parameters}):"]
    lines = [*draft.before, *(line for loop in loops for line in loop), *results]
    return "\n".join([*draft.definitions, *head, *indented(lines), ""])


def _counting(scope, kind, size):
    """A loop's first line, and its body's scope."""
    draft, index, n = scope.draft, scope.draft.name("i_" if size == "n" else "j"), scope.draft.size(size)
    bounds = n
    if kind != "workgroup" and draft.chance(0.3):
        limit = draft.pick(3, 4, 8, 13, 16, 32, 40, 64, 100, 128, 256)
        bounds = draft.pick(f"1, {n} - 1", f"{n} // 3, {n}", f"0, {n}, 2", f"1, {n}, 3", f"{n} - 1, -1, -1")
        bounds = draft.pick(bounds, bounds, *[f"min({n}, {limit})"] * 2, limit if size == "n" else n)
    inner = scope.counting(size, index)
    if kind != "range":
        inner = replace(inner, variables=(), reductions=[], exits=("continue",))
    return f"for {index} in {kind}({bounds}):", _owning(inner, size) if kind in ("parallel", "workgroup") else inner


def _owning(scope, size):
    return replace(scope, owners=scope.owners | {scope.indices[size]})


def _filling(scope):
    return body(scope, scope.draft.pick(1, 1, 2, 2, 3), scope.draft.pick(0, 0, 1, 1, 2, 3))


def _single(kind):
    def loop(scope):
        head, inner = _counting(scope, kind, "n")
        return [head, *indented(_filling(inner))]

    return loop


def _nest(scope):
    draft = scope.draft
    sizes = draft.pick("mn", "mn", "nm")
    head, outer = _counting(scope, draft.pick("range", "parallel"), sizes[0])
    before, outer = block(outer, draft.pick(0, 0, 1), 0)
    inner_head, inner = _counting(outer, "foreach", sizes[1])
    if draft.chance(0.5):
        return [head, *indented([*before, inner_head, *indented(_filling(inner))])]
    total = cast(draft.name("total"), draft.type([type for type in draft.palette if type != "bool"] or ["i32"]))
    steps = [*body(inner, draft.pick(0, 1), 1), f"{total} += {typed(inner, 2, total.type)}"]
    lines = [*before, f"{total} = {total.type}(0)", inner_head, *indented(steps), *observed(outer, [total])]
    return [head, *indented(lines)]


def _with_lanes(scope):
    scope.draft.width = scope.draft.width or scope.draft.pick(1, 2, 4, 4, 8, 8, 16, 32, 64)
    return replace(_owning(scope, "n"), has_lanes=True, in_step=True)


def _lanes(scope):
    head, outer = _counting(scope, "foreach", "n")
    before, inner = block(_with_lanes(outer), scope.draft.pick(0, 1), 1)
    operation, inner = lane_operation(inner, 0)
    return [head, *indented([*before, *operation, *_filling(inner), *observed(inner, inner.variables)])]


def _workgroup(scope):
    """The work-items take turns to store into a tile and to read it."""
    draft, heads = scope.draft, []
    if draft.chance(0.4):
        head, scope = _counting(scope, draft.pick("range", "parallel"), "m")
        heads.append(head)
    count = draft.pick(draft.size("n"), "n", 1, 8, 20, 64, 96)
    heads.append(f"if n >= {count}:")
    t, tile = draft.name("t"), Code(draft.name("tile"), draft.type())
    inner = replace(_owning(scope.counting("n", t), "n"), variables=(), reductions=[], exits=(), in_step=True)
    first, inner = block(_with_lanes(inner) if draft.chance(0.2) else inner, draft.pick(1, 2), 1)
    reading = replace(inner, arrays=(tile,))
    carried = cast(draft.name("v"), tile.type)
    inner, reading = (each.seeing(carried, assignable=True) for each in (inner, reading))
    work = body(reading, draft.pick(0, 1, 1), 1)
    if work and draft.chance(0.4):
        guard = draft.pick(f"{t} < 5", f"{t} < n // 2", f"{t} == 0", f"{t} == n - 3", f"{t} >= 7")
        work = ["barrier()", f"if {guard}:", *indented(work)]
    exchange = [
        f"{tile}[{t}] = {typed(inner, 1, tile.type)}",
        "barrier()",
        f"{carried} = {tile}[{draft.pick(f'({t} + 1) % {count}', f'{count} - {t} - 1', f'{t} // 2', 0)}]",
        *work,
        "barrier()",
    ]
    around = draft.pick(None, f"for {draft.name('turn')} in range({draft.pick(2, 'n % 4')}):", "if n % 3 != 0:")
    steps = [*first, f"{carried}: {carried.type} = {carried.type}(1)"]
    steps += [*([around, *indented(exchange)] if around else exchange), *observed(inner, inner.variables)]
    lines = [f"{tile} = local({count}, {tile.type})", f"for {t} in workgroup({count}):", *indented(steps)]
    for head in reversed(heads):
        lines = [head, *indented(lines)]
    return lines


_LOOPS = {
    _single("foreach"): 30,
    _single("range"): 12,
    _single("parallel"): 2,
    _single("workgroup"): 1,
    _nest: 7,
    _lanes: 4,
    _workgroup: 4,
    habits.formulas: 18,
    habits.integer_sums: 10,
    habits.pixels: 7,
    habits.stencil: 9,
    habits.shifts_in_place: 5,
    habits.tiles: 2,
    habits.new_arrays: 5,
    nests.sums: 22,
    nests.updates: 14,
    nests.grids: 10,
    nests.searches: 14,
    nests.filters: 9,
    nests.scans: 11,
}
