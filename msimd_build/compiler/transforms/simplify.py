"""Removes branches, checks and loads whose outcome is known from what ran before them."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

from msimd_build.compiler.analyses.ranges import decide
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.memory import Access
from msimd_build.compiler.tree.values import DEEPEST, Value
from msimd_build.compiler.tree.walk import contains, terminates, walk, with_bodies, with_operands, written_in

_MOST_REMEMBERED = 500
_Held = TypeVar("_Held")


def simplify(function: s.Function) -> s.Function:
    simplifier = _Simplifier()
    body = simplifier.sequence(function.body, _Known())
    # If it always raises, what defined the results may be gone.
    results = (const(value.type, 0) if terminates(body) else simplifier.values(value) for value in function.results)
    return replace(function, body=body, results=tuple(results))


def simplified(body: s.Body) -> s.Body:
    """For a body that defines nothing for the code after it."""
    return _Simplifier().sequence(body, _Known())


def by_ranges(value: Value) -> Value | None:
    outcome = decide(value)
    return None if outcome is None else const(value.type, outcome)


@dataclass
class _Known:
    conditions: dict[Value, bool] = field(default_factory=dict)
    memory: dict[Value, Value] = field(default_factory=dict)

    def copy(self) -> "_Known":
        return _Known(dict(self.conditions), dict(self.memory))

    def assume(self, condition: Value, outcome: bool) -> None:
        for term, holds in ops.implied(condition, outcome):
            _remember(self.conditions, term, holds)

    def settle(self, condition: Value) -> Value:
        match condition:
            case Value("xor", (inner, Value("const"))):
                return ops.not_(self.settle(inner))
            case Value() if condition in self.conditions:
                return const(condition.type, self.conditions[condition])
        return condition

    def forget_effects(self, body: s.Body) -> None:
        if contains(body, s.Barrier):
            self.memory = {}
        for origin in written_in(body):
            self.memory = {at: held for at, held in self.memory.items() if not origin.may_overlap(at.detail.origin)}


def _remember(table: dict[Value, _Held], key: Value, held: _Held) -> None:
    table[key] = held
    if len(table) > _MOST_REMEMBERED:
        del table[next(iter(table))]


class _Simplifier:
    def __init__(self, replacements: dict[Value, Value] | None = None) -> None:
        self.values = ops.Rewriter(replacements, by_ranges)

    def sequence(self, body: s.Body, known: _Known) -> s.Body:
        result: s.Body = []
        for statement in body:
            result += self._statement(with_operands(statement, self.values), known)
            if terminates(result):
                break
        return result

    def _define(self, temp: Value, value: Value) -> s.Body:
        if value.depth > DEEPEST:
            return [s.Let(temp, value)]
        self.values.known[temp] = value
        return []

    def _statement(self, statement: s.Statement, known: _Known) -> s.Body:
        match statement:
            case s.Check():
                statement.condition = known.settle(statement.condition)
                known.assume(statement.condition, True)
                return [] if statement.condition is ops.TRUE else [statement]
            case s.Load(result, address):
                if held := known.memory.get(address) or _table_item(address):
                    return self._define(result, held)
                _remember(known.memory, address, result)
            case s.Store(address, value):
                known.forget_effects([statement])
                _remember(known.memory, address, value)
            case s.If():
                return self._branch(statement, known)
            case s.Block(serial=False):
                return self._block(statement, known)
            case s.Block(serial=True):
                # Its label's values are temps of its own body, and later code must go on using those.
                known.forget_effects([statement])
                return [replace(statement, body=_Simplifier(self.values.known).sequence(statement.body, known.copy()))]
            case s.Pin() | s.Let() | s.Jump() | s.Reduce():
                pass
            case _:
                known.forget_effects([statement])
                return [with_bodies(statement, lambda body: self.sequence(body, known.copy()))]
        return [statement]

    def _branch(self, branch: s.If, known: _Known) -> s.Body:
        condition = known.settle(branch.condition)
        if condition.op == "const":
            return self.sequence(branch.then if condition.detail else branch.otherwise, known)
        arms = []
        for arm, outcome in ((branch.then, True), (branch.otherwise, False)):
            inside = known.copy()
            inside.assume(condition, outcome)
            arms.append(self.sequence(arm, inside))
        then, otherwise = arms
        known.forget_effects(then + otherwise)
        if terminates(then) != terminates(otherwise):
            known.assume(condition, terminates(otherwise))
        match [each for each in then if not isinstance(each, s.Pin)]:
            case [s.Check(Value("const")) as check] if not otherwise:
                return [replace(check, condition=ops.not_(condition))]
        return [replace(branch, then=then, otherwise=otherwise)]

    def _block(self, block: s.Block, known: _Known) -> s.Body:
        inside = known.copy()
        body = self.sequence(block.body, inside)
        jumps = [each for each in walk(body) if isinstance(each, s.Jump) and each.label is block.label]
        if jumps != body[-1:] or not jumps:
            known.forget_effects(body)
            return [replace(block, body=body)]
        known.conditions, known.memory = inside.conditions, inside.memory
        pairs = zip(block.label.values, jumps[0].values, strict=True)
        return body[:-1] + [each for temp, value in pairs for each in self._define(temp, value)]


def _table_item(address: Value) -> Value | None:
    access = Access.of(address)
    position = access.position().constant
    if access.pointer.op != "table" or position is None or not 0 <= position < len(access.pointer.detail.items):
        return None
    return ops.convert(access.pointer.detail.items[position], access.element)
