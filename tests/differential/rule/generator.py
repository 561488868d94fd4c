"""Kernels that CPython and Numba can run too, written with no thought for types.

A kernel is one loop whose body is a few unrelated pieces, each with an output of its own. Pieces are drawn at random,
and those that break a rule of the language, or that NumPy cannot run at all, are drawn again.
"""

import ast
from dataclasses import dataclass, field

from differential import edges
from differential.arguments import arguments_for
from differential.generator.draft import Draft, indented
from differential.generator.expressions import COMPARISONS, spelt
from differential.reference import maths
from differential.reference.arithmetic import FLOATS, INTEGERS, TYPES, IllTyped
from differential.reference.interpreter import Interpreter
from differential.rule.pythons import with_numpy

PIECES = 4
WHOLE, REAL = (*INTEGERS, "bool"), FLOATS


@dataclass
class Piece:
    before: list = field(default_factory=list)
    body: list = field(default_factory=list)
    results: list = field(default_factory=list)
    helpers: list = field(default_factory=list)


class Writer:
    """Expressions lean to a kind, WHOLE or REAL, but nothing here knows their types."""

    def __init__(self, draft, piece, names=(), in_helper=False):
        self.draft, self.piece, self.names, self.in_helper = draft, piece, list(names), in_helper

    def kind(self):
        return REAL if self.draft.type(TYPES) in REAL or self.draft.chance(0.25) else WHOLE

    def type(self, kind):
        return self.draft.pick(*kind) if self.draft.chance(0.15) else self.draft.type(kind)

    def literal(self, kind):
        draft = self.draft
        if kind is REAL and draft.chance(0.7):
            return spelt(draft.pick(0.0, -0.0, 0.5, 0.1, 1.0, 2.0, -1.5, 1e-3, 255.0, edges.edge(draft.random, "f64")))
        return spelt(draft.pick(0, 0, 1, 1, 2, 3, 7, 100, 255, -1, edges.edge(draft.random, draft.type(INTEGERS))))

    def leaf(self, kind):
        draft, type = self.draft, self.type(kind)
        if self.names and (self.in_helper or draft.chance(0.5)):
            return draft.pick(*self.names)
        if draft.chance(0.75):
            return f"{draft.parameter('x', f'Array[{type}]')}[i]"
        if draft.chance(0.4):
            return draft.parameter("scalar", type)
        if kind is REAL:
            return draft.parameter("scalar", "float")
        return draft.pick("i", "n", draft.parameter("scalar", "int"))

    def operand(self, kind, depth):
        if self.draft.chance(0.25):
            return self.literal(kind)
        return self.expression(self.kind() if kind is REAL and self.draft.chance(0.4) else kind, depth)

    def pair(self, kind, depth):
        pair = self.expression(kind, depth), self.operand(kind, depth - self.draft.pick(0, 1))
        return pair if self.draft.chance(0.7) else pair[::-1]

    def condition(self, depth=0):
        draft = self.draft
        if depth > 0 and draft.chance(0.2):
            return draft.pick("({} and {})", "({} or {})", "(not {})").format(self.condition(), self.condition())
        if draft.chance(0.1):
            return f"math.{draft.pick('isnan', 'isinf', 'isfinite')}({self.expression(REAL, depth)})"
        a, b = self.pair(self.kind(), depth)
        return f"({a} {draft.pick(*COMPARISONS)} {b})"

    def expression(self, kind, depth):
        draft = self.draft
        if depth <= 0:
            return self.leaf(kind)
        form, depth = draft.favour(_FORMS[kind]), depth - 1
        blanks = {
            "{a}": lambda: self.expression(kind, depth),
            "{any}": lambda: self.expression(self.kind(), depth),
            "{real}": lambda: self.expression(REAL, depth),
            "{test}": lambda: self.condition(depth),
            "{type}": lambda: self.type(kind),
            "{count}": lambda: str(draft.pick(1, 1, 2, 4, 7, 8, 16, 24, 31, 32, 63)),
            "{function}": lambda: draft.pick(*(name for name in maths.UNARY if name != "cbrt")),
        }
        if "{left}" in form:
            left, right = self.pair(kind, depth)
            form = form.replace("{left}", left).replace("{right}", right)
        for blank, fill in blanks.items():
            while blank in form:
                form = form.replace(blank, fill(), 1)
        return form

    def start(self, kind):
        """What a variable begins as."""
        draft, type = self.draft, self.type(kind)
        return draft.pick(self.literal(kind), f"{type}({draft.pick(0, 0, 1)})", draft.parameter("scalar", type))

    def assignment(self, name, kind):
        draft = self.draft
        kind = self.kind() if draft.chance(0.3) else kind
        symbol = draft.pick("", "", "", "+", "+", "-", "*", draft.pick("/") if kind is REAL else draft.pick(*"&|^"))
        return f"{name} {symbol}= {self.operand(kind, draft.pick(0, 0, 1))}"

    def changes(self, name, kind, depth=1):
        """Statements that give a variable other values, and so perhaps other types."""
        draft = self.draft
        form = draft.pick("plain", *("if", "if", "else", "for", "for", "while") * depth)
        if form == "plain":
            return [self.assignment(name, kind)]
        body = indented(self.changes(name, kind, draft.chance(0.2)))
        if form in ("for", "while") and draft.chance(0.3):
            leave = [f"if {self.condition()}:", f"    {draft.pick('break', 'continue')}", self.assignment(name, kind)]
            body += indented(leave)
        if form == "for":
            return [
                f"for {draft.name('j')} in range({draft.pick(2, 'i % 3', 'n % 4') if not self.in_helper else 2}):",
                *body,
            ]
        if form == "while":
            trips = draft.name("trips")
            return [f"{trips} = 0", f"while {trips} < 2 and {self.condition()}:", f"    {trips} += 1", *body]
        otherwise = ["else:", *indented(self.changes(name, kind, 0))] if form == "else" else []
        return [f"if {self.condition()}:", *body, *otherwise]

    def store(self, value):
        """The output's type is chosen once the value's is known."""
        self.piece.body.append(f"{self.draft.name('x_out')}[i] = {value}")


_SHARED_FORMS = {
    **dict.fromkeys(["({left} + {right})", "({left} - {right})", "({left} * {right})"], 3),
    **dict.fromkeys(["min({left}, {right})", "max({left}, {right})", "({left} if {test} else {right})"], 1.5),
    **dict.fromkeys(["({left} // {right})", "({left} % {right})", "(-{a})", "abs({a})", "({a} ** 2)"], 0.6),
    **dict.fromkeys(["({left} or {right})", "({left} and {right})", "(+{a})", "max({left}, {right}, {a})"], 0.2),
    "{type}({any})": 3,
}
_FORMS = {
    WHOLE: {
        **_SHARED_FORMS,
        **dict.fromkeys(["({left} & {right})", "({left} | {right})", "({left} ^ {right})", "(~{a})"], 1),
        **dict.fromkeys(["({a} << {count})", "({a} >> {count})"], 1.5),
        **dict.fromkeys(["({a} << ({a} & 15))", "({a} >> ({a} & 31))", "({a} ** ({a} & 3))"], 0.3),
        **dict.fromkeys(["math.floor({any})", "math.ceil({real})", "round({any})", "int({any})"], 0.6),
        "math.trunc({real})": 0.2,
        "{test}": 1.5,
    },
    REAL: {
        **_SHARED_FORMS,
        "({left} / {right})": 2,
        **dict.fromkeys(["math.floor({a})", "math.ceil({a})", "round({a})", "float({any})", "({any} / {any})"], 0.5),
        **dict.fromkeys(["math.sqrt(abs({any}))", "math.fabs({any})", "math.copysign({left}, {right})"], 0.5),
        **dict.fromkeys(["({a} ** 0.5)", "({a} ** 3)", "({a} ** -1)", "(abs({left} * 1.0) ** {right})"], 0.15),
        **dict.fromkeys(["math.{function}({a})", "math.hypot({left}, {right})", "math.atan2({left}, {right})"], 0.2),
    },
}


def _formula(writer):
    writer.store(writer.expression(writer.kind(), writer.draft.pick(1, 2, 2, 3)))


def _variable(writer):
    draft, kind, name = writer.draft, writer.kind(), writer.draft.name("v")
    annotation = f": {writer.type(kind)}" if draft.chance(0.07) else ""
    start = writer.start(kind) if draft.chance(0.4) else writer.expression(kind, draft.pick(0, 0, 1))
    writer.piece.body.append(f"{name}{annotation} = {start}")
    writer.names.append(name)
    for _ in range(draft.pick(1, 1, 2)):
        writer.piece.body += writer.changes(name, kind)
    writer.store(
        draft.pick(name, f"{name} {draft.pick(*'+-*/')} {writer.operand(kind, 0)}", writer.expression(kind, 1))
    )


def _call(writer):
    draft, kind = writer.draft, writer.kind()
    name, inner = draft.name(f"helper{draft.seed}_"), Writer(draft, writer.piece, "ab", in_helper=True)

    def annotation(mark):
        return (
            f"{mark}{draft.pick(writer.type(kind), 'float' if kind is REAL else 'int')}" if draft.chance(0.15) else ""
        )

    early = [f"if {inner.condition()}:", f"    return {inner.operand(kind, 1)}"]
    lines = [*draft.pick([], early, early, inner.changes("a", kind)), f"return {inner.expression(kind, 1)}"]
    head = f"def {name}(a{annotation(': ')}, b{annotation(': ')}){annotation(' -> ')}:"
    writer.piece.helpers += ["@helper", head, *indented(lines)]
    value = f"{name}({', '.join(writer.pair(kind, draft.pick(0, 1)))})"
    writer.store(draft.pick(value, f"{value} {draft.pick(*'+-*')} {writer.operand(kind, 0)}"))


def _lookup(writer):
    """The index stays inside the array whatever its value, since Numba does not check."""
    draft, index = writer.draft, writer.expression(WHOLE, writer.draft.pick(0, 1))
    forms = ["int({}) % n", "int({}) % n - n", "i - 1", "-1 - i"] if draft.wraps else ["int({}) % n", "-1"]
    writer.store(f"{draft.parameter('x', f'Array[{writer.type(TYPES)}]')}[{draft.pick(*forms).format(index)}]")


def _reduction(writer):
    draft, piece, kind, total = writer.draft, writer.piece, writer.kind(), writer.draft.name("r")
    piece.before.append(f"{total} = {writer.start(kind if draft.chance(0.8) else writer.kind())}")
    piece.results.append(total)
    forms = ["{0} += {1}"] * 4 + ["{0} -= {1}", "{0} *= {1}", "{0} = {1} + {0}"]
    forms += ["{0} = min({0}, {1})", "{0} = max({0}, {1})", "{0} = min({1}, {0})", "{0} = max({1}, {0})"]
    forms += ["{0} ^= {1}", "{0} |= {1}", "{0} &= {1}"] * (kind is WHOLE)
    lines = [draft.pick(*forms).format(total, writer.expression(kind, draft.pick(0, 0, 1, 1, 2)))]
    piece.body += [f"if {writer.condition()}:", *indented(lines)] if draft.chance(0.25) else lines


def _best(writer):
    draft, piece, kind = writer.draft, writer.piece, writer.kind()
    best, where, key = (draft.name(stem) for stem in ("best", "where", "key"))
    piece.before += [f"{best} = {draft.pick(writer.start(kind), 'math.inf', '-math.inf')}", f"{where} = -1"]
    piece.results += [best, where]
    piece.body.append(f"{key} = {writer.expression(kind, draft.pick(0, 0, 1))}")
    piece.body += [f"if {key} {draft.pick('<', '>', '<=', '>=')} {best}:", f"    {best} = {key}", f"    {where} = i"]


def _recurrence(writer):
    """Any use of the last iteration's value, which only `range` allows."""
    draft, kind, name = writer.draft, writer.kind(), writer.draft.name("v")
    writer.piece.before.append(f"{name} = {writer.start(kind)}")
    writer.piece.body.append(f"{name} = {name} {draft.pick('* 3', '/ 2', '% 1000', '* 0.5')} + {writer.leaf(kind)}")
    writer.names.append(name)
    writer.store(writer.expression(kind, draft.pick(0, 1)))


_PIECES = {_formula: 5, _variable: 5, _call: 1.2, _lookup: 0.7, _reduction: 3, _best: 0.7}


def generate(seed):
    draft = Draft(seed)
    draft.wraps, loop, pieces = draft.chance(0.2), draft.pick("range", "foreach", "foreach", "parallel"), []
    kinds, outputs = _PIECES | {_recurrence: 2 * (loop == "range")}, {}
    while len(pieces) < PIECES:
        piece = Piece()
        draft.random.choices(list(kinds), list(kinds.values()))[0](Writer(draft, piece))
        if (found := _outputs(draft, _source(draft, loop, [piece], {}))) is not None:
            pieces.append(piece)
            outputs |= found
    return _source(draft, loop, pieces, outputs)


def _source(draft, loop, pieces, outputs):
    helpers, before, body, results = (
        [line for piece in pieces for line in getattr(piece, part)] for part in ("helpers", "before", "body", "results")
    )
    lines = [*before, f"for i in {loop}(n):", *indented(body), *[f"return {', '.join(results)}"] * bool(results)]
    used = sorted({node.id for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.Name)})
    parameters = {"n": "int"} | {name: draft.parameters[name] for name in used if name in draft.parameters}
    parameters |= {name: f"Array[{outputs.get(name, 'f64')}]" for name in used if name.startswith("x_out")}
    head = f"def kernel{draft.seed}({', '.join(f'{name}: {type}' for name, type in parameters.items())}):"
    return "\n".join([*helpers, "@kernel(wraparound=True)" if draft.wraps else "@kernel", head, *indented(lines), ""])


def _outputs(draft, source):
    """For a piece that is worth running, its outputs' types. Most are wide enough to show the whole value."""
    tree = ast.parse(source)
    try:
        types = Interpreter(tree).types
    except IllTyped:
        return None
    run = with_numpy(tree)
    if not any(run(arguments_for(tree, k, 2, kinds=[edges.small])) for k in range(3)):
        return None
    outputs = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Subscript(ast.Name(name))], value):
                held = types[value].held
                wide = "f64" if held in REAL else "u64" if held == "u64" else "i64"
                other = draft.type(REAL if held in REAL else ("u8", "u16", "u32", "u64", "i32", *REAL))
                outputs[name] = wide if types[value].literal is not None else draft.pick(wide, wide, wide, held, other)
    return outputs
