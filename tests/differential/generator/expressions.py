"""Well-typed expressions."""

import math

from differential import edges
from differential.generator.draft import Code
from differential.reference.arithmetic import (
    BITS,
    FLOATS,
    INTEGERS,
    LIMITS,
    TYPES,
    joined,
    mixes_signs,
    promoted,
    widened,
)

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
WHOLE = (*INTEGERS, "bool")
SMALL = ("u8", "i8", "u16", "i16")


def spelt(number):
    text = repr(number) if math.isfinite(number) else str(number).replace("inf", "math.inf").replace("nan", "math.nan")
    return f"({text})" if text.startswith("-") else text


def literal(draft, type):
    number = draft.pick(edges.small, edges.small, edges.edge, edges.mixed)(draft.random, type)
    return spelt(bool(number) if type == "bool" else number)


def constant(draft, type):
    return Code(f"{type}({literal(draft, type)})", type)


def expression(scope, depth, among=TYPES):
    """Of any of these types."""
    draft = scope.draft
    if depth <= 0 or draft.chance(0.15):
        code = _leaf(scope, among)
    else:
        forms = _FORMS[draft.type(among) in FLOATS]
        code = draft.favour(forms)(scope, depth - 1)
    return code if code.type in among else code.to(draft.type(among))


def typed(scope, depth, type):
    kind = FLOATS if type in FLOATS else WHOLE
    return expression(scope, depth, TYPES if scope.draft.chance(0.2) else kind).to(type)


def _leaf(scope, among):
    from differential.generator.accesses import load  # an index is an expression too

    draft = scope.draft
    known = [value for value in scope.values if value.type in among]
    if "i64" not in draft.palette and draft.chance(0.85):
        known = [value for value in known if value.text not in scope.indices.values()]
    if scope.is_closed and not known:
        return draft.pick(*scope.values).to(draft.type(among))
    if known and draft.chance(0.85 if scope.in_helper or scope.is_closed else 0.45):
        return draft.pick(*known, *known[-2:])
    type = draft.type(among)
    if draft.chance(0.04):
        return constant(draft, type)
    if not scope.in_helper and draft.chance(0.12):
        return Code(draft.parameter("scalar", type), type)
    if scope.is_closed and draft.chance(0.85):
        return Code(draft.parameter("scalar", type), type) if draft.chance(0.5) else constant(draft, type)
    return load(scope, type) or constant(draft, type)


def _pair(scope, depth, among):
    """Two operands that may be combined, and the result's type."""
    draft = scope.draft
    a = expression(scope, depth, among)
    if draft.chance(0.3):
        type = widened(a.type)
        b = literal(draft, a.type if draft.chance(0.7) and a.type != "bool" else type)
    else:
        b = expression(scope, depth - draft.pick(0, 1), TYPES if among == FLOATS and draft.chance(0.15) else among)
        b = b.to(a.type) if b.type in INTEGERS and mixes_signs(a.type, b.type) else b
        type = promoted(a.type, b.type)
    return (a, b, type) if draft.chance(0.75) else (b, a, type)


def _binary(among, *symbols):
    def form(scope, depth):
        a, b, type = _pair(scope, depth, among)
        symbol = scope.draft.pick(*symbols)
        if symbol in "&|^" and all(getattr(side, "type", None) == "bool" for side in (a, b)):
            type = "bool"
        return Code(f"{symbol}({a}, {b})" if symbol.isalpha() else f"({a} {symbol} {b})", type)

    return form


def _unary(among, *templates):
    def form(scope, depth):
        a = expression(scope, depth, among)
        return Code(scope.draft.pick(*templates).format(a), widened(a.type))

    return form


def _conversion(among):
    return lambda scope, depth: expression(scope, depth + 1 - scope.draft.chance(0.7)).to(scope.draft.type(among))


def _choice(among):
    def form(scope, depth):
        yes = expression(scope, depth, among)
        no = expression(scope, depth - 1, among) if scope.draft.chance(0.7) else constant(scope.draft, yes.type)
        no = no.to(yes.type) if mixes_signs(yes.type, no.type) else no
        return Code(f"({yes} if {condition(scope, depth)} else {no})", joined(yes.type, no.type))

    return form


def _bitcast(among):
    def form(scope, depth):
        type = scope.draft.type(among)
        alike = [other for other in (*INTEGERS, *FLOATS) if other != type and BITS[other] == BITS[type]]
        source = scope.draft.pick(*alike)
        return Code(f"bitcast({source}({expression(scope, depth)}), {type})", type)

    return form


def _shift(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    type = widened(a.type)
    amount = draft.pick(1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 63, 64)
    if draft.chance(0.3):
        amount = typed(scope, depth - 1, a.type)
        amount = f"({amount} & {draft.pick(3, 7, 15, 31, 63)})" if draft.chance(0.7) else amount
    return Code(f"({a} {draft.pick('<<', '>>', '>>')} {amount})", type)


def _division(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    if draft.chance(0.45):
        divisor = draft.pick(
            2, 3, 3, 5, 7, 9, 10, 16, 100, 255, 256, 1000, 65535, 65537, edges.edge(draft.random, a.type)
        )
        divisor = spelt(divisor or 1)
    else:
        b = typed(scope, depth - 1, a.type)
        divisor = draft.pick(f"({b} | 1)", f"max({b}, 1)", f"(({b} & 255) + 1)", f"({b} if {b} != 0 else 3)")
        divisor = b if draft.chance(0.1) else divisor
    return Code(f"({a} {draft.pick('//', '%')} {divisor})", widened(a.type))


def _power(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    exponent = draft.pick(0, 1, 2, 2, 2, 3, 5) if draft.chance(0.9) else f"({typed(scope, 0, a.type)} & 7)"
    return Code(f"({a} ** {exponent})", widened(a.type))


def _bit_count(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    return Code(f"i32({draft.pick('popcount', 'clz', 'ctz')}({draft.type(INTEGERS)}({a})))", "i32")


def _masked(scope, depth):
    a = expression(scope, depth, INTEGERS)
    return Code(f"({a} & {scope.draft.pick(1, 15, 127, 255, 255, 256, 1023, 32767, 65535)})", widened(a.type))


def _working_type(draft):
    """Small integers are computed as i32, unless the author converts them."""
    return draft.pick("i32", "i32", "i32", "i32", "u32", "i64", "u64")


def _clamped(scope, depth):
    """Often a saturating sum or difference, or nearly one."""
    draft, type, wide = scope.draft, scope.draft.type(SMALL), _working_type(scope.draft)
    a = expression(scope, depth - 1, (type,)).to(wide)
    b = expression(scope, 0, (type if draft.chance(0.8) else draft.type(SMALL),)).to(wide)
    inner = f"({a} {draft.pick('+', '-')} {b})" if draft.chance(0.6) else typed(scope, depth, wide)
    ends = LIMITS[type if draft.chance(0.8) else draft.pick(*SMALL)]
    low, high = (spelt(max(end + draft.pick(0, 0, 0, 0, 0, 1, -1), LIMITS[wide][0])) for end in ends)
    forms = ("min(max({0}, {1}), {2})", "max(min({0}, {2}), {1})", "min({0}, {2})", "max({0}, {1})")
    form = draft.pick(*forms, *forms, "max(min({0}, {1}), {2})", "abs(min({0}, {2}))")
    return Code(form.format(inner, low, high), wide)


def blend(scope, depth):
    """The shapes that have instructions of their own, for small integers."""
    wide = _working_type(scope.draft)
    a, b, c = (expression(scope, depth - 1, SMALL).to(wide) for _ in range(3))
    forms = (
        *("({a} * {b})", "({a} * {b})", "abs({a} - {b})", "abs({a} - {b})", "(({a} - {b}) * ({a} - {b}))"),
        *("(({a} + {b} + 1) >> 1)", "(({a} + {b}) // 2)", "(({a} * {b}) >> 8)", "(({a} * {b}) >> 16)"),
        *("(({a} * {b} + 16384) >> 15)", "(({a} * {c} + {b} * (255 - {c})) // 255)", "({a} * {b} + {c})"),
        *("((77 * {a} + 150 * {b} + 29 * {c} + 128) >> 8)", "({a} * {b} - {a} * {c})", "({a} * 3)"),
    )
    return Code(scope.draft.pick(*forms).format(a=a, b=b, c=c), wide)


def _fused(scope, depth):
    type = scope.draft.type(FLOATS)
    return Code(f"fma({typed(scope, depth, type)}, {typed(scope, 0, type)}, {typed(scope, 0, type)})", type)


def _ratio(scope, depth):
    a = expression(scope, depth, INTEGERS)
    return Code(f"({a} / {typed(scope, 0, a.type)})", "f64")


def condition(scope, depth):
    draft = scope.draft
    form = draft.pick(*["comparison"] * 6, "test", "test", *["joined", "joined", "not", "chain"] * (depth > 0))
    if form == "joined":
        return f"({condition(scope, depth - 1)} {draft.pick('and', 'or')} {condition(scope, depth - 1)})"
    if form == "not":
        return f"(not {condition(scope, depth - 1)})"
    a = expression(scope, depth - 1)
    if form == "test" and a.type in FLOATS:
        return f"math.{draft.pick('isnan', 'isinf', 'isfinite')}({a})"
    if form == "test":
        return str(a) if a.type == "bool" else f"({a} {draft.pick('& 1', '& 6', '% 3')} {draft.pick('==', '!=')} 0)"

    def other():
        if draft.chance(0.35):
            return literal(draft, widened(a.type) if a.type == "bool" or draft.chance(0.2) else a.type)
        if not scope.in_helper and draft.chance(0.2):
            return draft.parameter("scalar", a.type if a.type in FLOATS else draft.pick(a.type, "i32", "i64", "u64"))
        return expression(scope, depth - 1, FLOATS if a.type in FLOATS else WHOLE)

    start = f"{other()} {draft.pick(*COMPARISONS)} " if form == "chain" else ""
    return f"({start}{a} {draft.pick(*COMPARISONS)} {other()})"


def _truth(scope, depth):
    return Code(condition(scope, depth), "bool")


_FORMS = {
    False: {
        _binary(WHOLE, "+", "-"): 6,
        _binary(WHOLE, "*"): 3,
        _binary(WHOLE, "&", "|", "^"): 3,
        _binary(WHOLE, "min", "max"): 2,
        _unary(WHOLE, "(-{})", "abs({})", "abs({})"): 1.5,
        _unary(INTEGERS, "(~{})"): 0.5,
        _conversion(WHOLE): 3,
        _conversion(INTEGERS): 1,
        _choice(WHOLE): 2,
        _bitcast(INTEGERS): 0.5,
        _shift: 3,
        _division: 2,
        _power: 0.4,
        _bit_count: 1,
        _masked: 1.5,
        _clamped: 1.5,
        blend: 1.5,
        _truth: 1,
    },
    True: {
        _binary(FLOATS, "+", "-", "*"): 8,
        _binary(FLOATS, "/"): 1.5,
        _binary(FLOATS, "//", "%"): 0.15,
        _binary(FLOATS, "min", "max"): 2.5,
        _unary(FLOATS, "(-{})", "abs({})", "math.fabs({})", "math.sqrt({})", "math.sqrt(abs({}))"): 2,
        _unary(FLOATS, "math.floor({})", "math.ceil({})", "math.trunc({})", "round({})"): 1,
        _unary(FLOATS, "math.copysign(1.5, {})", "math.copysign({}, -1.0)"): 0.4,
        _conversion(FLOATS): 3,
        _choice(FLOATS): 2,
        _bitcast(FLOATS): 0.4,
        _fused: 0.4,
        _ratio: 0.2,
    },
}
