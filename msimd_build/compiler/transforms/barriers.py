"""Cuts each `workgroup` at its barriers into regions, each of which is a loop over all the work-items.

The control flow around the barriers, which every work-item shares, runs once, outside the regions. A temp that
crosses from one region to another goes through memory.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.convergence import refuse_divergent_barriers
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.transforms.loops import plain, plain_loops, redirected
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.memory import Access, Origin
from msimd_build.compiler.tree.reductions import with_initial
from msimd_build.compiler.tree.types import POINTER, U8, Type
from msimd_build.compiler.tree.values import Value, subvalues, temp
from msimd_build.compiler.tree.walk import (
    all_operands,
    contains,
    defined_in,
    escapes,
    operands,
    results,
    rewrite,
    rewrite_values,
    walk,
    with_bodies,
)

_MOST_ITEMS = 2**56


def lower_barriers(function: s.Function) -> s.Function:
    def lower(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.Spread) or statement.kind != "workgroup":
            return None
        return _Group(statement).lower() if contains(statement.body, s.Barrier) else [replace(statement, kind="region")]

    return replace(function, body=rewrite(function.body, lower))


def normalised(body: s.Body) -> s.Body:
    """Makes the loops around barriers plain, and lets work-items part ways after a block's last barrier."""

    def normalise(statement: s.Statement) -> s.Body | None:
        if not contains([statement], s.Barrier):
            return None
        if isinstance(statement, s.For | s.Loop):
            loop = plain(statement)
            return [replace(loop, body=[_set_tail_apart(each) for each in loop.body])]
        return [_set_tail_apart(statement)]

    return rewrite(body, normalise)


def _set_tail_apart(block: s.Statement) -> s.Statement:
    if not isinstance(block, s.Block) or not contains(block.body, s.Barrier):
        return block
    cut = 1 + max(position for position, each in enumerate(block.body) if contains([each], s.Barrier))
    if len(block.body) - cut < 2 and not contains(block.body[cut:], s.If):
        return block
    tail = redirected(block.body[cut:], block.label)
    return replace(block, body=[*block.body[:cut], tail, s.Jump(block.label, tail.label.values)])


def _with_variables_named(body: s.Body, uniformity: Uniformity) -> s.Body:
    """Puts a varying variable that crosses a barrier behind a temp, or all that it was made from would cross instead.

    One that follows from the work-item's number is left to be computed again, so that its pattern is not lost.
    """
    if not contains(body, s.Barrier):
        return body
    body = [with_bodies(each, lambda inner: _with_variables_named(inner, uniformity)) for each in body]
    pins: dict[Value, int] = {}
    for position in range(len(body)):
        match body[position]:
            case s.Pin(value) if any(each.op == "temp" and not uniformity.stride(each) for each in subvalues([value])):
                pins.setdefault(value, position)
            case statement if pins and contains([statement], s.Barrier):
                later = all_operands(body[position:])
                reached = {*later, *(arg for each in subvalues(later, pins.__contains__) for arg in each.args)}
                names = {value: _temp_for(value) for value in pins if value in reached}
                for value, name in names.items():
                    body[pins[value]] = s.Let(name, value, site=body[pins[value]].site)
                body[position:] = rewrite_values(body[position:], ops.Rewriter(names))
                pins = {}
    return body


def _temp_for(value: Value) -> Value:
    return temp(value.type, "a private variable", range_of(value) if value.type.is_integer else None)


def _across_group(index: Value, body: s.Body) -> Uniformity:
    return Uniformity(index, plain_loops(body), whole_group=True)


class _Group:
    def __init__(self, loop: s.Spread) -> None:
        body = normalised(loop.body)
        refuse_divergent_barriers(body, uniformity := _across_group(loop.index, body))
        self.loop = replace(loop, body=_with_variables_named(body, uniformity))
        self.uniformity = _across_group(loop.index, self.loop.body)
        self.out = Builder()
        self.out.site = loop.site
        self.allocations: s.Body = []
        self.arrays: dict[Value, Access] = {}
        self.private: set[Value] = set()  # varying temps of earlier regions, and of the labels between regions
        self.labels: dict[s.Label, s.Label] = {}
        self.totals: dict[s.Reduction, list[s.Cell]] = {}

    def lower(self) -> s.Body:
        out = self.out
        self.totals = {each: [out.cell(value) for value in initial] for each, initial in with_initial(self.loop)}
        with out.when(ops.gt(self.loop.count, 0)):
            with out.collect() as body:
                self._sequence(self.loop.body)
            out.emit(*self.allocations, *body)
        for reduction, cells in self.totals.items():
            out.emit(*(s.Get(result, cell) for result, cell in zip(reduction.results, cells, strict=True)))
        return out.body

    def _sequence(self, body: s.Body) -> None:
        region: s.Body = []
        for position, statement in enumerate(body):
            if not contains([statement], s.Barrier) and not escapes([statement]):
                region.append(statement)
                continue
            statement = plain(statement) if isinstance(statement, s.For) else statement
            if isinstance(statement, s.Jump | s.Loop):
                values = statement.values if isinstance(statement, s.Jump) else statement.initial
                pairs = list(zip(statement.label.values, values, strict=True))
                region += [self._store(temp, value) for temp, value in pairs if not self.uniformity.is_uniform(temp)]
                shared = tuple(value for temp, value in pairs if self.uniformity.is_uniform(temp))
            self._region(region, body[position:])
            region = []
            match statement:
                case s.If(_, then, otherwise):
                    self.out.emit(replace(statement, then=self._nested(then), otherwise=self._nested(otherwise)))
                case s.Block(label, inner):
                    self.out.emit(replace(statement, label=self._label(label), body=self._nested(inner)))
                case s.Loop(label, _, inner):
                    self.out.emit(s.Loop(self._label(label), shared, self._nested(inner), site=statement.site))
                case s.Jump(label):
                    self.out.jump(self._label(label), *shared)
        self._region(region, [])

    def _nested(self, body: s.Body) -> s.Body:
        with self.out.collect() as lowered:
            self._sequence(body)
        return lowered

    def _label(self, label: s.Label) -> s.Label:
        self.private.update(value for value in label.values if not self.uniformity.is_uniform(value))
        return self.labels.setdefault(label, s.Label(tuple(filter(self.uniformity.is_uniform, label.values))))

    def _region(self, body: s.Body, later: s.Body) -> None:
        body = self._without_shared_start(body)
        if not body:
            return
        needed = set(subvalues(all_operands(later)))
        kept = [result for statement in body for result in results(statement) if result in needed]
        local = defined_in(body)
        reloaded = [each for each in subvalues(all_operands(body)) if each in self.private and each.detail not in local]
        body = [*(each for value in reloaded for each in self._load(value)), *body]
        self._spread([*body, *(self._store(value, value) for value in kept)])
        for value in kept:
            if self.uniformity.is_uniform(value):
                self.out.emit(*self._load(value))
            else:
                self.private.add(value)

    def _without_shared_start(self, body: s.Body) -> s.Body:
        """Emits once what every work-item would begin with. It is then an invariant, for bounds checks to use."""
        pins: s.Body = []
        for position, statement in enumerate(body):
            if isinstance(statement, s.Pin):
                pins.append(statement)
            elif isinstance(statement, s.Let | s.Load | s.Check) and all(
                map(self.uniformity.is_uniform, operands(statement))
            ):
                self.out.emit(statement)
            else:
                return pins + body[position:]
        return []

    def _spread(self, body: s.Body) -> None:
        used = dict.fromkeys(each.reduction for each in walk(body) if isinstance(each, s.Reduce | s.Peek))
        own = {each: replace(each, results=tuple(temp(value.type) for value in each.results)) for each in used}

        def localise(statement: s.Statement) -> s.Body | None:
            if isinstance(statement, s.Reduce | s.Peek):
                return [replace(statement, reduction=own[statement.reduction])]
            return None

        initial = tuple(value for each in used for value in self.out.get_all(self.totals[each]))
        body = rewrite(body, localise)
        self.out.emit(replace(self.loop, kind="region", reductions=tuple(own.values()), initial=initial, body=body))
        for reduction, part in own.items():
            self.out.set_all(self.totals[reduction], part.results)

    def _access(self, value: Value) -> Access:
        if value not in self.arrays:
            is_shared = self.uniformity.is_uniform(value)
            count, index = (ops.ONE, ops.ZERO) if is_shared else (self.loop.count, self.loop.index)
            origin, pointer, stored = Origin(value.detail.name, "allocation"), temp(POINTER), _stored(value.type)
            size = ops.mul(ops.minimum(count, _MOST_ITEMS), stored.bytes)
            self.allocations.append(s.Allocate(pointer, origin, size, zeroed=False))
            self.arrays[value] = Access(origin, stored, pointer, (count,), (ops.ONE,), (index,))
        return self.arrays[value]

    def _store(self, temp: Value, value: Value) -> s.Store:
        return s.Store(self._access(temp).address(), ops.convert(value, _stored(value.type)))

    def _load(self, value: Value) -> s.Body:
        loaded = temp(_stored(value.type))
        return [s.Load(loaded, self._access(value).address()), s.Let(value, ops.convert(loaded, value.type))]


def _stored(type: Type) -> Type:
    return U8 if type.is_bool else type
