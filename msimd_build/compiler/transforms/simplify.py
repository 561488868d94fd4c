"""Removes branches, checks and loads whose outcome is known from what ran before them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from msimd_build.compiler.analyses.elements import may_be_one_element
from msimd_build.compiler.analyses.ranges import decide, fits, range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, origin_of
from msimd_build.compiler.ir.values import DEEPEST, Temp, Value
from msimd_build.compiler.ir.walk import contains, jumps_to, terminates, with_bodies, with_operands, written_in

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
    if (outcome := decide(value)) is not None:
        return const(value.type, outcome)
    match value:
        case Value("min" | "max" as op, (a, b)) if value.type.is_integer:
            for low, high in ((a, b), (b, a)):
                if range_of(low)[1] <= range_of(high)[0]:
                    return low if op == "min" else high
        case Value("convert", (Value("convert", (source,)) as middle,)) if (
            source.type.is_integer and middle.type.is_integer
        ):
            cuts_more = value.type.is_integer and value.type.bits <= middle.type.bits
            return ops.convert(source, value.type) if cuts_more or fits(source, middle.type) else None
    return None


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

    def forget(self, written: Iterable[Origin | None]) -> None:
        """None stands for a barrier, after which any array may have changed."""
        for origin in dict.fromkeys(written) if self.memory else ():
            self.memory = {
                at: held for at, held in self.memory.items() if origin and not origin.may_overlap(origin_of(at))
            }


def _remember(table: dict[Value, _Held], key: Value, held: _Held) -> None:
    table[key] = held
    if len(table) > _MOST_REMEMBERED:
        del table[next(iter(table))]


class _Simplifier:
    def __init__(self) -> None:
        self.values = ops.Rewriter(rule=by_ranges)
        self.written: list[Origin | None] = []  # by the code so far
        self.jumps: Counter[s.Label] = Counter()

    def sequence(self, body: s.Body, known: _Known) -> s.Body:
        result: s.Body = []
        for statement in body:
            result += self._statement(with_operands(statement, self.values), known)
            if terminates(result):
                break
        return result

    def _define(self, temp: Temp, value: Value) -> s.Body:
        if value.depth > DEEPEST:
            return [self._let(s.Let(temp, value))]
        self.values.known[temp] = value
        return []

    def _let(self, let: s.Let) -> s.Let:
        return (
            replace(let, result=self._bounded(let.result, *range_of(let.value))) if let.value.type.is_integer else let
        )

    def _bounded(self, temp: Temp, low: int, high: int) -> Temp:
        """Another temp, if that says more."""
        least, most = range_of(temp)
        if low > least or high < most:
            self.values.known[temp] = temp = Temp(
                temp.type, temp.name, (max(low, least), max(low, least, min(high, most)))
            )
        return temp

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
                self.written.append(origin_of(address))
                known.memory = {at: held for at, held in known.memory.items() if not may_be_one_element(at, address)}
                _remember(known.memory, address, value)
            case s.If():
                return self._branch(statement, known)
            case s.Block(serial=False):
                return self._block(statement, known)
            case s.Let():
                return [self._let(statement)]
            case s.Jump(label):
                self.jumps[label] += 1
            case s.Pin() | s.Reduce():
                pass
            case _:
                if isinstance(statement, s.For):
                    ends = range_of(statement.start)[0], range_of(statement.stop)[1] - 1
                    statement.index = self._bounded(statement.index, *ends)
                self._note_effects(statement, known)
                return [with_bodies(statement, lambda body: self.sequence(body, known.copy()))]
        return [statement]

    def _note_effects(self, statement: s.Statement, known: _Known) -> None:
        written = [*written_in([statement]), *[None] * contains([statement], s.Barrier)]
        self.written += written
        known.forget(written)

    def _branch(self, branch: s.If, known: _Known) -> s.Body:
        condition = known.settle(branch.condition)
        if condition.op == "const":
            return self.sequence(branch.then if condition.detail else branch.otherwise, known)
        arms, start = [], len(self.written)
        for arm, outcome in ((branch.then, True), (branch.otherwise, False)):
            inside = known.copy()
            inside.assume(condition, outcome)
            arms.append(self.sequence(arm, inside))
        then, otherwise = arms
        known.forget(self.written[start:])
        if terminates(then) != terminates(otherwise):
            known.assume(condition, terminates(otherwise))
        match [each for each in then if not isinstance(each, s.Pin)]:
            case [s.Check(Value("const")) as check] if not otherwise:
                return [replace(check, condition=ops.not_(condition))]
        return [replace(branch, then=then, otherwise=otherwise)]

    def _block(self, block: s.Block, known: _Known) -> s.Body:
        inside, start, label = known.copy(), len(self.written), block.label
        body = self.sequence(block.body, inside)
        last = body[-1] if body else None
        if self.jumps[label] != 1 or not isinstance(last, s.Jump) or last.label is not label:
            known.forget(self.written[start:])
            body = body if label.values else _falling_through(body, label)
            return [replace(block, body=body)] if label.values or jumps_to(label, body) else body
        known.conditions, known.memory = inside.conditions, inside.memory
        pairs = zip(label.values, last.values, strict=True)
        return body[:-1] + [each for temp, value in pairs for each in self._define(temp, value)]


def _falling_through(body: s.Body, label: s.Label) -> s.Body:
    """Without the jumps to the label that control would reach anyway."""
    match body:
        case [*before, s.Jump() as jump] if jump.label is label:
            return before
        case [*before, s.If() as branch]:
            return [*before, with_bodies(branch, lambda arm: _falling_through(arm, label))]
    return body


def _table_item(address: Value) -> Value | None:
    access = Access.of(address)
    position = access.position().constant
    if not access.table or position is None or not 0 <= position < len(access.table.items):
        return None
    return const(access.element, access.table.items[position])
