"""Turns functions that call each other into one loop with a stack on the heap. So no later pass meets a call, and no
depth of recursion can overflow a thread's own stack.

The functions are cut into segments at their recursive calls, and statements with no such call stay whole. Each segment
follows a block of its own, so a jump forwards leaves that block. Calls, returns and back edges go round the loop, which
dispatches on a state. A call saves only the temps that are needed after it, and never an argument that every call
passes on unchanged.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, stored_type
from msimd_build.compiler.ir.plain import plain
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value, temps_in
from msimd_build.compiler.ir.walk import all_operands, defined_in, find, functions_in, results, rewrite, terminates
from msimd_build.errors import UserError

AnyValue = TypeVar("AnyValue", bound=Value)

DEEPEST = 1_000_000
_FIRST_CAPACITY = 32


def without_recursion(function: s.Function) -> s.Function:
    cycle = [each for each in functions_in(function) if function in _callees(each)]
    return _Loop(function, _Segments(cycle)).function() if cycle else function


def _callees(function: s.Function) -> set[s.Function]:
    return {each for call in find(function.body, s.Call) for each in functions_in(call.callee)}


class _Segments:
    """The functions' code in pieces, each of which ends by jumping to another's label."""

    def __init__(self, cycle: Sequence[s.Function]) -> None:
        self.unchanged = _unchanged_parameters(cycle)
        self.entries = {each: s.Label(self.changing(each, each.parameters)) for each in cycle}
        self.exits = {each: s.Label(tuple(Temp(value.type, "result") for value in each.results)) for each in cycle}
        self.bodies: dict[s.Label, s.Body] = {}  # in the source's order; an exit's is empty
        self.calls: dict[s.Statement, tuple[s.Function, s.Label]] = {}  # for each jump that is one: where it resumes
        for each in cycle:
            self._add(self.entries[each], each.body, [s.Jump(self.exits[each], each.results)])
            self.bodies[self.exits[each]] = []
        self.inputs = self._inputs()

    def changing(self, function: s.Function, values: Sequence[AnyValue]) -> tuple[AnyValue, ...]:
        pairs = zip(function.parameters, values, strict=True)
        return tuple(value for parameter, value in pairs if parameter not in self.unchanged)

    def _add(self, label: s.Label, body: s.Body, ending: s.Body) -> None:
        self.bodies[label] = []  # before the segments within it
        self.bodies[label] = self._cut(body, ending)

    def _cut(self, body: s.Body, ending: s.Body) -> s.Body:
        """The code up to its first recursive call. The rest becomes segments."""
        is_recursive = (any(call.callee in self.entries for call in find([each], s.Call)) for each in body)
        position = next((at for at, found in enumerate(is_recursive) if found), None)
        if position is None:
            return body if terminates(body) else [*body, *ending]
        statement, code = body[position], body[:position]
        if isinstance(statement, s.For) and statement.kind == "range":
            statement = plain(statement)
        after = statement.label if isinstance(statement, s.Block) else s.Label(results(statement))
        go_on: s.Body = [] if after.values else [s.Jump(after)]
        match statement:
            case s.Call(_, callee, arguments):
                code.append(s.Jump(self.entries[callee], self.changing(callee, arguments), site=statement.site))
                self.calls[code[-1]] = callee, after
            case s.Block(_, inner):
                code += self._cut(inner, go_on)
            case s.If(_, then, otherwise):
                code.append(replace(statement, then=self._cut(then, go_on), otherwise=self._cut(otherwise, go_on)))
            case s.Loop(label, initial, inner):
                code.append(s.Jump(label, initial))
                self._add(label, inner, [])
            case _:
                assert statement.site
                cause = "a function cannot call itself from the elements of an array expression"
                raise UserError(statement.site.problem(cause, "write a loop over `range`"))
        if isinstance(statement, s.Call | s.Block) or not terminates([statement]):
            self._add(after, body[position + 1 :], ending)
        return code

    def _inputs(self) -> dict[s.Label, list[Temp]]:
        """The temps that each segment needs from earlier ones."""
        own = {label: defined_in(body).union(label.values, self.unchanged) for label, body in self.bodies.items()}
        used = {label: temps_in(all_operands(body)) for label, body in self.bodies.items()}
        successors = {
            label: [self.calls[jump][1] if jump in self.calls else jump.label for jump in find(body, s.Jump)]
            for label, body in self.bodies.items()
        }
        inputs: dict[s.Label, list[Temp]] = {label: [] for label in self.bodies}
        has_grown = True
        while has_grown:
            has_grown = False
            for label in reversed(self.bodies):
                later = (temp for each in successors[label] for temp in inputs.get(each, ()))
                needed = [temp for temp in dict.fromkeys([*used[label], *later]) if temp not in own[label]]
                has_grown |= len(needed) > len(inputs[label])
                inputs[label] = needed
        return inputs


def _unchanged_parameters(cycle: Sequence[s.Function]) -> dict[Temp, Temp]:
    """Those that always hold a parameter of the outermost call, which is to the first function."""
    calls = [call for each in cycle for call in find(each.body, s.Call) if call.callee in cycle]
    passed = [pair for call in calls for pair in zip(call.callee.parameters, call.arguments, strict=True)]
    sources: dict[Value, Temp] = {parameter: parameter for parameter in cycle[0].parameters}
    for _ in cycle:
        sources = {parameter: sources[value] for parameter, value in passed if value in sources} | sources
    while changed := [each for each, value in passed if each in sources and sources.get(value) is not sources[each]]:
        sources = {parameter: source for parameter, source in sources.items() if parameter not in changed}
    return {each: source for each, source in sources.items() if isinstance(each, Temp)}


class _Stack:
    """An array for each type of number, with a row for each level. Each pointer has an array of its own, or every one
    that is loaded might point anywhere that any does."""

    def __init__(self, frames: Sequence[Sequence[Temp]]) -> None:
        self.widths: Counter[Type | Temp] = Counter()
        for saved in frames:
            self.widths |= Counter(map(_column, saved))
        self.depth, self.capacity = Temp(I64, "depth", (0, DEEPEST)), Temp(I64, "capacity", (1, DEEPEST))
        self.arrays = {column: Temp(POINTER, "the stack") for column in self.widths}
        self.temps = (self.depth, self.capacity, *self.arrays.values())

    def at(self, depth: Value) -> tuple[Value, ...]:
        return depth, *self.temps[1:]

    def allocate(self, out: Builder, capacity: Value) -> list[Temp]:
        made = [Temp(POINTER, "the stack") for _ in self.widths]
        for pointer, (column, width) in zip(made, self.widths.items(), strict=True):
            size, holds_pointers = ops.mul(capacity, width * _element(column).bytes), isinstance(column, Temp)
            out.emit(s.Allocate(pointer, size, holds_pointers, holds_pointers=holds_pointers))
        return made

    def grow(self, out: Builder) -> tuple[Value, ...]:
        capacity = ops.minimum(ops.mul(self.capacity, 2), DEEPEST)
        larger = self.allocate(out, capacity)
        for pointer, (column, width) in zip(larger, self.widths.items(), strict=True):
            with out.count(ops.ZERO, ops.mul(self.depth, width), final=True) as index:
                old = self._address(column, self.arrays[column], self.capacity, index)
                out.store(self._address(column, pointer, capacity, index), out.load(_element(column), old))
        return self.depth, capacity, *larger

    def save(self, out: Builder, saved: Sequence[Temp], values: Sequence[Value]) -> None:
        for temp, value, address in zip(saved, values, self._places(saved, self.depth), strict=True):
            out.store(address, ops.convert(value, stored_type(temp.type)))

    def restore(self, out: Builder, saved: Sequence[Temp], depth: Value) -> list[Value]:
        pairs = zip(saved, self._places(saved, depth), strict=True)
        return [ops.convert(out.load(stored_type(temp.type), address), temp.type) for temp, address in pairs]

    def _places(self, saved: Sequence[Temp], depth: Value) -> list[Value]:
        taken: Counter[Type | Temp] = Counter()
        places = []
        for column in map(_column, saved):
            index = ops.add(ops.mul(depth, self.widths[column]), taken[column])
            places.append(self._address(column, self.arrays[column], self.capacity, index))
            taken[column] += 1
        return places

    def _address(self, column: Type | Temp, pointer: Value, capacity: Value, index: Value) -> Value:
        length = ops.mul(capacity, self.widths[column])
        return Access(_element(column), pointer, (length,), (ops.ONE,), (index,)).address()


def _column(temp: Temp) -> Type | Temp:
    return temp if temp.type == POINTER else stored_type(temp.type)


def _element(column: Type | Temp) -> Type:
    return POINTER if isinstance(column, Temp) else column


class _Loop:
    def __init__(self, root: s.Function, segments: _Segments) -> None:
        self.root, self.segments, self.state = root, segments, Temp(I64, "state")
        self.numbers = {label: const(I64, number) for number, label in enumerate(segments.bodies)}
        self.resumed = {after: callee for callee, after in segments.calls.values()}
        self.stack = _Stack([[self.state, *segments.inputs[after]] for after in self.resumed])
        self.blocks = {label: s.Label(tuple(map(Temp.another, self._held(label)))) for label in segments.bodies}
        self.loops = [
            jump.label
            for label, body in segments.bodies.items()
            for jump in find(body, s.Jump)
            if jump not in segments.calls and jump.label in self.numbers and not self._is_forwards(label, jump.label)
        ]
        # What goes round the loop: each function's arguments and results, and all that each loop needs.
        self.carried = {
            label: tuple(Temp(each.type, each.name) for each in (*label.values, *segments.inputs[label]))
            for label in (*segments.entries.values(), *segments.exits.values(), *self.loops)
        }
        carried = (temp for temps in self.carried.values() for temp in temps)
        self.head = s.Label((self.state, *map(Temp.another, self.stack.temps), *carried))
        self.end = s.Label(tuple(map(Temp.another, segments.exits[root].values)))

    def function(self) -> s.Function:
        root, out, entry = self.root, Builder(), self.segments.entries[self.root]
        out.site, capacity = root.site, const(I64, _FIRST_CAPACITY)
        parameters = {each: each.another() for each in root.parameters}
        unchanged: dict[Value, Value] = {each: parameters[source] for each, source in self.segments.unchanged.items()}
        stack = (ops.ZERO, capacity, *self.stack.allocate(out, capacity))
        first = self._round(self.numbers[entry], stack, entry, [parameters[each] for each in entry.values])
        body = self._dispatch()
        for label, block in self.blocks.items():
            known = unchanged | dict(zip(self._held(label), block.values, strict=True))
            body = [s.Block(block, body, site=root.site), *Cloner(known).body(self._segment(label))]
        out.emit(s.Block(self.end, [s.Loop(self.head, first.values, body, site=root.site)]))
        return s.Function(root.name, tuple(parameters.values()), out.body, self.end.values, root.site)

    def _held(self, label: s.Label) -> tuple[Temp, ...]:
        return *label.values, *self.segments.inputs[label], *self.stack.temps

    def _is_forwards(self, source: s.Label, target: s.Label) -> bool:
        return bool(self.numbers[source].constant < self.numbers[target].constant)

    def _round(self, state: Value, stack: Sequence[Value], label: s.Label, values: Sequence[Value]) -> s.Jump:
        given = dict(zip(self.carried[label], values, strict=True))
        carried = (given.get(temp) or const(temp.type, 0) for temps in self.carried.values() for temp in temps)
        return s.Jump(self.head, (state, *stack, *carried))

    def _dispatch(self) -> s.Body:
        out, stack, cases = Builder(), self.stack, []
        out.site = self.root.site
        for label in dict.fromkeys([*self.resumed, *self.segments.entries.values(), *self.loops]):
            with out.collect() as case:
                if callee := self.resumed.get(label):
                    _, *saved = stack.restore(out, [self.state, *self.segments.inputs[label]], stack.depth)
                    out.jump(self.blocks[label], *self.carried[self.segments.exits[callee]], *saved, *stack.temps)
                else:
                    self._make_room(out, label)
                    out.jump(self.blocks[label], *self.carried[label], *stack.temps)
            cases.append(s.If(ops.eq(self.state, self.numbers[label]), case, site=out.site))
        known: dict[Value, Value] = dict(zip(stack.temps, self.head.values[1:], strict=False))
        return Cloner(known).body([*cases[:-1], *cases[-1].then])

    def _make_room(self, out: Builder, label: s.Label) -> None:
        """A function starts only once the stack has a row for its own calls."""
        if label not in self.loops:
            with out.when(ops.ge(self.stack.depth, self.stack.capacity), unlikely=True):
                message = f"the calls of {s.escaped(self.root.name)}() nest more than {DEEPEST:,} deep"
                out.emit(s.Check(ops.lt(self.stack.depth, DEEPEST), s.Fault("RecursionError", message)))
                out.jump(self.blocks[label], *self.carried[label], *self.stack.grow(out))

    def _segment(self, label: s.Label) -> s.Body:
        segments, stack = self.segments, self.stack

        def redirect(jump: s.Statement) -> s.Body | None:
            if not isinstance(jump, s.Jump) or jump.label not in self.numbers:
                return None
            out, values, depth = Builder(), (*jump.values, *segments.inputs[jump.label]), ops.add(stack.depth, 1)
            out.site = jump.site or self.root.site
            if jump in segments.calls:
                saved = segments.inputs[after := segments.calls[jump][1]]
                stack.save(out, [self.state, *saved], [self.numbers[after], *saved])
                out.emit(self._round(self.numbers[jump.label], stack.at(depth), jump.label, values))
            elif self._is_forwards(label, jump.label):
                out.jump(self.blocks[jump.label], *values, *stack.temps)
            else:
                out.emit(self._round(self.numbers[jump.label], stack.temps, jump.label, values))
            return out.body

        return self._return(label) if label in segments.exits.values() else rewrite(segments.bodies[label], redirect)

    def _return(self, label: s.Label) -> s.Body:
        out, stack, depth = Builder(), self.stack, ops.sub(self.stack.depth, 1)
        out.site = self.root.site
        if label is self.segments.exits[self.root]:
            with out.when(ops.eq(stack.depth, 0)):
                out.jump(self.end, *label.values)
        (state,) = stack.restore(out, [self.state], depth)
        out.emit(self._round(state, stack.at(depth), label, label.values))
        return out.body
