"""Updates of variables that belong to the kernel and are among its results."""

import re

from differential.generator.draft import Code, cast, indented
from differential.generator.expressions import WHOLE, blend, condition, constant, expression, literal, typed
from differential.reference.arithmetic import FLOATS, INTEGERS, LIMITS


def update(scope, value=None):
    """Usually of a new variable."""
    draft = scope.draft
    if scope.reductions and not value and draft.chance(0.25):
        return draft.pick(*scope.reductions)(scope, None)
    type = value.type if value else draft.type()
    kinds = {_sum: 6, _extreme: 2, _product: 0.5} | ({} if type in FLOATS else {_bitwise: 1.5})
    kinds |= {} if scope.in_step else {_best: 2}
    scope.reductions.append(reduction := draft.favour(kinds)(draft, type))
    return reduction(scope, value)


def result(draft, type, start=None):
    variable = cast(draft.name("r"), type)
    start = start or (draft.parameter("scalar", type) if draft.chance(0.3) else constant(draft, type))
    is_annotated = type not in ("i32", "i64", "f32", "f64") or draft.chance(0.6)
    draft.before.append(f"{variable}: {type} = {start}" if is_annotated else f"{variable} = {type}({start})")
    draft.results.append(variable)
    return variable


def _folding(draft, type, *symbols):
    if type not in FLOATS and (type != "bool" or symbols[0] in "+*"):
        type = draft.pick(type if type != "bool" else "u8", "i32", "i32", "i64", "i64", "u32", "u64", "i16")
    variable = result(draft, "f64" if type == "f32" and draft.chance(0.2) else type)

    def lines(scope, value):
        if type in FLOATS or type == "bool":
            value = value or typed(scope, draft.pick(0, 1, 2), type)
        elif not value and draft.chance(0.45):
            value = draft.pick(
                blend(scope, 0), blend(scope, 0), Code(condition(scope, 0), "bool"), constant(draft, "u8")
            )
        value = value or expression(scope, draft.pick(0, 0, 1, 2), WHOLE)
        if "u64" in (type, value.type) or value.scalar.may_wrap or draft.chance(0.2):
            value = value.to(type)
        symbol = draft.pick(*symbols)
        if draft.chance(0.6):
            return [f"{variable} {symbol}= {value}"]
        form = "{0} - {1}" if symbol == "-" else draft.pick(f"{{0}} {symbol} {{1}}", f"{{1}} {symbol} {{0}}")
        return _spelt_out(scope, variable, form, value)

    return lines


def _spelt_out(scope, variable, form, value):
    """Only the flow of values makes a reduction, so it may pass through helpers and other variables."""
    draft, update = scope.draft, form.format(variable, value)
    way = draft.pick("plain", "chosen", "helper", "early return", *["before", "after"] * (not scope.in_step))
    other = draft.name("partial")
    match way:
        case "chosen":
            arms = draft.random.sample([f"({update})", variable], 2)
            return [f"{variable} = {arms[0]} if {condition(scope, 0)} else {arms[1]}"]
        case "helper":
            helper = draft.define_helper(["total", "term"], [f"return {form.format('total', 'term')}"])
            return [f"{variable} = {helper}({variable}, {value})"]
        case "early return":
            lines = ["if skips:", "    return total", f"return {form.format('total', 'term')}"]
            helper = draft.define_helper(["total", "term", "skips"], lines)
            return [f"{variable} = {helper}({variable}, {value}, {condition(scope, 0)})"]
        case "before":
            return [f"{other} = {variable}", f"{variable} = {form.format(other, value)}"]
        case "after":
            return [f"{other} = {update}", f"{variable} = {other}"]
    return [f"{variable} = {update}"]


def _sum(draft, type):
    return _folding(draft, type, "+", "+", "+", "-")


def _product(draft, type):
    return _folding(draft, type, "*")


def _bitwise(draft, type):
    return _folding(draft, type, draft.pick("&", "|", "^"))


def _holder(draft, type, is_least):
    """A variable that holds any value of the type, and usually starts out worse than them all."""
    type = "u8" if type == "bool" else type
    wide = draft.pick(type, type, "u64" if type == "u64" else "i64") if type in INTEGERS else type
    worst = ("-math.inf", "math.inf")[is_least] if type in FLOATS else LIMITS[wide][is_least]
    return type, result(draft, wide, f"{wide}({worst})" if draft.chance(0.7) else None)


def _extreme(draft, type):
    function = draft.pick("min", "max")
    type, variable = _holder(draft, type, function == "min")
    chosen = f"({{1}} if {{1}} {'<' if function == 'min' else '>'} {{0}} else {{0}})"
    form = draft.pick(*[f"{function}({{0}}, {{1}})"] * 3, f"{function}({{1}}, {{0}})", chosen)

    def lines(scope, value):
        term, naming = f"{type}({value or typed(scope, 1, type)})", []
        if form == chosen and re.search(r" (if|and|or) ", term):  # two copies of a branch are not seen to be one value
            key = draft.name("key")
            term, naming = key, [f"{key} = {term}"]
        if draft.chance(0.4):
            return naming + _spelt_out(scope, variable, form, term)
        return [*naming, f"{variable} = {form.format(variable, term)}"]

    return lines


def _best(draft, type):
    symbol = draft.pick("<", "<", ">", ">", "<=", ">=")
    type, best = _holder(draft, type, "<" in symbol)
    where = result(draft, "i64", "-1")
    extra = result(draft, draft.type()) if draft.chance(0.3) else None

    def lines(scope, value):
        key = draft.name("key")
        guard = f"{condition(scope, 0)} and " if draft.chance(0.2) else ""
        position = draft.pick(*scope.indices.values(), *scope.indices.values(), literal(draft, "i64"))
        updates = [f"{best} = {key}", f"{where} = {position}"]
        updates += [f"{extra} = {typed(scope, 0, extra.type)}"] if extra else []
        definition = f"{key} = {type}({value or typed(scope, 1, type)})"
        return [definition, f"if {guard}{key} {symbol} {best}:", *indented(updates)]

    return lines
