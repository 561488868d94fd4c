"""Well-typed expressions."""

import math

from differential import edges
from differential.generator.draft import Code, cast, computed
from differential.reference import maths
from differential.reference.arithmetic import BITS, FLOATS, INTEGERS, LIMITS, TYPES
from differential.reference.scalars import named

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
WHOLE = (*INTEGERS, "bool")
SMALL = ("u8", "i8", "u16", "i16")
_ROUNDINGS = ("math.floor({})", "math.ceil({})", "math.trunc({})", "round({})")


def spelt(number):
    text = repr(number) if math.isfinite(number) else str(number).replace("inf", "math.inf").replace("nan", "math.nan")
    return f"({text})" if text.startswith("-") else text


def literal(draft, type):
    number = draft.pick(edges.small, edges.small, edges.edge, edges.mixed)(draft.random, type)
    return spelt(bool(number) if type == "bool" else number)


def constant(draft, type):
    return cast(f"{type}({literal(draft, type)})", type)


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
        return _scalar(draft, type)
    if scope.is_closed and draft.chance(0.85):
        return _scalar(draft, type) if draft.chance(0.5) else constant(draft, type)
    return load(scope, type) or constant(draft, type)


def _scalar(draft, type):
    if type in ("i64", "f64") and draft.chance(0.5):
        weak = "int" if type == "i64" else "float"
        return Code(draft.parameter("scalar", weak), type, named(weak))
    return cast(draft.parameter("scalar", type), type)


def _binary(among, *symbols):
    def form(scope, depth):
        draft, a, symbol = scope.draft, expression(scope, depth, among), scope.draft.pick(*symbols)
        if draft.chance(0.3):
            b = literal(draft, a.type if a.type in FLOATS or (draft.chance(0.7) and a.type != "bool") else "i32")
        else:
            b = expression(scope, depth - draft.pick(0, 1), TYPES if among == FLOATS and draft.chance(0.15) else among)
        template = f"{symbol}({{}}, {{}})" if symbol[0].isalpha() else f"({{}} {symbol} {{}})"
        return computed(template, a, b) if draft.chance(0.75) else computed(template, b, a)

    return form


def _unary(among, *templates):
    return lambda scope, depth: computed(scope.draft.pick(*templates), expression(scope, depth, among))


def _conversion(among):
    return lambda scope, depth: expression(scope, depth + 1 - scope.draft.chance(0.7)).to(scope.draft.type(among))


def _choice(among):
    def form(scope, depth):
        yes = expression(scope, depth, among)
        no = expression(scope, depth - 1, among) if scope.draft.chance(0.7) else constant(scope.draft, yes.type)
        no = literal(scope.draft, yes.type) if scope.draft.chance(0.1) else no
        return computed("({} if {} else {})", yes, Code(condition(scope, depth), "bool"), no)

    return form


def _bitcast(among):
    def form(scope, depth):
        type = scope.draft.type(among)
        alike = [other for other in (*INTEGERS, *FLOATS) if other != type and BITS[other] == BITS[type]]
        source = scope.draft.pick(*alike)
        return cast(f"bitcast({source}({expression(scope, depth)}), {type})", type)

    return form


def _shift(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    amount = draft.pick(1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 63, 64)
    if draft.chance(0.3):
        amount = typed(scope, depth - 1, a.type)
        amount = computed(f"({{}} & {draft.pick(3, 7, 15, 31, 63)})", amount) if draft.chance(0.7) else amount
    return computed(f"({{}} {draft.pick('<<', '>>', '>>')} {{}})", a, amount)


def _division(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    if draft.chance(0.45):
        divisor = draft.pick(
            2, 3, 3, 5, 7, 9, 10, 16, 100, 255, 256, 1000, 65535, 65537, edges.edge(draft.random, a.type)
        )
        divisor = spelt(divisor or 1)
    else:
        b = typed(scope, depth - 1, a.type)
        divisor = computed(draft.pick("({0} | 1)", "max({0}, 1)", "(({0} & 255) + 1)", "({0} if {0} != 0 else 3)"), b)
        divisor = b if draft.chance(0.1) else divisor
    return computed(f"({{}} {draft.pick('//', '%')} {{}})", a, divisor)


def _power(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    exponent = draft.pick(0, 1, 2, 2, 2, 3, 5) if draft.chance(0.9) else computed("({} & 7)", typed(scope, 0, a.type))
    return computed("({} ** {})", a, exponent)


def _bit_count(scope, depth):
    draft, a = scope.draft, expression(scope, depth, INTEGERS)
    return computed(draft.pick("popcount({})", "clz({})", "ctz({})"), a.to(draft.pick(a.type, draft.type(INTEGERS))))


def _masked(scope, depth):
    mask = scope.draft.pick(1, 15, 127, 255, 255, 256, 1023, 32767, 65535)
    return computed("({} & {})", expression(scope, depth, INTEGERS), mask)


def _working(draft):
    """What prepares the operands of an idiom. Most authors leave small integers as they are."""
    type = draft.pick(None, None, None, None, "i32", "u32", "i64", "u64")
    return lambda code: code.to(type or code.type)


def _clamped(scope, depth):
    """Often a saturating sum or difference, or nearly one."""
    draft, type, prepared = scope.draft, scope.draft.type(SMALL), _working(scope.draft)
    a = prepared(expression(scope, depth - 1, (type,)))
    b = prepared(expression(scope, 0, (type if draft.chance(0.8) else draft.type(SMALL),)))
    inner = computed(draft.pick("({} + {})", "({} - {})"), a, b)
    inner = inner if draft.chance(0.6) else typed(scope, depth, inner.type)
    ends = LIMITS[type if draft.chance(0.8) else draft.pick(*SMALL)]
    low, high = (spelt(max(end + draft.pick(0, 0, 0, 0, 0, 1, -1), LIMITS[inner.type][0])) for end in ends)
    forms = ("min(max({0}, {1}), {2})", "max(min({0}, {2}), {1})", "min({0}, {2})", "max({0}, {1})")
    return computed(draft.pick(*forms, *forms, "max(min({0}, {1}), {2})", "abs(min({0}, {2}))"), inner, low, high)


def blend(scope, depth):
    """The shapes that have instructions of their own, for small integers."""
    prepared = _working(scope.draft)
    forms = (
        *("({0} * {1})", "({0} * {1})", "abs({0} - {1})", "abs({0} - {1})", "(({0} - {1}) * ({0} - {1}))"),
        *("(({0} + {1} + 1) >> 1)", "(({0} + {1}) // 2)", "(({0} * {1}) >> 8)", "(({0} * {1}) >> 16)"),
        *("(({0} * {1} + 16384) >> 15)", "(({0} * {2} + {1} * (255 - {2})) // 255)", "({0} * {1} + {2})"),
        *("((77 * {0} + 150 * {1} + 29 * {2} + 128) >> 8)", "({0} * {1} - {0} * {2})", "({0} * 3)"),
    )
    return computed(scope.draft.pick(*forms), *(prepared(expression(scope, depth - 1, SMALL)) for _ in range(3)))


def _fused(scope, depth):
    type = scope.draft.type(FLOATS)
    return computed("fma({}, {}, {})", typed(scope, depth, type), typed(scope, 0, type), typed(scope, 0, type))


def _ratio(scope, depth):
    a = expression(scope, depth, INTEGERS)
    return computed("({} / {})", a, typed(scope, 0, a.type))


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
            return literal(draft, "i32" if a.type == "bool" or draft.chance(0.2) else a.type)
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
        _unary(FLOATS, *_ROUNDINGS): 0.5,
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
        _unary(FLOATS, *_ROUNDINGS): 1,
        _unary(FLOATS, *(f"math.{name}({{}})" for name in maths.UNARY)): 0.5,
        _binary(FLOATS, *(f"math.{name}" for name in maths.BINARY)): 0.1,
        _unary(FLOATS, *(f"({{}} ** {power})" for power in (-1, 0, 0.5, 1, 2, 2, 3, 1.5))): 0.3,
        _unary(FLOATS, "math.copysign(1.5, {})", "math.copysign({}, -1.0)"): 0.4,
        _conversion(FLOATS): 3,
        _choice(FLOATS): 2,
        _bitcast(FLOATS): 0.4,
        _fused: 0.4,
        _ratio: 0.2,
    },
}
