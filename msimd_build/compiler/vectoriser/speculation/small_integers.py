"""Keeps in 32-bit lanes the 64-bit variables that stay small, such as counters and the ends of a binary search.

Every such variable is first guessed to be small. A guess that the jumps to its label do not bear out is weakened,
until those that remain prove each other. Lengths and limits are taken to be small too, which is tested on entry.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from msimd_build.compiler.analyses.ranges import Range, exact_range, range_of
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import I32, I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in, rewrite, rewrite_values, terminates, walk

_INPUTS = (-(2**28), 2**28)
_GUESSES = ((0, 2**29), (-(2**29), 2**29), (I32.lowest, I32.highest))
_MOST_VARIABLES = 64

# For a value, others that it is known to be at most (1) or at least (-1), and by what margin.
Facts = Mapping[Value, tuple[tuple[int, Value, int], ...]]


def narrow_variables(index: Value, body: s.Body) -> tuple[s.Body, Value]:
    """For plain loops. Also gives the condition under which the new body is right."""
    uniformity = Uniformity(index, body)
    labels = [
        each.label for each in walk(body) if isinstance(each, s.Block | s.Loop) and not getattr(each, "serial", False)
    ]
    guesses = {value: 0 for label in labels for value in label.values if value.type == I64}
    if len(guesses) > _MOST_VARIABLES or all(map(uniformity.stride, guesses)):
        return body, ops.TRUE
    passed = list(_passed(body, {}))
    lets: dict[Value, Value] = {each.result: each.value for each in walk(body) if isinstance(each, s.Let)}
    local = defined_in(body) | {index}
    while True:
        bounds = _Bounds(local, lets, {value: _GUESSES[level] for value, level in guesses.items()})
        wrong = {
            variable
            for variable, value, facts in passed
            if variable in guesses and not bounds.bears_out(variable, value, facts)
        }
        if not wrong:
            break
        guesses = {value: level + (value in wrong) for value, level in guesses.items()}
        guesses = {value: level for value, level in guesses.items() if level < len(_GUESSES)}
    narrow = {value: Temp(I32, value.name, bounds.guessed[value]) for value in guesses if not uniformity.stride(value)}
    if not narrow:
        return body, ops.TRUE
    small = (ops.and_(ops.ge(value, _INPUTS[0]), ops.le(value, _INPUTS[1])) for value in bounds.assumed)
    return _retyped(body, narrow), ops.all_of(small)


def _passed(body: s.Body, facts: Facts) -> Iterator[tuple[Value, Value, Facts]]:
    """Each value that is given to a label's variable, and what is known at that point."""
    for statement in body:
        match statement:
            case s.Jump(label, values) | s.Loop(label, values):
                yield from ((variable, value, facts) for variable, value in zip(label.values, values, strict=True))
            case s.Check(condition):
                facts = _given(facts, condition, True)
            case s.If(condition, then, otherwise):
                yield from _passed(then, _given(facts, condition, True))
                yield from _passed(otherwise, _given(facts, condition, False))
                if terminates(then) != terminates(otherwise):
                    facts = _given(facts, condition, terminates(otherwise))
        if isinstance(statement, s.Block | s.Loop):
            yield from _passed(statement.body, facts)


def _given(facts: Facts, condition: Value, outcome: bool) -> Facts:
    for term, holds in ops.implied(condition, outcome):
        match term:
            case Value("inside", (index, length)) if holds:
                facts = _given(facts, ops.and_(ops.lt(index, length), ops.ge(index, 0)), True)
            case Value("lt" | "le" as op, (a, b)) if a.type.is_integer:
                low, high = (a, b) if holds else (b, a)
                margin = int((op == "lt") == holds)
                known = {low: (1, high, margin), high: (-1, low, margin)}
                facts = {**facts, **{value: (*facts.get(value, ())[-3:], fact) for value, fact in known.items()}}
    return facts


class _Bounds:
    def __init__(self, local: frozenset[object], lets: Mapping[Value, Value], guessed: Mapping[Value, Range]) -> None:
        self.local, self.lets, self.guessed = local, lets, guessed
        self.assumed: dict[Value, None] = {}
        self._plain: dict[Value, Range] = {}

    def bears_out(self, variable: Value, value: Value, facts: Facts) -> bool:
        (low, high), (least, most) = self._of(value, facts, {}), self.guessed[variable]
        return least <= low and high <= most

    def _of(self, value: Value, facts: Facts, known: dict[Value, Range]) -> Range:
        if value not in known:
            low, high = self._unrefined(value, facts, known)
            for side, other, margin in facts.get(value, ()):
                least, most = self._of(other, {}, self._plain)
                low, high = (low, min(high, most - margin)) if side > 0 else (max(low, least + margin), high)
            known[value] = low, max(low, high)
        return known[value]

    def _unrefined(self, value: Value, facts: Facts, known: dict[Value, Range]) -> Range:
        low, high = range_of(value)
        if value in self.guessed:
            return self.guessed[value]
        if value in self.lets:
            return self._of(self.lets[value], facts, known)
        if value.type == I64 and self.local.isdisjoint(value.temps) and not I32.holds(low, high):
            self.assumed[value] = None
            return max(low, _INPUTS[0]), max(min(high, _INPUTS[1]), low)
        exact = exact_range(value, lambda operand: self._of(operand, facts, known))
        return exact if exact and value.type.holds(*exact) else (low, high)


def _retyped(body: s.Body, narrow: Mapping[Temp, Temp]) -> s.Body:
    labels: dict[s.Label, s.Label] = {}

    def relabel(label: s.Label) -> s.Label:
        return labels.setdefault(label, s.Label(tuple(narrow.get(value, value) for value in label.values)))

    def converted(label: s.Label, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(ops.convert(value, to.type) for value, to in zip(values, relabel(label).values, strict=True))

    def retype(statement: s.Statement) -> s.Body | None:
        match statement:
            case s.Jump(label, values):
                return [replace(statement, label=relabel(label), values=converted(label, values))]
            case s.Loop(label, initial):
                return [replace(statement, label=relabel(label), initial=converted(label, initial))]
            case s.Block(label):
                return [replace(statement, label=relabel(label))]
        return None

    widened = ops.Rewriter({wide: ops.convert(small, I64) for wide, small in narrow.items()})
    return rewrite(rewrite_values(body, widened), retype)
