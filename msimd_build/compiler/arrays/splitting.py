"""Turns a small array of constant size into scalars, which need no memory and can differ between lanes.

A variable that may hold one of several such arrays gets a copy of the scalars. That is right as long as nothing is
stored into an array once it has been passed on. The header of a list is such an array too.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from msimd_build.compiler.arrays.elements import forwarded
from msimd_build.compiler.cost import arrays as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, origin_of
from msimd_build.compiler.ir.types import POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import LOOPS, find, nested, operands, passed, terminates, with_bodies
from msimd_build.compiler.transforms.dead_code import remove_dead_code
from msimd_build.compiler.transforms.origins import trace_arrays
from msimd_build.compiler.transforms.simplify import simplify

Slots = tuple[Type, ...]  # the type of each element
State = dict[Value, tuple[Value, ...]]  # the elements that each pointer has


def split_arrays(function: s.Function) -> s.Function:
    chosen = _Survey(function).chosen()
    if not chosen:
        return function
    body = _Splitter(chosen).sequence(function.body, {})
    return remove_dead_code(simplify(trace_arrays(replace(function, body=body))))


class _Survey:
    """Finds the arrays that can be split, and would gain by it."""

    def __init__(self, function: s.Function) -> None:
        self.sizes: dict[Origin, int] = {}
        self.made_in: dict[Origin, tuple[s.Statement, ...]] = {}
        self.groups: dict[Origin, set[Origin]] = {}  # those that one variable may hold
        self.accesses: dict[Origin, list[Access]] = defaultdict(list)
        self.stores: dict[Origin, list[tuple[s.Statement, ...]]] = defaultdict(list)
        self.passed_on: set[Origin] = set()
        self.wanted: set[Origin] = set()
        self.needed: set[Origin] = set()
        self.spoilt: set[Origin] = set()
        self.counters: set[Temp] = set()  # of loops that will be written out
        if any(each.bytes.op == "const" for each in find(function.body, s.Allocate)):
            for statement, around in nested(function.body):
                self._note(statement, around)
            self._spoil(function.results)

    def _note(self, statement: s.Statement, around: tuple[s.Statement, ...]) -> None:
        match statement:
            case s.Allocate(result, Value("const", constant=size)) if 0 < size <= 8 * cost.MOST_SCALARS:
                origin = origin_of(result)
                self.sizes[origin], self.made_in[origin] = size, around
                if any(isinstance(each, s.For) and each.is_in_lanes for each in around):
                    self.needed.add(origin)
                if statement.holds_pointers or any(isinstance(each, LOOPS) for each in around):
                    self.wanted.add(origin)
            case s.Load(_, address) | s.Store(address) if address.args[0].op == "temp":
                self._access(Access.of(address), isinstance(statement, s.Store), around)
                self._spoil([*address.args[1:], *operands(statement)[1:]])
            case s.Jump() | s.Loop() | s.For():
                if isinstance(statement, s.For) and statement.start.op == statement.stop.op == "const":
                    self.counters.add(statement.index)
                for temp, value in passed(statement):
                    if temp.type == POINTER:
                        self._pass(temp, value, around)
                self._spoil(value for value in operands(statement) if value.type != POINTER)
            case s.Pin():
                pass
            case _:
                self._spoil(operands(statement))

    def _access(self, access: Access, stores: bool, around: tuple[s.Statement, ...]) -> None:
        for root in access.origin.roots:
            self.accesses[root].append(access)
            if stores and root in self.made_in:
                inner = around[len(self.made_in[root]) :]
                is_shared = any(isinstance(each, s.For) and each.kind != "range" for each in inner)
                self.stores[root].append(inner)
                if is_shared or root in self.passed_on:
                    self.spoilt.add(root)
            if stores and access.origin.kind == "merge":
                self.spoilt.add(root)

    def _pass(self, temp: Temp, value: Value, around: tuple[s.Statement, ...]) -> None:
        roots = origin_of(temp).roots
        group = set(roots).union(*(self.groups.get(root, ()) for root in roots))
        self.groups |= dict.fromkeys(group, group)
        self.wanted |= group
        if value.op not in ("temp", "const"):
            self.spoilt |= group
        elif (origin := origin_of(value)) in self.made_in:
            self.passed_on.add(origin)
            if any(isinstance(each, LOOPS) and each in around for inner in self.stores[origin] for each in inner):
                self.spoilt.add(origin)

    def _spoil(self, values: Iterable[Value]) -> None:
        pointers = (temp for value in values for temp in value.temps if temp.type == POINTER)
        self.spoilt.update(root for pointer in pointers for root in origin_of(pointer).roots)

    def chosen(self) -> dict[Origin, Slots]:
        found = {}
        for origin in self.sizes:
            group = self.groups.get(origin, {origin})
            if group & self.spoilt or len({self.sizes.get(each) for each in group}) > 1:
                continue
            accesses = [access for each in group for access in self.accesses[each]]
            is_static = all(access.position().temps <= self.counters for access in accesses)
            gains = group & self.needed or (group & self.wanted and is_static)
            if gains and (slots := _slots(self.sizes[origin], accesses)):
                found[origin] = slots
        return found


def _slots(size: int, accesses: Sequence[Access]) -> Slots | None:
    """Elements may differ in type only if every position is a constant."""
    types = {access.element for access in accesses} or {POINTER}
    placed = {(access.position().constant, access.element) for access in accesses}
    by_position = dict(placed)
    if len({type.bytes for type in types}) > 1 or (
        len(types) > 1 and (None in by_position or len(placed) > len(by_position))
    ):
        return None
    count = size // min(types).bytes
    return tuple(by_position.get(at, min(types)) for at in range(count)) if count <= cost.MOST_SCALARS else None


class _Splitter:
    def __init__(self, chosen: dict[Origin, Slots]) -> None:
        self.chosen = chosen
        self.labels: dict[s.Label, tuple[s.Label, list[Value]]] = {}  # the new one, and the arrays that it also takes

    def _slots(self, pointer: Value) -> Slots | None:
        roots = origin_of(pointer).roots if pointer.type == POINTER else ()
        return self.chosen.get(roots[0]) if roots else None

    def sequence(self, body: s.Body, state: State) -> s.Body:
        out = Builder()
        for statement in body:
            out.site = statement.site
            match statement:
                case s.Allocate(result) if slots := self._slots(result):
                    state[result] = tuple(const(type, 0) for type in slots)
                case s.Load(result, address) if address.args[0] in state:
                    value = _picked(state[address.args[0]], Access.of(address).position(), result.type)
                    out.emit(forwarded(result, value, statement.site))
                case s.Store(address, value) if address.args[0] in state:
                    position, held = Access.of(address).position(), state[address.args[0]]
                    state[address.args[0]] = tuple(
                        out.shallow(ops.select(ops.eq(position, at), value, old)) if old.type == value.type else old
                        for at, old in enumerate(held)
                    )
                case s.Jump(label, values):
                    new, changed = self.labels[label]
                    out.jump(new, *self._spread([*label.values, *changed], [*values, *changed], state))
                case s.If(_, then, otherwise) if self._changed(statement, state):
                    end = s.Label()
                    branch = replace(statement, then=_ending(then, end), otherwise=_ending(otherwise, end))
                    out.emit(self._labelled(s.Block(end, [branch]), state))
                case s.Block() | s.Loop() | s.For():
                    out.emit(self._labelled(statement, state))
                case _:
                    out.emit(with_bodies(statement, lambda inner: self.sequence(inner, dict(state))))
        return out.body

    def _changed(self, statement: s.Statement, state: State) -> list[Value]:
        """The arrays from before it that it stores into, and that are needed after."""
        if not state or (isinstance(statement, s.If) and terminates([statement])):
            return []
        stored = (store.address.args[0] for store in find([statement], s.Store))
        return [pointer for pointer in dict.fromkeys(stored) if pointer in state]

    def _labelled(self, statement: s.Block | s.Loop | s.For, state: State) -> s.Statement:
        """Its label takes the elements of the arrays that it took, and of those that it changes."""
        old, changed, inside = statement.label, self._changed(statement, state), dict(state)
        held = [*old.values, *changed]
        if not isinstance(statement, s.Block):
            statement = replace(statement, initial=self._spread(held, [*statement.initial, *changed], state))
        label = s.Label(self._defined(held, state if isinstance(statement, s.Block) else inside))
        self.labels[old] = label, changed
        if isinstance(statement, s.For):
            statement = replace(statement, results=self._defined([*statement.results, *changed], state))
        body = _ending(statement.body, old) if changed else statement.body
        return replace(statement, label=label, body=self.sequence(body, inside))

    def _defined(self, variables: Sequence[Value], state: State) -> tuple[Temp, ...]:
        temps: list[Temp] = []
        for variable in variables:
            assert isinstance(variable, Temp)
            if slots := self._slots(variable):
                state[variable] = fresh = tuple(Temp(type, variable.name) for type in slots)
                temps += fresh
            else:
                temps.append(variable)
        return tuple(temps)

    def _spread(self, variables: Sequence[Value], values: Sequence[Value], state: State) -> tuple[Value, ...]:
        """A variable that is not set has a null pointer, and gets zeros."""
        spread: list[Value] = []
        for variable, value in zip(variables, values, strict=True):
            slots = self._slots(variable)
            spread += state.get(value) or [const(type, 0) for type in slots] if slots else [value]
        return tuple(spread)


def _ending(body: s.Body, label: s.Label) -> s.Body:
    return body if terminates(body) else [*body, s.Jump(label)]


def _picked(elements: Sequence[Value], position: Value, type: Type) -> Value:
    """Out of range, a check has failed already."""
    alike = [(at, each) for at, each in enumerate(elements) if each.type == type]
    value = alike[0][1]
    for at, each in alike[1:]:
        value = ops.select(ops.eq(position, at), each, value)
    return value
