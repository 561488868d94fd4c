"""Statements. Each form gives its lines and the scope that follows them, or None where it does not apply."""

from dataclasses import replace

from differential.generator import accesses, reductions
from differential.generator.draft import Code, Scope, cast, computed, indented, python_int
from differential.generator.expressions import WHOLE, condition, expression, typed
from differential.reference.arithmetic import FLOATS, INTEGERS


def block(scope, count, depth):
    """`depth` is how much further it may nest."""
    lines = []
    while count:
        forms = _SIMPLE | _COMPOUND if depth > 0 else _SIMPLE
        if made := scope.draft.favour(forms)(scope, depth - 1) if scope.draft.chance(0.95) else _definition(scope, 0):
            lines, scope, count = lines + made[0], made[1], count - 1
    return lines, scope


def body(scope, count, depth):
    """A block that ends by making what it computed visible."""
    lines, inner = block(scope, count, depth)
    lines += observed(inner, inner.variables[len(scope.variables) :])
    if lines and lines[-1].endswith("continue"):
        lines += observed(inner, [expression(inner, 1)])
    return lines


def observed(scope, values):
    lines = []
    for value in values[-3:]:
        if scope.reductions is not None and scope.draft.chance(0.25):
            lines += reductions.update(scope, value)
        elif place := accesses.place(scope, value.type):
            lines.append(f"{place} = {value}")
        elif targets := [other for other in scope.variables if other not in values]:
            target = scope.draft.pick(*targets)
            lines.append(f"{target} = {target.type}({target} + {value.to(target.type)})")
    return lines


def _size(draft):
    return draft.pick(0, 1, 1, 2, 2, 3)


def _defining(scope, text, type):
    variable = cast(scope.draft.name("v"), type)
    return [f"{variable}: {type} = {text}"], scope.seeing(variable, assignable=True)


def _definition(scope, depth):
    value = expression(scope, _size(scope.draft))
    return _defining(scope, value, value.type)


def _definition_on_both_sides(scope, depth):
    draft = scope.draft
    variable = cast(draft.name("v"), draft.type())
    yes, no = (
        [*body(scope, draft.pick(0, 0, 1), depth), f"{variable} = {variable.type}({expression(scope, 1)})"]
        for _ in range(2)
    )
    lines = [f"if {condition(scope, 1)}:", *indented(yes), "else:", *indented(no)]
    return lines, scope.seeing(variable, assignable=True)


def _view(scope, depth):
    if scope.in_helper:
        return None
    view = Code(scope.draft.name("view"), scope.draft.type())
    return [f"{view} = {accesses.view(scope, view.type)}"], replace(scope, arrays=(*scope.arrays, view))


def _updating(scope, target, type):
    draft = scope.draft
    symbols = ("+", "-", "*") if type in FLOATS else ("&", "|", "^") if type == "bool" else "+++-*&|^"
    return f"{target} {draft.pick(*symbols)}= {typed(scope, draft.pick(0, 0, 1, 2), type)}"


def _assignment(scope, depth):
    draft = scope.draft
    if not scope.variables:
        return None
    a, b = (draft.pick(*scope.variables, *scope.variables[-2:]) for _ in range(2))
    if a != b and draft.chance(0.15):
        return [f"{a}, {b} = {b.to(a.type)}, {typed(scope, 1, b.type)}"], scope
    return [_updating(scope, a, a.type) if draft.chance(0.5) else f"{a} = {typed(scope, _size(draft), a.type)}"], scope


def _stored(scope, type):
    """A store narrows an integer without being asked."""
    depth = _size(scope.draft)
    return (
        expression(scope, depth, WHOLE) if type in INTEGERS and scope.draft.chance(0.7) else typed(scope, depth, type)
    )


def _store(scope, depth):
    place = accesses.place(scope, type := scope.draft.type())
    return place and ([f"{place} = {_stored(scope, type)}"], scope)


def _update(scope, depth):
    place = accesses.place(scope, type := scope.draft.type())
    return place and ([_updating(scope, place, type)], scope)


def _channel_stores(scope, depth):
    places = accesses.channels(scope, type := scope.draft.type(), stores=True)
    return places and ([f"{place} = {typed(scope, scope.draft.pick(0, 1), type)}" for place in places], scope)


def _channel_loads(scope, depth):
    lines = []
    for place in accesses.channels(scope, type := scope.draft.type(), stores=False):
        line, scope = _defining(scope, place, type)
        lines += line
    return lines and (lines, scope)


def _reduction(scope, depth):
    return scope.reductions is not None and (reductions.update(scope), scope)


def _failure(scope, depth):
    draft = scope.draft
    rare = f"{typed(scope, 1, 'u8')} == {draft.random.randrange(256)} and {condition(scope, 0)}"
    if draft.chance(0.5):
        return [f'assert not ({rare}), "{draft.name("claim ")}"'], scope
    return [f"if {rare}:", f'    raise {draft.pick("ValueError", "OverflowError")}("{draft.name("fault ")}")'], scope


def _returning(scope):
    return f"return {', '.join(f'{type}({expression(scope, 1)})' for type in scope.returns)}"


def _exit(scope, depth):
    draft = scope.draft
    if not (ways := [*scope.exits, *["return"] * scope.in_helper]):
        return None
    way = draft.pick(*ways)
    lines = [*body(scope, draft.pick(0, 0, 1), 0), _returning(scope) if way == "return" else way]
    return [f"if {condition(scope, 1)}:", *indented(lines)], scope


def _branch(scope, depth):
    draft = scope.draft
    heads = [f"{word} {condition(scope, draft.pick(0, 1, 1, 2))}:" for word in ["if", *["elif"] * draft.chance(0.2)]]
    heads += ["else:"] * draft.chance(0.5)
    return [line for head in heads for line in (head, *indented(body(scope, draft.pick(1, 1, 2), depth)))], scope


def _same_store_on_both_sides(scope, depth):
    if not (place := accesses.place(scope, type := scope.draft.type())):
        return None
    yes, no = (f"    {place} = {_stored(scope, type)}" for _ in range(2))
    return [f"if {condition(scope, 1)}:", yes, "else:", no], scope


def _loop(scope, depth, make_head):
    """Something is carried round it."""
    draft = scope.draft
    type = draft.type() if draft.chance(0.7) else "i64"
    before, scope = _defining(scope, typed(scope, 0, type) if draft.chance(0.5) else f"{type}(0)", type)
    carried = scope.variables[-1]
    head, inner = make_head(replace(scope, exits=("break", "break", "continue")))
    steps = [body(inner, draft.pick(0, 1, 1, 2), depth), [_updating(inner, carried, carried.type)], _exit(inner, 0)[0]]
    steps = steps[: draft.pick(2, 2, 3)]
    draft.random.shuffle(steps)
    return [*before, *head, *indented(line for step in steps for line in step)], scope


def _for(scope, depth):
    def head(inner):
        draft, j = inner.draft, inner.draft.name("j")
        few = f"({typed(inner, 0, 'i32')} & 7)"
        if not inner.in_helper and draft.chance(0.12):
            item = Code(j, draft.type())
            return [f"for {item} in {accesses.view(inner, item.type)}[:9]:"], inner.seeing(item)
        if (i := inner.indices.get("n")) and draft.chance(0.15):
            n = draft.size("n")
            bounds = draft.pick(f"{i}, min({i} + 3, {n})", f"max({i} - 2, 0), {i}", f"{i}, min({n}, 20)", f"{i} % 4")
            return [f"for {j} in range({bounds}):"], inner.counting("n", j)
        if not inner.in_helper and "m" not in inner.indices and draft.chance(0.6):
            m = draft.size("m")
            bounds = draft.pick(m, m, m, f"1, {m}", f"{m} - 1, -1, -1", f"min({m}, {few})", f"{few}, {m}", f"0, {m}, 2")
            return [f"for {j} in range({bounds}):"], inner.counting("m", j)
        far = typed(inner, 0, "i64")
        bounds = draft.pick(2, 3, 4, 9, "-1, 2", few, few, f"{few}, 5", f"{few}, -2, -3", f"0, 9, {few} + 1")
        bounds = f"({far} >> 1), ({far} >> 1) + {few}" if draft.chance(0.15) else bounds
        return [f"for {j} in range({bounds}):"], inner.seeing(python_int(j))

    return _loop(scope, depth, head)


def _while(scope, depth):
    def head(inner):
        draft, trips = inner.draft, inner.draft.name("trips")
        tests = [f"{trips} < {draft.pick(2, 5, 11)}", condition(inner, 1)]
        draft.random.shuffle(tests)
        return [f"{trips} = 0", f"while {' and '.join(tests)}:", f"    {trips} += 1"], inner.seeing(python_int(trips))

    return _loop(scope, depth, head)


def _search(scope, depth):
    """Its ends are 64 bits wide, and usually small."""
    draft = scope.draft
    low, high, middle = (draft.name(stem) for stem in ("low", "high", "middle"))
    if scope.in_helper or draft.chance(0.4):
        ends = [f"{typed(scope, 0, 'i64')} >> {draft.pick(2, 30, 33, 36, 50)}" for _ in range(2)]
        test = condition(scope.seeing(python_int(middle)), 0)
    else:
        array = draft.parameter("padded", f"Array[{(type := draft.type())}]")
        ends, test = [0, f"len({array})"], f"{array}[{middle}] < {typed(scope, 0, type)}"
    halfway = draft.pick(f"({low} + {high}) // 2", f"({low} + {high}) >> 1", f"{low} + ({high} - {low}) // 2")
    step = [f"{middle} = {halfway}", f"if {test}:", f"    {low} = {middle} + 1", "else:", f"    {high} = {middle}"]
    lines = [f"{low} = {ends[0]}", f"{high} = {ends[1]}", f"while {low} < {high}:", *indented(step)]
    return lines, scope.seeing(python_int(low), assignable=True)


def _call(scope, depth):
    draft = scope.draft
    arguments = [expression(scope, 1) for _ in range(draft.pick(1, 2, 3))]
    is_annotated = draft.chance(0.5)
    formals = [(cast if is_annotated else Code)(draft.name("p"), argument.type) for argument in arguments]
    heads = [f"{formal}: {formal.type}" if is_annotated else formal.text for formal in formals]
    arguments = [argument if is_annotated else argument.to(argument.type) for argument in arguments]
    inner = Scope(draft, tuple(formals), returns=tuple(draft.type() for _ in range(draft.pick(1, 1, 2))))
    inner = replace(inner, has_lanes=scope.has_lanes)
    if not scope.in_helper and draft.chance(0.3):
        array = Code(draft.name("p"), draft.type())
        arguments.append(draft.parameter("padded", f"Array[{array.type}]") + draft.pick("", "", "[3:]", "[1:-2]"))
        heads, inner = [*heads, array.text], replace(inner, arrays=(array,))
    lines, inner = block(inner, draft.pick(0, 1, 2), depth)
    lines += [*(_exit(inner, 0)[0] if draft.chance(0.6) else []), _returning(inner)]
    name = draft.define_helper(heads, lines)
    results = [cast(draft.name("v"), type) for type in inner.returns]
    declarations = [f"{result}: {result.type} = {result.type}(0)" for result in results]
    call = f"{', '.join(map(str, results))} = {name}({', '.join(map(str, arguments))})"
    return [*declarations, call], scope.seeing(*results, assignable=True)


def lane_operation(scope, depth):
    if not scope.has_lanes:
        return None
    draft, value = scope.draft, expression(scope, 1)
    lane = draft.pick(f"lane_id() ^ {draft.pick(1, 2, 5)}", "lane_id() + 1", typed(scope, 0, "i32"), "lane_count() - 1")
    options = (
        (f"shuffle({value.type}({value}), ({lane}) & {draft.width - 1})", value.type),
        (f"broadcast({value.type}({value}), {draft.random.randrange(draft.width)})", value.type),
        (f"{draft.pick('lane_sum', 'lane_scan')}({value})", computed("({0} + {0})", value).type),
        (f"{draft.pick('lane_sum', 'lane_scan')}({value})", computed("({0} + {0})", value).type),
        (f"{draft.pick('lane_any', 'lane_all')}({condition(scope, 1)})", "bool"),
    )
    return _defining(scope, *draft.pick(*options))


_SIMPLE = {
    _definition: 3,
    _assignment: 4,
    _store: 5,
    _update: 2,
    _channel_stores: 0.7,
    _channel_loads: 0.7,
    _reduction: 5,
    _view: 0.5,
    _failure: 0.4,
    _exit: 1,
    lane_operation: 8,
}
_COMPOUND = {
    _branch: 5,
    _definition_on_both_sides: 1.5,
    _same_store_on_both_sides: 0.7,
    _for: 2.5,
    _while: 1.5,
    _search: 0.4,
    _call: 1.5,
}
