"""Loads and stores. Most stay inside the arrays that `arguments.py` makes, and a few stray."""

from dataclasses import replace
from typing import NamedTuple

from differential import edges
from differential.generator import expressions
from differential.generator.draft import Code
from differential.reference.arithmetic import INTEGERS


class Pattern(NamedTuple):
    """In `index`, i counts below n and j below m. Where `is_private`, no two values of those share an element."""

    role: str
    index: str
    is_private: bool = True
    channels: int = 1

    @property
    def kind(self):
        rank = 1 if self.role == "x" else self.index.count(",") + 1
        return "ArrayND" if self.role == "any" else ("Array", "Array2D", "Array3D")[rank - 1]

    @property
    def sizes(self):
        return [size for size, counter in (("n", "{i}"), ("m", "{j}")) if counter in self.index]


PLAIN = Pattern("x", "{i}")
_INTERLEAVED = [
    *(Pattern(f"by{count}", f"{count} * {{i}} + {{channel}}", channels=count) for count in (2, 3, 4, 5, 8)),
    *(Pattern(f"points{count}", "{i}, {channel}", channels=count) for count in (2, 3, 4)),
]
_PATTERNS = {
    PLAIN: 20,
    **dict.fromkeys(_INTERLEAVED, 0.7),
    Pattern("any", "{i}"): 2,
    Pattern("any", "{n} - 1 - {i}"): 0.3,
    Pattern("x", "{n} - 1 - {i}"): 2,
    Pattern("by2", "2 * ({n} - 1 - {i}) + {channel}", channels=2): 0.3,
    Pattern("rows", "{i}, {j}"): 8,
    Pattern("columns", "{j}, {i}"): 8,
    Pattern("flat", "{i} * {m} + {j}"): 4,
    Pattern("flat", "{j} * {n} + {i}"): 4,
    Pattern("cube", "{channel}, {j}, {i}", channels=2): 1,
    Pattern("x", "{j}"): 1,
    Pattern("padded", "{j}"): 3,
    Pattern("padded", "{i} + {j}", False): 3,
    Pattern("padded", "{i} + {near}", False): 2,
    Pattern("padded", "{i} + {k} + 3", False): 1.5,
    Pattern("x", "{i} + {k}", False): 0.15,
    Pattern("x", "{i} - 1", False): 0.05,
    Pattern("by4", "{i} * ({k} & 3)", False): 0.5,
    Pattern("x", "{i} // {run}", False): 1.5,
    Pattern("halves", "{i} >> 1", False): 0.5,
    Pattern("columns", "{j}, {i} // {run}", False): 1,
    Pattern("x", "max({i} - {near}, 0)", False): 0.7,
    Pattern("x", "min({i} + {near}, {n} - 1)", False): 0.7,
    Pattern("x", "({i} + {k}) % {n}", False): 0.5,
    Pattern("x", "i32({i})"): 0.3,
    Pattern("tiles", "{i} // 16, {i} % 16"): 0.7,
    Pattern("tiles", "{i} // 12, {i} % 12"): 0.4,
    Pattern("table", "u8({i} + {k})", False): 0.3,
    Pattern("x", "{at}[{i}]", False): 2,
    Pattern("rows", "{at}[{i}], {j}", False): 1,
    Pattern("columns", "{j}, {at}[{i}]", False): 1,
    Pattern("table", "{byte}", False): 3,
    Pattern("tables", "{channel}, {byte}", False, 2): 0.4,
    Pattern("padded", "{fixed}", False): 0.7,
}


class _Blanks:
    """Makes only what a pattern asks for."""

    def __init__(self, scope, channel):
        self.scope, self.channel = scope, channel

    def __getitem__(self, blank):
        scope, draft = self.scope, self.scope.draft
        match blank:
            case "i" | "j":
                return scope.indices["n" if blank == "i" else "m"]
            case "n" | "m":
                return draft.size(blank)
            case "channel":
                return self.channel
            case "near":
                return draft.pick(0, 1, 1, 2, 3, 8, 64, 70)
            case "run":
                return draft.pick(2, 3, 4, 8, 32, 256)
            case "fixed":
                return draft.pick(0, 1, 5, -1, -2)
            case "k":
                return draft.parameter("offset", "i64")
            case "at":
                return draft.parameter("at", f"Array[{draft.type(INTEGERS) if draft.chance(0.6) else 'i32'}]")
        return _below(scope, draft.pick(256, 256, 256, 128, 64, 32, 16, 16, 8, 4, 10, 48))


def _below(scope, size):
    draft = scope.draft
    value = expressions.expression(replace(scope, in_index=True), draft.pick(0, 0, 1), INTEGERS)
    if draft.chance(0.02):
        return value
    forms = [f"{value} % {size}", f"min(max({value}, 0), {size - 1})"]
    if size.bit_count() == 1:
        forms += [f"{value} & {size - 1}", f"{value.to('u8')} >> {9 - size.bit_length()}"] * 2
    return value.to("u8") if size == 256 and draft.chance(0.6) else draft.pick(*forms)


def _pattern(scope, among=_PATTERNS, stores=False):
    def is_usable(pattern):
        if not scope.indices.keys() >= set(pattern.sizes):
            return False
        if stores and scope.has_lanes and pattern.role in ("flat", "tiles"):
            return False  # lane operations need a proof that the iterations keep apart
        counters = {scope.indices[size] for size in pattern.sizes}
        return not (stores and scope.owners) or (pattern.is_private and counters >= scope.owners)

    usable = {pattern: _PATTERNS[pattern] for pattern in among if is_usable(pattern)}
    return scope.draft.favour(usable) if usable and not scope.in_helper else None


def _array(scope, pattern, type, is_output):
    """Where the iterations need not keep apart, an output may be used through any pattern."""
    use = is_output and (pattern if scope.owners or scope.draft.chance(0.6) else "any")
    return scope.draft.parameter(pattern.role, f"{pattern.kind}[{type}]", use)


def _element(scope, array, pattern, channel=None):
    channel = scope.draft.random.randrange(pattern.channels) if channel is None else channel
    return f"{array}[{pattern.index.format_map(_Blanks(scope, channel))}]"


def load(scope, type):
    draft = scope.draft
    if scope.arrays and draft.chance(0.5):
        array = draft.pick(*scope.arrays)
        return Code(f"{array}[{_anywhere_in(scope, array)}]", array.type)
    if scope.in_index and draft.chance(0.8):
        return _from(scope, _pattern(scope, [PLAIN]), type, is_output=False)
    if scope.values and draft.favour({"constant table": 1, "array": 14}) != "array" and draft.chance(0.4):
        return _look_up(scope, type)
    is_output = draft.chance(0.1)
    return _from(scope, _pattern(scope, stores=is_output), type, is_output)


def _from(scope, pattern, type, is_output):
    return pattern and Code(_element(scope, _array(scope, pattern, type, is_output), pattern), type)


def view(scope, type):
    """Part of an input, which may differ from one iteration to the next."""
    draft, i = scope.draft, scope.indices.get("n")
    if i and draft.chance(0.3):
        return f"{draft.parameter(draft.pick('rows', 'points3'), f'Array2D[{type}]', False)}[{i}]"
    one, other = (draft.parameter("padded", f"Array[{type}]", False) for _ in range(2))
    k = draft.parameter("offset", "i64") if not i or draft.chance(0.4) else i
    forms = (f"{one}[{k} : {k} + 20]", f"{one}[{k} :]", f"{one}[1:-1]", f"{one}[: {k} + 5]")
    return draft.pick(*forms, f"({one} if {expressions.condition(scope, 0)} else {other})")


def _anywhere_in(scope, array):
    draft, i = scope.draft, scope.indices.get("n")
    if i and draft.chance(0.6):
        return draft.pick(i, f"len({array}) - 1 - {i}", f"({i} + 1) % len({array})", f"{i} // 2", "0")
    return f"i64({draft.pick(*scope.values or [1])}) % len({array})"


def _look_up(scope, type):
    draft = scope.draft

    def define():
        size = draft.pick(1, 2, 4, 8, 10, 16, 16, 17, 32, 33, 48, 64, 100, 128, 200, 256, 256, 300)
        kind = draft.pick(edges.small, edges.ordinary, edges.mixed, edges.positive)
        items = "".join(f"{expressions.spelt(kind(draft.random, type))}, " for _ in range(size))
        draft.definitions.append(f"{(name := draft.name(f'TABLE{draft.seed}_'))}: Array[{type}] = ({items})")
        return name, size

    name, size = draft.shared(("constant table", type), define)
    return Code(f"{name}[{_below(scope, size)}]", type)


def place(scope, type):
    """An element to store into, if there is any that is safe here."""
    pattern = _pattern(scope, stores=True)
    return pattern and _element(scope, _array(scope, pattern, type, is_output=True), pattern)


def channels(scope, type, stores):
    """The elements of one pixel or point, or most of them, in some order."""
    draft = scope.draft
    if not (pattern := _pattern(scope, _INTERLEAVED, stores)):
        return []
    is_output = stores or (not scope.owners and draft.chance(0.3))
    array, order = _array(scope, pattern, type, is_output), list(range(pattern.channels))
    if draft.chance(0.4):
        draft.random.shuffle(order)
    order = draft.pick(order, order, order, order[1:], order + order[:1])
    return [_element(scope, array, pattern, channel) for channel in order]
