"""Loops of the shapes that the vectoriser has special code for, which statements picked at random seldom make."""

from dataclasses import replace

from differential.generator import accesses, reductions
from differential.generator.draft import Code, cast, indented
from differential.generator.expressions import condition, expression, typed
from differential.reference.arithmetic import INTEGERS


def begin(scope, kind="foreach"):
    """A loop's first line, its index, and its body's scope."""
    draft, i = scope.draft, scope.draft.name("i_")
    bounds = draft.size("n") if kind != "foreach" else draft.pick(*[draft.size("n")] * 4, "1, n - 1", "min(n, 200)")
    return f"for {i} in {kind}({bounds}):", i, replace(scope.counting("n", i), reductions=[], is_closed=True)


def own_array(draft, role, type):
    """A parameter that nothing else uses."""
    return draft.parameter(role, f"Array{'2D' * (role == 'tiles')}[{type}]", draft.name("use"))


def naming(scope, *operands):
    values = [replace(operand, text=scope.draft.name("v")) for operand in operands]
    return [f"{value} = {operand}" for value, operand in zip(values, operands, strict=True)], scope.seeing(*values)


def inputs(scope, i, types):
    return naming(scope, *(Code(f"{own_array(scope.draft, 'x', type)}[{i}]", type) for type in types))


def _sometimes_guarded(scope, lines):
    return [f"if {condition(scope, 0)}:", *indented(lines)] if scope.draft.chance(0.25) else lines


def _outcome(scope, i, value):
    draft = scope.draft
    if draft.chance(0.3):
        return _sometimes_guarded(scope, reductions.update(scope, value))
    type = draft.pick(value.type, draft.type())
    return [f"{own_array(draft, 'x', type)}[{i}] = {value.to(type)}"]


def formulas(scope):
    draft, (head, i, inner) = scope.draft, begin(scope)
    lines, inner = inputs(inner, i, [draft.type() for _ in range(draft.pick(2, 3, 3))])
    for _ in range(draft.pick(2, 3, 4)):
        lines += _outcome(inner, i, expression(inner, draft.pick(2, 3, 3, 4)))
    return [head, *indented(lines)]


def integer_sums(scope):
    draft, (head, i, inner) = scope.draft, begin(scope)
    types = draft.pick(*[("u8", "i8"), ("u8", "u8"), ("i8", "i8"), ("i16", "i16")] * 2, ("u8", "i16"), ("u16", "i16"))
    terms = ["{a} * {b}"] * 4 + ["abs({a} - {b})", "{a}", "{a} * 3", "({a} - {b}) * ({a} - {b})", "({a} >> 1) * {b}"]
    if draft.chance(0.25):
        types, terms = [draft.pick(*INTEGERS)] * 2, ["popcount({a})", "popcount({type}({a} ^ {b}))"]
    lines, inner = inputs(inner, i, types)
    for _ in range(draft.pick(1, 2)):
        total = reductions.result(draft, draft.pick("i32", "i32", "i64", "i64", "u32", "u64", "i16", "u8"))
        a, b = inner.values[-2:]
        a = a.to("i64") if a.type != "u64" and draft.chance(0.3) else a
        term = draft.pick(*terms, "{a} < {b}", "1").format(a=a, b=b, type=b.type)
        term = (
            term
            if term == "1" or ("u64" not in (total.type, *types) and "u32" not in types and draft.chance(0.7))
            else f"{total.type}({term})"
        )
        lines += _sometimes_guarded(inner, [f"{total} {draft.pick('+', '+', '+', '-')}= {term}"])
    return [head, *indented(lines)]


def pixels(scope):
    draft, (head, i, inner) = scope.draft, begin(scope)
    type = draft.pick(draft.type(), "u8")
    lines, inner = naming(inner, *(Code(place, type) for place in accesses.channels(inner, type, stores=False)))
    if draft.chance(0.4):
        return [head, *indented(lines + _outcome(inner, i, expression(inner, 3)))]
    if type in ("u8", "u16") and draft.chance(0.5):
        low, high = inner.values[-2:]
        word = f"({high} << {draft.pick(4, 8, 16)} {draft.pick('|', '|', '^', '+')} {low})"
        fields = (f"({word} >> {draft.pick(2, 6, 8, 12)} & {draft.pick(63, 255, 1023)})" for _ in range(2))
        named, inner = naming(inner, *(cast(f"{type}({each})", type) for each in fields))
        lines += named
    type = draft.pick(type, type, draft.type())
    lines += [f"{place} = {typed(inner, draft.pick(0, 1, 2), type)}" for place in accesses.channels(inner, type, True)]
    return [head, *indented(lines)]


def _neighbour(scope, i, offset):
    """An element near the iteration's own, with one of the usual ways to handle the edges."""
    draft, type = scope.draft, scope.draft.type()
    x = draft.parameter("x", f"Array[{type}]", False)
    at, n = (
        draft.pick(*[f"({i} + {offset})"] * 3, f"({i} - {offset})", f"(2 * {i} + {offset})"),
        draft.pick("n", f"len({x})"),
    )
    forms = (
        f"{x}[min(max({at}, 0), {n} - 1)]",
        f"{x}[{at} % {n}]",
        f"{x}[{i} // {draft.pick(2, 4, 16, 64)}]",
        f"{x}[min(abs({at}), {n} - 1)]",
        f"{x}[int({draft.pick('f32', 'f64')}({i}) * {draft.pick(0.3, 0.64, 1.0, 1.01)})]",
        f"{x}[min(max(int({i} * {draft.pick(1.9, 2.2, 1e7, draft.parameter('scalar', 'f32'))}), 0), {n} - 1)]",
        f"{x}[{i} * {draft.pick(2, 3, 6)} // 7]",
        f"({x}[{at}] if 0 <= {at} < {n} else {type}(0))",
        f"({type}(1) if {at} < 0 or {at} >= {n} else {x}[{at}])",
        f"{x}[{i} if {i} == 0 or {i} == {n} - 1 else {i} + 1]",
        f"{x}[{i} - 1 if {i} > {offset} and {i} != 0 else {n} - 1]",
    )
    return Code(draft.pick(*forms), type)


def stencil(scope):
    draft, (head, i, inner) = scope.draft, begin(scope)
    offsets = (-1, 1, 2, -17, 40, draft.parameter("offset", "i64"))
    lines, inner = naming(inner, *(_neighbour(inner, i, draft.pick(*offsets)) for _ in range(draft.pick(1, 2, 3))))
    value = expression(inner, 2)
    if draft.chance(0.4):
        j, total = draft.name("j"), draft.name("total")
        bounds = draft.pick("-1, 2", draft.size("m"), "-m, m + 1", f"max(-2, -{i}), min(3, n - {i})")
        term = _neighbour(inner, i, j)
        lines += [f"{total}: {value.type} = {value}", f"for {j} in range({bounds}):"]
        lines.append(f"    {total} = {value.type}({total} + {term.to(value.type)})")
        value = cast(total, value.type)
    return [head, *indented(lines + _outcome(inner, i, value))]


def shifts_in_place(scope):
    """One array is read and written at distances that the compiler must weigh, some of them at run time."""
    draft, (head, i, inner) = scope.draft, begin(scope)
    type, k = draft.type(), draft.parameter("offset", "i64")
    role, places = draft.pick(
        ("padded", [i, f"{i} + {k} + 3", f"{i} + 3", f"{i} + 70", f"n - {i}", f"{k} + 3"]),
        (
            "by3",
            [f"3 * {i}", f"3 * {i} + 1", f"3 * {i} + 2", f"2 * {i}", f"n + {i}", f"2 * n + {i}", f"3 * n - 1 - {i}"],
        ),
    )
    array, lines = own_array(draft, role, type), []
    views = [array] * 3 + [f"{array}[1:]", f"{array}[{k} :]"] * (role == "padded")
    for _ in range(draft.pick(1, 1, 2)):
        loads, inner = naming(inner, Code(f"{draft.pick(*views)}[{draft.pick(*places)}]", type))
        store = f"{array}[{draft.pick(*places)}] = {type}({inner.values[-1]} + {typed(inner, 0, type)})"
        lines += [*loads, *_sometimes_guarded(inner, [store])]
    return [head, *indented(lines)]


def new_arrays(scope):
    """Arrays that the kernel makes, passes from one step to the next, and returns."""
    draft, (head, i, inner) = scope.draft, begin(scope)
    type, (old, new, step) = draft.type(), (draft.name(stem) for stem in ("old", "new", "step"))
    lines = [f"{old} = zeros(n, {type})"]
    loads, inner = inputs(inner, i, [type, draft.type()])
    near, inner = naming(inner, Code(f"{old}[{draft.pick(i, f'n - 1 - {i}', f'({i} + 1) % n')}]", type))
    value = f"{type}({inner.values[-1]} + {typed(inner, 2, type)})"
    fill = [head, *indented([*loads, *near, f"{new}[{i}] = {value}"])]
    make = f"{new} = zeros(n, {type})"
    if head.endswith("foreach(n):"):  # which sets every element
        make = draft.pick(make, f"{new} = empty(n, {type})", f"{new} = empty_like({old})")
    steps = f"for {step} in range({draft.pick(3, 'n % 5', 'n % 5')}):"
    if draft.chance(0.3):
        lines += [f"{new} = zeros(n, {type})", steps, *indented([*fill, f"{old}, {new} = {new}, {old}"])]
    else:
        kept = draft.pick([f"{old} = {new}"], [f"{old} = {new}"], [f"if {step} != 1:", f"    {old} = {new}"])
        lines += [steps, *indented([make, *fill, *kept])]
    draft.results.append(draft.pick(old, old, f"{old}[: n // 2]"))
    return lines


def tiles(scope):
    draft, (head, t, inner) = scope.draft, begin(scope, "workgroup")
    type, row = draft.type(), draft.pick(16, 16, 12)
    lines, inner = naming(inner, Code(f"{own_array(draft, 'tiles', type)}[{t} // {row}, {t} % {row}]", type))
    column = f"{own_array(draft, 'padded', type)}[{t} % {draft.pick(row, 8)}]"
    target = draft.pick(
        f"{own_array(draft, 'tiles', type)}[{t} // {row}, {t} % {row}]", f"{own_array(draft, 'x', type)}[{t}]"
    )
    lines += ["barrier()"] * draft.chance(0.5) + [f"{target} = {type}({column} + {typed(inner, 2, type)})"]
    return [head, *indented(lines)]
