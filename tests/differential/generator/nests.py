"""Plain loops of the shapes that the loop optimiser reorders or puts in lanes: nests, searches, filters and scans."""

from dataclasses import replace

from differential.generator.draft import Code, cast, indented, python_int
from differential.generator.expressions import condition, expression, typed
from differential.generator.habits import begin, inputs, naming, own_array
from differential.reference.arithmetic import FLOATS, INTEGERS

_NUMBERS = (*INTEGERS, *FLOATS)
_EXTENTS = {"n": "n", "m": "m", "k": "n % 11"}
# The role of an array whose axes have these extents.
_ROLES = {"n": "x", "m": "padded", "k": "table", "nm": "rows", "mn": "columns"}
_ROLES |= {"nk": "nk", "kn": "kn", "mk": "mk", "km": "km"}


def _array(draft, axes, type, use):
    return draft.parameter(_ROLES["".join(axes)], f"Array{'2D' * (len(axes) == 2)}[{type}]", use)


def _element(draft, indices, axes, type, use=False):
    return Code(f"{_array(draft, axes, type, use)}[{', '.join(indices[axis] for axis in axes)}]", type)


def _variable(draft, type, start=0):
    """One that the kernel returns."""
    variable = cast(draft.name("r"), type)
    draft.before.append(f"{variable}: {type} = {type}({start})")
    draft.results.append(variable)
    return variable


def _open(scope, order):
    """An index for each extent, and the scope inside all their loops."""
    draft = scope.draft
    draft.size("n"), draft.size("m")
    indices = {axis: draft.name(f"i{axis}_") for axis in order}
    return indices, replace(scope, is_closed=True, reductions=None)


def _head(draft, indices, axis, kind="range"):
    extent = _EXTENTS[axis]
    return f"for {indices[axis]} in {kind}({draft.pick(*[extent] * 8, f'1, {extent}', f'{extent} - 1')}):"


def _nested(heads, lines):
    for head in reversed(heads):
        lines = [head, *indented(lines)]
    return lines


def _term(scope, indices, innermost, type):
    """Lines that load a few elements, and something made of them."""
    draft, others = scope.draft, [axis for axis in indices if axis != innermost]
    shapes = [draft.random.sample([innermost, other], 2) for other in others]
    shapes += [draft.pick([innermost], others, others[:1])] * (len(shapes) < 2 or draft.chance(0.2))
    lines, scope = naming(scope, *(_element(draft, indices, axes, type) for axes in shapes))
    a, b = scope.values[-2:]
    if draft.chance(0.3):
        return lines, typed(scope.seeing(python_int(draft.pick(*indices.values()))), 2, type)
    return lines, f"{type}({draft.pick(*[f'{a} * {b}'] * 3, f'{a} - {b}', f'{a}', f'{b} * {b}', f'max({a}, {b})')})"


def sums(scope):
    """The innermost loop reduces, as in a product of matrices or a table of distances."""
    draft = scope.draft
    *outer, last = order = draft.random.sample("nmk", 3) if draft.chance(0.6) else draft.pick("nm", "mn", "nk")
    (indices, inner), type = _open(scope, order), draft.type(_NUMBERS)
    in_lanes = draft.pick(None, None, last, last, outer[-1])
    heads = [_head(draft, indices, axis, "foreach" if axis == in_lanes else "range") for axis in order]
    totals, steps = [draft.name("total") for _ in range(draft.pick(1, 1, 1, 2))], []
    for total in totals:
        # A second sum may be the same in every iteration of the outer loops.
        loads, term = _term(inner, indices, last, type)
        if total != totals[0] and draft.chance(0.6):
            loads, term = [], _element(draft, indices, [last], type)
        steps += [*loads, draft.pick(*[f"{total} += {term}"] * 4, f"{total} = max({total}, {term})")]
    lines = [*(f"{total}: {type} = {type}(0)" for total in totals), heads[-1], *indented(steps)]
    value = f"{type}({' - '.join(totals)})"
    if len(outer) == 2 and in_lanes != outer[1] and draft.chance(0.25):
        best, where = draft.name("best"), draft.name("where")
        lines += [f"if {value} > {best}:", f"    {best}, {where} = {value}, {indices[outer[1]]}"]
        lines = [f"{best}, {where} = {type}(0), -1", *_nested(heads[1:2], lines)]
        return _nested(heads[:1], [*lines, f"{_element(draft, indices, outer[:1], 'i64', True)} = {where}"])
    if set(outer) == {"n", "m"} and in_lanes not in outer and draft.chance(0.4):
        at = _variable(draft, "i64")
        return _nested(heads[:-1], [*lines, f"{own_array(draft, 'flat', type)}[{at}] = {value}", f"{at} += 1"])
    if in_lanes not in outer and len(outer) == 1 and draft.chance(0.3):
        row = _element(draft, indices, order, type, True)
        again = [_head(draft, indices, last, draft.pick("range", "foreach")), f"    {row} = {type}({row} - {value})"]
        return _nested(heads[:-1], [*lines, *again])
    target = _element(draft, indices, draft.pick(outer, outer, outer[::-1]), type, True)
    return _nested(heads[:-1], [*lines, f"{target} = {value}"])


def updates(scope):
    """Each iteration stores an element, or adds to one, with its axes in any order."""
    draft = scope.draft
    order = draft.random.sample("nmk", 3) if draft.chance(0.4) else draft.pick("nm", "mn")
    (indices, inner), type = _open(scope, order), draft.type(_NUMBERS)
    axes = draft.pick(order[:-1], *(draft.random.sample(order, count) for count in (2, 2, len(order) - 1)))
    kinds = ["foreach" if axis == order[-1] and axis in axes and draft.chance(0.5) else "range" for axis in order]
    loads, term = _term(inner, indices, order[-1], type)
    target = _element(draft, indices, axes, type, True)
    value = f"{type}({target} + {term})" if len(axes) < len(order) or draft.chance(0.2) else term
    heads = [_head(draft, indices, *each) for each in zip(order, kinds, strict=True)]
    store = [f"{target} = {value}"]
    if draft.chance(0.2):
        store = [
            f"if {draft.pick(' != '.join(indices[axis] for axis in order[-2:]), f'{term} > {target}')}:",
            *indented(store),
        ]
    return _nested(heads, [*loads, *store])


def grids(scope):
    """An array is rewritten from its own elements: those nearby, or those of a pivot's row and column."""
    draft, order = scope.draft, scope.draft.pick("nm", "mn")
    (indices, inner), type = _open(scope, order), draft.type(_NUMBERS)
    (i, j), (rows, columns), grid = indices.values(), order, _array(draft, order, type, draft.name("use"))
    if draft.chance(0.35):
        k, factor = draft.name("pivot"), draft.name("factor")
        low, first = draft.pick(*[f"{k} + 1"] * 3, k, 0), draft.pick(*[f"{k} + 1"] * 3, k, 0)
        kind = draft.pick("range", "foreach")
        row = [f"{factor} = {grid}[{i}, {k}]", *[f"{grid}[{i}, {k}] = {type}({factor} + {factor})"] * draft.chance(0.5)]
        row += [f"for {j} in {kind}({first}, {columns}):"]
        row += [f"    {grid}[{i}, {j}] = {type}({grid}[{i}, {j}] - {type}({factor} * {grid}[{k}, {j}]))"]
        return _nested([f"for {k} in range(min(n, m, 4)):", f"for {i} in range({low}, {rows}):"], row)
    offsets = [(down, across) for down in (-1, -1, 0, 0, 1) for across in (-1, -1, 0, 1)]
    near = (Code(f"{grid}[{i} + {down}, {j} + {across}]", type) for down, across in draft.random.sample(offsets, 3))
    loads, inner = naming(inner, *near, _element(draft, indices, draft.pick(*order), type))
    a, b, c, d = inner.values[-4:]
    value = draft.pick(f"{d} + min({a}, {b}, {c})", f"{a} * {d} + {b}", typed(inner, 2, type))
    heads = [f"for {i} in range(1, {rows} - 1):", f"for {j} in range(1, {columns} - {draft.pick(1, 1, 1, 1, 0)}):"]
    return _nested(heads, [*loads, f"{grid}[{i}, {j}] = {type}({value})"])


def _row(scope):
    """The first lines of a loop over one row, its index, and its body's scope."""
    draft, (head, i, inner) = scope.draft, begin(scope, "range")
    head = draft.pick(*[head] * 4, f"for {i} in range(3, n):", f"for {i} in range(n - 1, -1, -1):")
    loads, inner = inputs(replace(inner, reductions=None), i, [draft.type(_NUMBERS) for _ in range(draft.pick(1, 2))])
    return [head, *indented(loads)], i, inner


def _work(scope, i):
    draft, value = scope.draft, expression(scope, 1)
    if draft.chance(0.5):
        return [f"{own_array(draft, 'x', value.type)}[{i}] = {value.to(value.type)}"]
    total = _variable(draft, draft.type(_NUMBERS))
    return [f"{total} = {total.type}({total} + {value.to(total.type)})"]


def searches(scope):
    """A loop that seldom leaves, or seldom changes its state."""
    draft, (lines, i, inner) = scope.draft, _row(scope)
    item, where = inner.values[-1], _variable(draft, "i64", -1)
    other = own_array(draft, "padded", item.type)
    rare = draft.pick(
        f"{item} == {other}[{i}]",
        f"{i} > n // 2 and {condition(inner, 1)}",
        f"{item} > {other}[0] and {item} > {other}[1] and {item} > {other}[{i} + 2]",
    )
    if draft.chance(0.15):
        test = draft.pick(f"{where} < n and not ({other}[{where}] == {other}[n])", f"{where} <= n - 2")
        if draft.chance(0.4):
            start, step = draft.pick((0, "+"), ("n + 70", "-"))
            test = f"{other}[{where}] != {other}[n // 2]"
            return [f"{where} = {start}", f"while {test}:", f"    {where} {step}= 1"]
        inner = replace(scope.counting("n", where.text), is_closed=True)
        work = _work(inner, where) * draft.chance(0.5)
        return [f"{where} = {draft.pick(0, 2)}", f"while {test}:", *indented([*work, f"{where} += 1"])]
    if draft.chance(0.4):
        best = _variable(draft, item.type)
        rare = draft.pick(f"{item} > {best}", f"{item} <= {best}", f"{item} > {best} or {item} != {item}")
        found = [f"{best}, {where} = {item}, {i}", *_work(inner, i) * draft.chance(0.3)]
    else:
        found = [f"{where} = {i}", draft.pick("break", "break", "break", 'raise ValueError("found")')]
    before, after = (_work(inner, i) if draft.chance(0.25) else [] for _ in range(2))
    return lines + indented([*before, f"if {rare}:", *indented(found), *after])


def filters(scope):
    draft, (lines, i, inner) = scope.draft, _row(scope)
    count, item = _variable(draft, draft.pick("i64", "i64", "i64", "i32"), draft.pick(0, 0, 1)), inner.values[-1]
    values = [draft.pick(item, item, python_int(i), expression(inner, 2)) for _ in range(draft.pick(1, 1, 2))]
    targets = [own_array(draft, draft.pick("x", "x", "padded", "halves"), value.type) for value in values]
    if draft.chance(0.2):
        loads, inner = naming(inner, Code(f"{targets[0]}[{i}]", values[0].type))
        lines += indented(loads)
    kept = [f"{target}[{count}] = {value.to(value.type)}" for target, value in zip(targets, values, strict=True)]
    kept = draft.pick(*[[*kept, f"{count} += 1"]] * 4, [f"{count} += 1", *kept], [*kept, f"{count} += 2"])
    test = condition(inner, draft.pick(0, 1))
    return lines + indented(draft.pick([f"if {test}:", *indented(kept)], [f"if {test}:", "    continue", *kept]))


def scans(scope):
    """Each iteration needs what the last one left, in a variable or in an element."""
    draft, (lines, i, inner) = scope.draft, _row(scope)
    type = draft.type(_NUMBERS)
    running, term = _variable(draft, type, draft.pick(0, 1)), typed(inner, draft.pick(0, 0, 2), type)
    forms = ["{0} + {1}"] * 3 + ["max({0}, {1})", "min({1}, {0})", "{0} * {1} + {1}", "{0} - {1}"]
    forms += ["{0} + math.exp({1})", "{0} + math.log({1})"] if type in FLOATS else ["{0} ^ {1}", "{0} | {1}"]
    if draft.chance(0.25):
        change = draft.pick(f"{running} < {term}", f"{running} == {term}")
        use = draft.pick(_work(inner.seeing(running), i), [f"if {change}:", *indented(_work(inner, i))])
        use = draft.pick(use, use, [f"if {change} and {i} > n // 2:", "    break"])
        return lines + indented([*use, f"{running} = {term}"])
    form, out = draft.pick(*forms), own_array(draft, "padded", type)
    if draft.chance(0.25):
        bin = draft.pick(f"{i} + 1", f"i64({inner.values[-1]}) & 63")
        return lines + indented([f"{out}[{bin}] = {type}({form.format(f'{out}[{draft.pick(i, bin)}]', term)})"])
    step = [f"{running} = {type}({form.format(running, term)})"]
    step = [f"if {condition(inner, 0)}:", *indented(step)] if draft.chance(0.2) else step
    store = [f"{out}[{i}] = {running}"]
    return lines + indented(draft.pick(step + store, step + store, store + step, step))
